"""What the tasks of a run share while it is under way."""

import os
import re
import shlex
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

from segue.context.evidence import Evidence
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import commit_of, git, is_ancestor, try_git
from segue.core.settings import project_settings
from segue.core.terminal import one_line
from segue.core.workcopy import WorkCopy
from segue.guard.judge import GuardPolicy
from segue.guard.scope import Bounds
from segue.session.participants import participant_named, selection
from segue.session.settings import session_settings
from segue.tools.runner import Report, Turn
from segue.tools.tool import Tool
from segue.work.agents.crew import AllLimited, Crew
from segue.work.agents.supervising import Watch
from segue.work.agents.turns import take_turn
from segue.work.running import state
from segue.work.running.state import RunState, Step, TaskProgress
from segue.work.settings import run_settings

Result = TypeVar("Result")


class Stopped(Exception):
    """The run is ending. The task stays at its stage, to be taken up again."""


class Waiting(Exception):
    """The task stays at its stage until someone does what the message says. Later waves wait with it."""


class Call(NamedTuple):
    """What holds for one call alone, and is not saved. With `only`, no other task is touched."""

    session_id: str | None = None
    only: str | None = None
    apply: bool = False


class RunContext:
    """The settings are read once, from the user's working copy."""

    def __init__(self, workcopy: WorkCopy, run: RunState, call: Call = Call()) -> None:
        self.workcopy, self.run, self.call = workcopy, run, call
        self.session, self.settings = session_settings(workcopy), run_settings(workcopy)
        self.guard = GuardPolicy.of(project_settings(workcopy))
        chosen = selection(run.options.participants) if run.options.participants else self.session.participants
        named = [participant_named(each.task.builder) for each in run.tasks if each.task.builder]
        self.crew = Crew(list(dict.fromkeys([*chosen, *named])), self.session.policy)
        self.checks = [command for command in self.session.gate.values() if command]
        self.git_lock, self.merge_lock = threading.Lock(), threading.Lock()
        self.why_stopped = ""
        self.waiting: list[str] = []
        self.evidence: Evidence | None = None

    def tasks(self) -> list[TaskProgress]:
        return [each for each in self.run.tasks if self.call.only in (None, each.task.id)]

    def save(self) -> None:
        state.save(self.workcopy, self.run)

    def stop(self, why: str) -> None:
        self.why_stopped = self.why_stopped or why

    def wait(self, progress: TaskProgress, reason: str) -> None:
        progress.reason = reason
        self.waiting.append(reason)

    def evidence_for_review(self, *tasks: TaskProgress) -> Evidence | None:
        """A reviewer has what the builder had: a builder without the packet could not be told the findings."""
        is_due = self.evidence and (self.evidence.required or any(each.packet for each in tasks))
        return self.evidence if is_due else None

    def warn(self, text: str) -> None:
        if text not in self.run.warnings:
            self.run.warnings.append(text)

    def check_budget(self) -> float | None:
        """What is left of it, if there is one."""
        if not (budget := self.run.options.max_cost or self.settings.max_cost):
            return None
        if (left := budget - sum(step.cost for step in self.run.steps())) <= 0:
            self.stop(f"It has spent its budget of ${budget:g}. Raise that with --max-cost.")
        return left

    def move_branch(self, commit: str) -> None:
        """To `commit`, which has passed. Commits that someone else put on the branch are neither taken nor dropped."""
        root, run, ref = self.workcopy.root, self.run, f"refs/heads/{self.run.branch}"
        if (now := commit_of(root, ref)) and not is_ancestor(root, now, run.tip):
            way_out = f"Keep them under another name, with: git branch -m {run.branch} NAME"
            raise SegueError("busy", f"{run.branch} has commits that Segue has not checked. {way_out}")
        if now != commit and (place := try_git(root, "for-each-ref", "--format=%(worktreepath)", ref)):
            raise SegueError("busy", f"{run.branch} is checked out in {place}. Switch away from it.")
        run.tip = commit
        self.save()
        git(root, "update-ref", ref, commit, now or "")

    def raise_if_stopped(self) -> None:
        if self.why_stopped:
            raise Stopped

    def allowed_commands(self) -> tuple[str, ...]:
        """Tools judge each part of a chain by itself."""
        parts = (part.strip() for each in self.checks for part in re.split(r"&&|\|\||;|\n", each))
        return tuple(dict.fromkeys(filter(None, [*parts, *self.settings.commands])))

    def retry_after_limit(self, progress: TaskProgress, work: Callable[[], Result]) -> Result:
        """If the user asked to wait, `work` is tried again when the first limit resets."""
        while True:
            try:
                return work()
            except AllLimited as limited:
                if not self.run.options.wait:
                    raise
                progress.reason = limited.message
                self.save()
                while datetime.now(UTC) < limited.until:
                    self.raise_if_stopped()
                    time.sleep(0.2)
                progress.reason = ""

    def take_review(self, progress: TaskProgress, watch: Watch, tool: Tool, turn: Turn) -> Report:
        return self.run_turn(progress, Step("reviewer", tool.name, datetime.now(UTC)), tool, turn, watch)

    def run_turn(self, progress: TaskProgress, step: Step, tool: Tool, turn: Turn, watch: Watch) -> Report:
        """One turn, as `step`. Its conversation's id is saved as soon as it is known."""
        turn = turn._replace(budget=self.check_budget())
        self.raise_if_stopped()
        if turn.budget and not tool.runner.reports_cost:
            self.warn(f"{tool.label} reports no cost, so the cost budget does not limit it.")
        if not tool.runner.is_verified:
            self.warn(f"Segue's way of running {tool.label} has not been tried in the real tool.")
        start, redactor = time.monotonic(), Redactor(os.environ)
        progress.steps.append(step)
        self.save()

        def note(report: Report) -> None:
            step.tokens, step.cost, step.seconds = report.tokens, report.cost, round(time.monotonic() - start, 1)
            if not (progress.packet or self.evidence):  # even an error may quote the packet
                step.detail = one_line(redactor.text((report.detail or report.activity)[:2000]))[:300]
            if report.id and report.id != step.conversation:
                step.conversation = report.id
                self.save()
            if report.cost and not report.outcome:  # a turn that has ended is let be
                self.check_budget()

        scope = () if turn.is_read_only else progress.task.scope
        deny = [*map(shlex.join, self.guard.deny), *progress.task.deny]
        bounds = Bounds(str(turn.folder), scope, deny, [*map(shlex.join, self.guard.allow)])
        note(report := take_turn(tool, turn, bounds, watch, note, self.settings.stall_minutes * 60))
        if report.outcome == "crash" and turn.budget and report.cost >= turn.budget:  # the tool kept to it
            self.check_budget()
            report.outcome = "stopped"
        step.outcome, step.detail = report.outcome, "" if report.outcome == "finished" else step.detail
        self.save()
        if report.outcome == "stopped":
            raise Stopped
        return report
