"""A task's way from its worktree to the run's branch. Each stage can be run again after a kill."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from itertools import takewhile

from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError, cause
from segue.core.fence import fenced
from segue.core.git import commit_of, is_ancestor, try_git
from segue.core.locks import locked
from segue.core.workcopy import state_file
from segue.guard.scope import is_in_scope
from segue.work.agents.crew import AllLimited
from segue.work.agents.supervising import Watch
from segue.work.checking.gate import Gate
from segue.work.checking.review import TRAILER, Review
from segue.work.running import prompts
from segue.work.running.failover import Building, hosts_report
from segue.work.running.hosted import Hosted, NotDelivered, provider_of
from segue.work.running.privacy import kept_answer, quoted_in
from segue.work.running.run_context import RunContext, Stopped, Waiting
from segue.work.running.state import Stage, Step, TaskProgress
from segue.work.running.worktree_setup import gate_in, prepare, restore_and_warn
from segue.work.worktree import Worktree

WRITER_SECONDS = 30
LEFT_OUT, MAX_LEFT_OUT = "left-out", 1000  # more files than that are a build's


def carry_out(site: RunContext, progress: TaskProgress) -> None:
    """Until the task is done or blocked, or must wait. The lock outlasts Segue for as long as its agent does."""
    busy = SegueError("busy", "An earlier agent is still at work in its worktree.")
    try:
        site.raise_if_stopped()
        path = state_file(site.workcopy.root, f"runs/{site.run.name_of(progress)}.lock")
        with locked(path, WRITER_SECONDS, busy) as lock:
            Stages(site, progress, Watch(lambda: site.why_stopped, (lock,))).run()
    except Stopped:
        pass
    except Waiting as waiting:
        site.wait(progress, str(waiting))
    except AllLimited as limited:
        progress.reason = limited.message
        site.run.resume_at = min(limited.until, site.run.resume_at or limited.until)
    except (SegueError, OSError) as error:
        if isinstance(error, SegueError) and error.code == "context_paused":
            site.wait(progress, f"{error.message} {error.hint}")
        else:
            progress.blocked_at, progress.stage, progress.reason = progress.stage, "blocked", cause(error)
    site.save()


class Stages:
    def __init__(self, site: RunContext, progress: TaskProgress, watch: Watch) -> None:
        self.site, self.progress, self.task, self.watch = site, progress, progress.task, watch
        self.root, name = site.workcopy.root, site.run.name_of(progress)
        self.worktree = Worktree(site.workcopy, name, f"segue/{name}", progress.prepared)

    def run(self) -> None:
        stages: dict[Stage, Callable[[], Stage]] = {
            "waiting": lambda: "preparing",
            "preparing": self._prepare,
            "building": self._build,
            "checking": self._check,
            "reviewing": self._review,
            "merging": self._merge,
        }
        progress = self.progress
        if progress.stage not in ("waiting", "preparing") and not self.worktree.exists():
            self._make_worktree()
        elif progress.stage in ("reviewing", "merging"):
            restore_and_warn(self.site, self.worktree, progress.head)
        while progress.stage != "done":
            self.site.raise_if_stopped()
            progress.stage = stages[progress.stage]()
            self.site.save()
        self._clear_away()

    def _prepare(self) -> Stage:
        self.progress.base = self.progress.head = self.site.run.tip
        self._make_worktree()
        return "building"

    def _make_worktree(self) -> None:
        progress, branch = self.progress, f"refs/heads/{self.worktree.branch}"
        if (tip := commit_of(self.root, branch)) and not is_ancestor(self.root, tip, progress.head):
            self.site.warn(f"{self.worktree.branch} had commits that no builder made. They are at {tip[:12]}.")
        try:
            prepare(self.site, self.worktree, progress.head, self.watch)
        except (Stopped, SegueError):
            self.worktree.remove()  # or it would pass for a prepared one
            raise
        progress.prepared = sorted(self.worktree.prepared)
        if progress.conflicts:
            self.worktree.merge(progress.base)
        self.site.save()

    def _clear_away(self) -> None:
        """What a builder wrote and git ignores is moved to safety first."""
        worktree = self.worktree
        worktree.restore(self.progress.head)
        shelf = state_file(self.root, f"{LEFT_OUT}/{worktree.path.name}")
        names = set(self.progress.left_out).intersection(worktree.left_out(0) if self.progress.left_out else ())
        for name in names:
            os.renames(worktree.path / name, shelf / name)
        if names:
            self.site.warn(f"Ignored or set-up files that a builder wrote are not committed. They are in {shelf}.")
        with self.site.git_lock:
            worktree.remove()
            try_git(self.root, "update-ref", "-d", f"refs/heads/{worktree.branch}", self.progress.head)

    def _build(self) -> Stage:
        progress, worktree = self.progress, self.worktree
        since = next((step.started_at for step in _unfinished(progress.steps)), datetime.now(UTC)).timestamp()
        try:
            answer = Redactor(os.environ).text(self._builders_answer())
        except NotDelivered as problem:
            return self._again(str(problem))
        progress.answer = kept_answer(self.site.evidence, self.site.run, progress, answer)
        tree = worktree.stage()
        progress.left_out = list(dict.fromkeys([*progress.left_out, *worktree.left_out(since)]))[:MAX_LEFT_OUT]
        if submodules := worktree.changed_submodules():
            raise SegueError("blocked", f"It changed the submodule {submodules[0]}, which Segue cannot commit.")
        changed = worktree.changed(progress.base, tree)
        if outside := [path for path in changed if not is_in_scope(path, self.task.scope)]:
            kept = worktree.set_aside(tree, progress.head)
            worktree.undo(outside, progress.base)
            listed = ", ".join(outside[:20])
            return self._again(f"Changes outside the scope were refused and undone: {listed}.", kept=kept)
        if marked := list(filter(worktree.has_markers, progress.conflicts)):
            return self._again(f"Conflict markers are still in {', '.join(marked)}.")
        if quoting := quoted_in(worktree, changed):
            return self._again(f"Private context is quoted in {', '.join(quoting[:20])}, and must be in no file.")
        return self._commit(tree, changed)

    def _commit(self, tree: str, changed: list[str]) -> Stage:
        progress, worktree = self.progress, self.worktree
        if not self.task.scope:
            return "done" if progress.answer.strip() else self._again("There was no answer.")
        if not changed:
            return self._again("No file was changed.")
        if tree != worktree.tree(progress.head) or progress.conflicts:
            parents = [progress.head, progress.base] if progress.conflicts else [progress.head]
            progress.head, progress.conflicts = worktree.commit(tree, parents, self._message()), []
        return "checking"

    def _builders_answer(self) -> str:
        if self.progress.claimed_by:
            return hosts_report(self.site, self.progress, self.worktree)
        if provider_of(self.task):
            return Hosted(self.site, self.progress, self.worktree).finish()
        return Building(self.site, self.progress, self.worktree, self.watch).finish()

    def _check(self) -> Stage:
        gate = self._gate(self.progress.head)
        self.progress.first_gate = self.progress.first_gate or gate.status
        if gate.status == "failed":
            return self._again("The gate failed.", fenced(gate.failures(), "what the checks printed"))
        return "reviewing" if self.site.run.options.review else "merging"

    def _review(self) -> Stage:
        site, progress = self.site, self.progress
        take = partial(site.take_review, progress, self.watch)
        if not (verdict := progress.verdict) or verdict.commit != progress.head:
            self.worktree.restore(progress.head)
            # One who waits would rather have an independent review late than a builder's own at once.
            review = Review(
                site.crew,
                self.worktree,
                take,
                progress.writers,
                is_patient=site.run.options.wait,
                evidence=site.evidence_for_review(progress),
            )
            ask_for_it = partial(review.of, progress.base, progress.head, prompts.purpose(self.task))
            verdict = progress.verdict = site.retry_after_limit(progress, ask_for_it)
        if verdict.verdict == "block":
            return self._again(f"The review by {verdict.reviewer} blocks it.", fenced(verdict.text(), "the review"))
        return "merging"

    def _merge(self) -> Stage:
        """The run's branch moves only to a tree that the gate has seen."""
        progress, worktree = self.progress, self.worktree
        with self.site.merge_lock:
            tip, merged = self.site.run.tip, progress.head
            if is_ancestor(self.root, progress.head, tip):
                merged = tip
            elif not is_ancestor(self.root, tip, progress.head):
                worktree.restore(progress.head)
                if conflicts := worktree.merge(tip):
                    progress.base, progress.conflicts = tip, conflicts
                    return self._again(f"Newer work was merged in, and these conflict: {', '.join(conflicts)}.")
                tree = worktree.git("write-tree")
                merged = worktree.commit(tree, [tip, progress.head], f"Merge the task {self.task.id}")
                if (gate := self._gate(merged)).status == "failed":
                    progress.stage, progress.base, progress.head = "building", tip, merged
                    output = fenced(gate.failures(), "what the checks printed")
                    return self._again("The gate failed once newer work was merged in.", output)
            self.site.move_branch(merged)
            progress.head = merged
        return "done"

    def _gate(self, commit: str) -> Gate:
        self.progress.gate = gate_in(self.site, self.worktree, commit, self.watch)
        return self.progress.gate

    def _again(self, problem: str, evidence: str = "", kept: str = "") -> Stage:
        """Back to the builder's own conversation, while there are rounds left."""
        progress = self.progress
        progress.send_back("\n\n".join(filter(None, [f"The task is not done. {problem} Mend that.", evidence])))
        if progress.round >= self.site.settings.rounds:
            where = f" They are in {kept}." if kept else ""
            raise SegueError("blocked", f"After round {progress.round}: {problem}{where}")
        progress.round += 1
        return "building"

    def _message(self) -> str:
        subject = self.task.subject() if self.site.run.plan else self.task.title()
        again = f" (round {self.progress.round})" if self.progress.head != self.progress.base else ""
        return f"{subject[:72]}{again}\n\n" + "".join(f"{TRAILER}: {name}\n" for name in self.progress.writers)


def _unfinished(steps: list[Step]) -> list[Step]:
    """The builders' turns since the last one that finished, oldest first."""
    return list(takewhile(lambda step: step.role == "builder" and step.outcome != "finished", reversed(steps)))[::-1]
