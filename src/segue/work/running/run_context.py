"""What the tasks of a run share while it is under way."""

import threading
from typing import NamedTuple

from segue.context.evidence import Evidence
from segue.core.errors import SegueError
from segue.core.git import commit_of, git, is_ancestor, try_git
from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy
from segue.guard.judge import GuardPolicy
from segue.session.participants import Participant, participant_named, selection
from segue.session.settings import session_settings
from segue.work.agents.crew import Crew
from segue.work.running import state
from segue.work.running.feed import FeedWriter, Kind
from segue.work.running.state import RunState, TaskProgress
from segue.work.running.worktree_setup import WorktreeSetup
from segue.work.settings import run_settings

# It goes before any hint, because a hint may end with a command to paste.
HOW_TO_RESUME = "Once that is settled, segue go resumes the run."


class Stopped(Exception):
    """The run is ending. The task stays at its stage, and resumes from there."""


class Waiting(Exception):
    """The task stays at its stage until someone does what the message says. Later waves wait too.

    The message must name the command to run next, because the run's summary then suggests none.
    """


class Call(NamedTuple):
    """Options that hold for one call, and are not saved with the run."""

    session_id: str | None = None
    only_task: str | None = None  # if set, no other task is touched
    apply: bool = False  # whether a hosted builder may be given work, which costs money
    model: str | None = None  # as the user typed them. models.py saves what they mean
    review_model: str | None = None


class RunContext:
    """A run's saved state, with the settings, locks and stop signal that its threads share.

    The settings are read once, from the user's working copy, so a builder cannot change them from its worktree.
    """

    def __init__(self, workcopy: WorkCopy, run: RunState, call: Call = Call()) -> None:
        self.workcopy = workcopy
        self.run = run
        self.call = call

        self.session = session_settings(workcopy)
        self.settings = run_settings(workcopy)
        self.guard = GuardPolicy.of(project_settings(workcopy))
        self.gate_commands = [command for command in self.session.gate.values() if command]
        self.crew = Crew(self._participants(), self.session.policy)
        self.worktree_setup = WorktreeSetup(
            self.session.gate,
            self.settings,
            warn=self.warn,
            raise_if_stopped=self.raise_if_stopped,
        )

        self.merge_lock = threading.Lock()  # tasks merge into the run's branch one at a time
        self.baseline_lock = threading.Lock()  # only the first task runs the gate before it starts
        self.feed: FeedWriter | None = None  # None until the run begins, so that a dry run writes nothing
        self.why_stopped = ""  # empty until the run is told to stop
        self.waiting_reasons: list[str] = []
        self.known_hooks = ""  # the fingerprint that the user's git hooks must have, or else they are not run
        self.evidence: Evidence | None = None  # the session's private context, which `preflight` fills in

    def _participants(self) -> list[Participant]:
        """Return the participants chosen for the run, followed by any other builders that its tasks name."""
        names = self.run.options.participants
        chosen = selection(names) if names else self.session.participants
        builders = [progress.task.builder for progress in self.run.tasks]
        named = [participant_named(name) for name in builders if name]
        return list(dict.fromkeys([*chosen, *named]))

    def tasks(self) -> list[TaskProgress]:
        """Return the tasks that this call may touch."""
        if self.call.only_task is None:
            return list(self.run.tasks)
        return [progress for progress in self.run.tasks if progress.task.id == self.call.only_task]

    def save(self) -> None:
        """Write the run's state to disk."""
        state.save(self.workcopy, self.run)

    def warn(self, text: str) -> None:
        """Add a warning to the run, unless it is there already."""
        if text not in self.run.warnings:
            self.run.warnings.append(text)
            self.log(None, "warning", text)

    def log(self, progress: TaskProgress | None, kind: Kind, text: str) -> None:
        """Add an event of one task, or of the whole run, to the run's feed."""
        if self.feed:
            task_id = progress.task.id if progress else None
            self.feed.add(task_id, kind, text, self.run.tokens(), round(self.run.cost(), state.COST_DECIMALS))

    def stop(self, why: str) -> None:
        """Tell every thread to stop. Only the first reason is kept."""
        if not self.why_stopped:
            self.why_stopped = why

    def is_stopped(self) -> bool:
        """Say whether the run has been told to stop."""
        return bool(self.why_stopped)

    def raise_if_stopped(self) -> None:
        """Raise `Stopped` if the run has been told to stop."""
        if self.is_stopped():
            raise Stopped

    def mark_waiting(self, progress: TaskProgress, reason: str) -> None:
        """Record that a task waits for someone. The run pauses after the current wave."""
        progress.reason = reason
        self.waiting_reasons.append(reason)

    def evidence_for_review(self, *tasks: TaskProgress) -> Evidence | None:
        """Return the private context for the reviewer of these tasks, if it is required or a builder had it.

        A reviewer gets only what the builder had, because a builder without the packet could not be told the findings.
        """
        if not self.evidence:
            return None
        builder_had_it = any(progress.packet for progress in tasks)
        return self.evidence if self.evidence.required or builder_had_it else None

    def check_budget(self) -> float | None:
        """Return the dollars that are left, or None if there is no cost budget. Stop the run if none are left."""
        budget = self.run.options.max_cost or self.settings.max_cost
        if not budget:
            return None
        left = budget - self.run.cost()
        if left <= 0:
            self.stop(f"It has spent its budget of ${budget:g}. Raise that with --max-cost.")
        return left

    def move_branch(self, commit: str) -> None:
        """Move the run's branch to `commit`, which has passed the checks.

        Raises `busy` if the branch is checked out, or has someone else's commits, which are neither taken nor dropped.
        """
        root = self.workcopy.root
        branch = self.run.branch
        ref = f"refs/heads/{branch}"

        current = commit_of(root, ref)
        if current and not is_ancestor(root, current, self.run.tip):
            fix = f"Keep them under another name, with: git branch -m {branch} NAME"
            raise SegueError("busy", f"{branch} has commits that Segue has not checked. {fix}")
        if current != commit:
            folder = try_git(root, "for-each-ref", "--format=%(worktreepath)", ref)
            if folder:
                raise SegueError("busy", f"{branch} is checked out in {folder}. Switch away from it.")

        # The saved tip is what counts, so it is written first. A resumed run moves the branch to match.
        self.run.tip = commit
        self.save()
        git(root, "update-ref", ref, commit, current or "")
