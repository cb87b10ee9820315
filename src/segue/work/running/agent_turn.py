"""Run one turn of a local builder or reviewer, and record it as a step of its task."""

import os
import shlex
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import TypeVar

from segue.conversation.secrets import Redactor
from segue.core.terminal import one_line
from segue.core.wording import list_names
from segue.guard.scope import Bounds
from segue.tools.runner import Report, Turn
from segue.tools.tool import Tool
from segue.work.agents.crew import AllLimited
from segue.work.agents.supervising import Watch
from segue.work.agents.turns import take_turn
from segue.work.running.run_context import RunContext, Stopped
from segue.work.running.state import Step, TaskProgress

MAX_REDACTED = 2000  # more than is kept, so that a secret is still whole when it is looked for
MAX_DETAIL = 300
MAX_REFUSED = 50
POLL_SECONDS = 0.2

Result = TypeVar("Result")


class TaskTurns:
    """Runs the agents' turns for one task, within the run's budget and the task's scope."""

    def __init__(self, context: RunContext, progress: TaskProgress, watch: Watch) -> None:
        self.context = context
        self.progress = progress
        self.watch = watch

    def run_turn(self, step: Step, tool: Tool, turn: Turn, variables: Mapping[str, str] = {}) -> Report:
        """Run one turn, and record it in `step`. Raises `Stopped` if the run stops before or during the turn."""
        context = self.context
        turn = turn._replace(budget=context.check_budget())
        context.raise_if_stopped()

        started = time.monotonic()
        redactor = Redactor(os.environ)
        self.progress.steps.append(step)
        context.save()
        context.log(self.progress, "turn", f"{step.role} {step.tool} started")

        def record(report: Report) -> None:
            step.seconds = round(time.monotonic() - started, 1)
            self._update_step(step, report, turn, redactor)

        stall_seconds = context.settings.stall_minutes * 60
        report = take_turn(tool, turn, self._bounds(turn), self.watch, record, stall_seconds, variables)
        record(report)
        if turn.budget:
            self._warn_if_unpriced(tool, report)

        # A tool that keeps to its budget exits with an error, which is no crash.
        if report.outcome == "crash" and turn.budget and report.cost >= turn.budget:
            context.check_budget()
            report.outcome = "stopped"

        step.outcome = report.outcome
        if report.outcome == "finished":
            step.detail = ""
        context.save()
        ending = report.outcome.replace("_", " ") if report.outcome else ""
        context.log(self.progress, "turn", f"{step.role} {step.tool}: {ending}. {step.detail}".strip())
        if report.outcome == "stopped":
            raise Stopped
        return report

    def run_review_turn(self, tool: Tool, turn: Turn) -> Report:
        """Run a reviewer's turn, as a new step."""
        step = Step(role="reviewer", tool=tool.name, started_at=datetime.now(UTC))
        model = self.context.run.options.review_models.get(tool.name)
        return self.run_turn(step, tool, turn._replace(model=model))

    def retry_after_limit(self, work: Callable[[], Result]) -> Result:
        """Call `work`. If every agent is limited and the user gave `--wait`, try again when the first limit resets."""
        while True:
            try:
                return work()
            except AllLimited as limited:
                if not self.context.run.options.wait:
                    raise
                self._wait_for_reset(limited)

    def _wait_for_reset(self, limited: AllLimited) -> None:
        self.progress.reason = limited.message  # for `segue status`
        self.context.log(self.progress, "problem", limited.message)
        self.context.save()
        while datetime.now(UTC) < limited.until:
            self.context.raise_if_stopped()
            time.sleep(POLL_SECONDS)
        self.progress.reason = ""

    def _warn_if_unpriced(self, tool: Tool, report: Report) -> None:
        """Warn if the cost budget could not count all of a turn."""
        if report.unpriced_models:
            models = list_names(report.unpriced_models)
            self.context.warn(f"No price is known for {models}, so the cost budget does not limit {tool.label}.")
        elif report.outcome == "finished" and not report.cost and not tool.runner.reports_cost:
            self.context.warn(f"{tool.label} reports no cost, so the cost budget does not limit it.")

    def _bounds(self, turn: Turn) -> Bounds:
        """Return what the guard lets the agent write and run during this turn."""
        task = self.progress.task
        guard = self.context.guard
        scope = () if turn.is_read_only else task.scope
        denied = [shlex.join(words) for words in guard.deny]
        allowed = [shlex.join(words) for words in guard.allow]
        return Bounds(str(turn.folder), scope, [*denied, *task.deny], allowed)

    def _update_step(self, step: Step, report: Report, turn: Turn, redactor: Redactor) -> None:
        """Copy what the agent has reported so far into its step."""
        step.tokens = report.tokens
        step.cost = report.cost

        # With private context no detail is saved, because even an error may quote the packet.
        if not (self.progress.packet or self.context.evidence):
            step.detail = _short(report.detail or report.activity, turn, redactor)
            self._log_calls(step, report, turn, redactor)

        # The id is saved at once, so that the conversation can be resumed after a kill.
        if report.id and report.id != step.conversation:
            step.conversation = report.id
            self.context.save()

        # The budget stops only a turn that is still running. A turn that has ended keeps its result.
        if report.cost and not report.outcome:
            self.context.check_budget()

    def _log_calls(self, step: Step, report: Report, turn: Turn, redactor: Redactor) -> None:
        """Move the report's new calls and refusals to the feed."""
        for call in report.calls:
            self.context.log(self.progress, "call", _short(call, turn, redactor))
        report.calls.clear()

        for call in report.refused:
            refused = _short(call, turn, redactor)
            # The guard and the tool may both report a refusal, and only the tool puts the call's name first.
            is_known = any(refused.endswith(earlier) for earlier in step.refused)
            if not is_known and len(step.refused) < MAX_REFUSED:
                step.refused.append(refused)
                self.context.log(self.progress, "refused", refused)


def _short(text: str, turn: Turn, redactor: Redactor) -> str:
    """Return an agent's text as one short line, without secrets, and with paths relative to its worktree."""
    relative = text[:MAX_REDACTED].replace(f"{turn.folder}{os.sep}", "")
    return one_line(redactor.text(relative))[:MAX_DETAIL]
