"""One bounded report on where a repository stands. A source that is missing is noted and skipped."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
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
FEW = 10  # lines shown of most sources
MANY = 20  # lines shown of uncommitted files and of issues
WIDTH = 160  # characters in a line
TITLE_WIDTH = 100
# Text is redacted before it is cut, so that no secret is cut in half. This bounds that work, in lines' widths.
REDACTED_WIDTHS = 20


class Listed(NamedTuple):
    """The first few items of a source, each as one line. `is_cut` says that there are more."""

    items: list[str]
    is_cut: bool


class Survey(NamedTuple):
    """The result of `survey`. A source that could not be read is None, and `skipped` says why."""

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
    """Report on the repository: git, issues, pull requests, CI, the gate, plans, mail and learnings.

    `agent` is whose mail is shown, by default the calling tool's. The mail stays unread.
    """
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    sources = _Sources(workcopy)
    reader = agent_name(agent)
    branch = current_branch(workcopy.root)
    if not run_gate:
        sources.skipped["gate"] = "It was not asked for."
    report = Survey(
        branch=branch,
        upstream=sources.upstream(branch) if branch else None,
        uncommitted=sources.listed("uncommitted", lambda: list(uncommitted(workcopy.root)), MANY),
        commits=sources.listed("commits", sources.commits),
        stale_branches=sources.listed("stale_branches", sources.stale_branches),
        issues=sources.listed("issues", sources.issues, MANY),
        pull_requests=sources.listed("pull_requests", sources.pulls),
        ci=sources.read("ci", sources.ci),
        gate=sources.read("gate", sources.gate) if run_gate else None,
        plans=sources.listed("plans", sources.plans),
        mail=sources.listed("mail", lambda: sources.mail(reader)),
        learnings=sources.listed("learnings", sources.learnings),
        skipped=sources.skipped,
    )
    with suppress(SegueError):  # there may be no session, or no right to write
        amend(workcopy, journal_of(workcopy, live_lease(workcopy)), is_surveyed=True)
    return report


class _Sources:
    """Reads the survey's sources. A source asks for one item more than is shown, to reveal that there are more."""

    def __init__(self, workcopy: WorkCopy) -> None:
        self.workcopy = workcopy
        self.skipped: dict[str, str] = {}
        self._redactor = Redactor(os.environ)
        self._forge = cache(lambda: forge_of(workcopy))
        self._forge_error: SegueError | None = None

    def read(self, name: str, source: Callable[[], Found]) -> Found | None:
        """Return what a source gives. If the source fails, note why and return None."""
        try:
            return source()
        except (SegueError, OSError) as error:
            self.skipped[name] = self._line(f"{cause(error)} {getattr(error, 'hint', None) or ''}", 2 * WIDTH)
            return None

    def listed(self, name: str, source: Callable[[], list[str]], limit: int = FEW) -> Listed | None:
        """Read a source of lines, and keep the first `limit`."""
        items = self.read(name, source)
        if items is None:
            return None
        return Listed(items=[self._line(item) for item in items[:limit] if item], is_cut=len(items) > limit)

    def upstream(self, branch: str) -> str | None:
        """Name the branch's upstream, with how far ahead or behind the branch is."""
        layout = "--format=%(upstream:short) %(upstream:track)"
        upstream = try_git(self.workcopy.root, "for-each-ref", layout, f"refs/heads/{branch}") or ""
        return upstream.strip() or None

    def commits(self) -> list[str]:
        log = try_git(self.workcopy.root, "log", f"-{FEW}", "--format=%h %cs %s") or ""
        return log.split("\n")

    def mail(self, reader: str) -> list[str]:
        return [f"{letter.from_}: {letter.text}" for letter in Mailbox(self.workcopy).unread(reader)]

    def learnings(self) -> list[str]:
        return [f"{learning.id} {learning.text()}" for learning in best(self.workcopy, FEW + 1)]

    def stale_branches(self) -> list[str]:
        days = discover_settings(self.workcopy).stale_branch_days
        return [branch.name for branch in stale_branches(self.workcopy.root, days)]

    def issues(self) -> list[str]:
        """List the open issues of Jira if it is the tracker, or else of the forge."""
        if tracker_settings(self.workcopy):
            queue = tracker_queue(MANY + 1, cwd=self.workcopy.root)
            return [f"{issue.key} [{issue.status}] {issue.title}" for issue in queue.items]
        issues = self._ask(lambda forge: forge.issues(MANY + 1))
        return [f"#{issue.number} {issue.title[:TITLE_WIDTH]}{_tags(issue.labels)}" for issue in issues]

    def pulls(self) -> list[str]:
        lines = []
        for pull in self._ask(lambda forge: forge.pulls(FEW + 1)):
            tags = [pull.branch, "draft"] if pull.is_draft else [pull.branch]
            lines.append(f"#{pull.number} {pull.title[:TITLE_WIDTH]}{_tags(tags)}")
        return lines

    def ci(self) -> Ci:
        """Return the CI state of the last commit that the origin is known to have."""
        root = self.workcopy.root
        pushed = try_git(root, "merge-base", "HEAD", "@{upstream}") or commit_of(root, "HEAD")
        ci = self._ask(lambda forge: forge.ci(pushed) if pushed else Ci("none", []))
        return ci._replace(failing=[self._line(name) for name in ci.failing[:FEW]])

    def gate(self) -> Gate:
        """Run the baseline gate, keeping only the last lines of each check's output."""
        lease = read_lease(self.workcopy)
        watching: AbstractContextManager[object] = nullcontext()
        if lease and lease.is_live():  # files that the checks leave behind are not the session's work
            watching = noting_litter(self.workcopy, journal_of(self.workcopy, lease))
        with watching:
            result = gate("baseline", cwd=self.workcopy.root)
        checks = []
        for check in result.checks:
            last_lines = [line[:WIDTH] for line in check.output.split("\n")[-FEW:]]
            checks.append(check._replace(output="\n".join(last_lines)))
        return result._replace(checks=checks)

    def plans(self) -> list[str]:
        """List a plan that was never run, unfinished runs, and finished runs that are not merged."""
        runs = list(state.every_run(self.workcopy))
        plan = default_plan(self.workcopy.root)
        lines = []
        if plan and str(plan) not in {run.plan for run in runs}:
            lines.append(f"{plan.relative_to(self.workcopy.root)} has not been run")
        for run in runs:
            if run.is_shelved():
                continue
            unfinished = [progress.task.id for progress in run.tasks if progress.stage != "done"]
            if unfinished:
                lines.append(f"segue go {run.id}: {run.status}, with {', '.join(unfinished)} left")
            elif unmerged(self.workcopy.root, [run]):
                lines.append(f"segue go {run.id} --merge: done, but {run.branch} is not merged")
        return lines

    def _ask(self, question: Callable[[Forge], Found]) -> Found:
        """Ask the forge a question. Once the forge is found to be unavailable, later questions fail without waiting."""
        if self._forge_error:
            raise self._forge_error
        try:
            return question(self._forge())
        except SegueError as error:
            if error.code in ("service_unavailable", "rate_limited", "no_forge", "no_credentials"):
                self._forge_error = error
            raise

    def _line(self, text: str, width: int = WIDTH) -> str:
        """Return text as one redacted line of at most `width` characters."""
        line = one_line(self._redactor.text(text[: REDACTED_WIDTHS * width]))
        return line if len(line) <= width else f"{line[: width - 1]}…"


def _tags(names: list[str]) -> str:
    return f" [{', '.join(names)}]" if names else ""
