"""One bounded report on where a repository stands. A source that is missing is noted and skipped."""

import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from typing import NamedTuple, TypeVar

from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError, cause
from segue.core.git import commit_of, current_branch, try_git
from segue.core.terminal import one_line
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.forge.protocol import Ci, Forge
from segue.mail.mailbox import Mailbox
from segue.mail.names import agent_name
from segue.session.journal import amend, journal_of, noting_litter, uncommitted
from segue.session.learnings import best
from segue.session.lease import Folder, live_lease, read_lease
from segue.tracker.queue import tracker_queue
from segue.tracker.settings import tracker_settings
from segue.work.checking.gate import Gate, gate
from segue.work.closing.tasks import unmerged
from segue.work.discovery.branches import stale_branches
from segue.work.discovery.settings import discover_settings
from segue.work.plan import default_plan
from segue.work.running import state

Found = TypeVar("Found")
FEW, MANY, WIDTH = 10, 20, 160


class Listed(NamedTuple):
    """The first few, each as one line. `is_cut` says that there are more."""

    items: list[str]
    is_cut: bool


class Survey(NamedTuple):
    """A source that could not be read is null, and `skipped` says why."""

    branch: str | None
    upstream: str | None
    uncommitted: Listed | None
    commits: Listed | None
    stale_branches: Listed | None
    issues: Listed | None
    pull_requests: Listed | None
    ci: Ci | None
    gate: Gate | None
    plans: Listed | None
    mail: Listed | None
    learnings: Listed | None
    skipped: dict[str, str]


def survey(*, run_gate: bool = True, agent: str | None = None, cwd: Folder = None) -> Survey:
    """`agent` is whose mail is shown, by default the calling tool's. The mail stays unread."""
    (workcopy := WorkCopy.at(cwd)).require_git()
    sources, name = _Sources(workcopy), agent_name(agent)
    root, branch = workcopy.root, current_branch(workcopy.root)
    if not run_gate:
        sources.skipped["gate"] = "It was not asked for."
    result = Survey(
        branch,
        branch
        and try_git(root, "for-each-ref", "--format=%(upstream:short) %(upstream:track)", f"refs/heads/{branch}"),
        sources.listed("uncommitted", lambda: [*uncommitted(root)], MANY),
        sources.listed("commits", lambda: (try_git(root, "log", f"-{FEW}", "--format=%h %cs %s") or "").split("\n")),
        sources.listed("stale_branches", sources.stale_branches),
        sources.listed("issues", sources.issues, MANY),
        sources.listed("pull_requests", sources.pulls),
        sources.read("ci", sources.ci),
        sources.read("gate", sources.gate) if run_gate else None,
        sources.listed("plans", sources.plans),
        sources.listed("mail", lambda: [f"{each.from_}: {each.text}" for each in Mailbox(workcopy).unread(name)]),
        sources.listed("learnings", lambda: [f"{each.id} {each.text()}" for each in best(workcopy, FEW + 1)]),
        sources.skipped,
    )
    with suppress(SegueError):  # there may be no session, or no right to write
        amend(workcopy, journal_of(workcopy, live_lease(workcopy)), is_surveyed=True)
    return result._replace(upstream=(result.upstream or "").strip() or None)


class _Sources:
    def __init__(self, workcopy: WorkCopy) -> None:
        self.workcopy, self.skipped, self.redactor = workcopy, dict[str, str](), Redactor(os.environ)
        self._forge, self._forge_error = cache(lambda: forge_of(workcopy)), list[SegueError]()

    def read(self, name: str, source: Callable[[], Found]) -> Found | None:
        try:
            return source()
        except (SegueError, OSError) as error:
            self.skipped[name] = self._line(f"{cause(error)} {getattr(error, 'hint', None) or ''}", 2 * WIDTH)
            return None

    def listed(self, name: str, source: Callable[[], list[str]], limit: int = FEW) -> Listed | None:
        if (items := self.read(name, source)) is None:
            return None
        return Listed([self._line(each) for each in items[:limit] if each], len(items) > limit)

    def stale_branches(self) -> list[str]:
        return [
            each.name for each in stale_branches(self.workcopy.root, discover_settings(self.workcopy).stale_branch_days)
        ]

    def issues(self) -> list[str]:
        if tracker_settings(self.workcopy):
            queue = tracker_queue(MANY + 1, cwd=self.workcopy.root)
            return [f"{each.key} [{each.status}] {each.title}" for each in queue.items]
        issues = self._ask(lambda forge: forge.issues(MANY + 1))
        return [f"#{each.number} {each.title[:100]}{_tags(each.labels)}" for each in issues]

    def pulls(self) -> list[str]:
        pulls = self._ask(lambda forge: forge.pulls(FEW + 1))
        return [
            f"#{each.number} {each.title[:100]}{_tags([each.branch, *['draft'] * each.is_draft])}" for each in pulls
        ]

    def ci(self) -> Ci:
        """Of the last commit that the origin is known to have."""
        pushed = try_git(self.workcopy.root, "merge-base", "HEAD", "@{upstream}") or commit_of(
            self.workcopy.root, "HEAD"
        )
        ci = self._ask(lambda forge: forge.ci(pushed) if pushed else Ci("none", []))
        return ci._replace(failing=[self._line(name) for name in ci.failing[:FEW]])

    def gate(self) -> Gate:
        lease = read_lease(self.workcopy)
        with (
            noting_litter(self.workcopy, journal_of(self.workcopy, lease))
            if lease and lease.is_live()
            else nullcontext()
        ):
            whole = gate("baseline", cwd=self.workcopy.root)
        ends = ("\n".join(line[:WIDTH] for line in each.output.split("\n")[-FEW:]) for each in whole.checks)
        return whole._replace(checks=[each._replace(output=end) for each, end in zip(whole.checks, ends, strict=True)])

    def plans(self) -> list[str]:
        runs, lines = list(state.every_run(self.workcopy)), []
        if (plan := default_plan(self.workcopy.root)) and str(plan) not in {run.plan for run in runs}:
            lines.append(f"{plan.relative_to(self.workcopy.root)} has not been run")
        for run in (each for each in runs if not each.is_shelved()):
            if left := [each.task.id for each in run.tasks if each.stage != "done"]:
                lines.append(f"segue go {run.id}: {run.status}, with {', '.join(left)} left")
            elif unmerged(self.workcopy.root, [run]):
                lines.append(f"segue go {run.id} --merge: done, but {run.branch} is not merged")
        return lines

    def _ask(self, question: Callable[[Forge], Found]) -> Found:
        """A forge that is down is waited for once, not three times."""
        if self._forge_error:
            raise self._forge_error[0]
        try:
            return question(self._forge())
        except SegueError as error:
            if error.code in ("service_unavailable", "rate_limited", "no_forge", "no_credentials"):
                self._forge_error.append(error)
            raise

    def _line(self, text: str, width: int = WIDTH) -> str:
        line = one_line(self.redactor.text(text[: 20 * width]))
        return line if len(line) <= width else f"{line[: width - 1]}…"


def _tags(names: list[str]) -> str:
    return f" [{', '.join(names)}]" if names else ""
