"""Have an agent take one turn, and report how the turn ended."""

import math
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from segue.conversation.overview import Overview
from segue.core.errors import SegueError, cause
from segue.core.jsonl import loads
from segue.guard.scope import REFUSALS_VARIABLE, VARIABLE, Bounds
from segue.history.reading import overview
from segue.history.stores import Found
from segue.history.usage.readings import save_readings
from segue.tools.failures import reset_time_in
from segue.tools.profiles import store_in_use
from segue.tools.runner import Report, Turn
from segue.tools.tool import Tool
from segue.work.agents.scratch import scratch_folder
from segue.work.agents.supervising import Exit, Watch, supervise
from segue.work.agents.turn_cost import TurnCost

STALL_SECONDS = 900


def new_turn(prompt: str, folder: Path) -> Turn:
    """Return a turn that starts a new conversation in `folder`."""
    scratch = folder  # only a placeholder, since `take_turn` makes a temporary folder
    conversation_id = str(uuid4())
    return Turn(prompt, folder, scratch, conversation_id, segue=(sys.executable, "-P", "-m", "segue"))


def take_turn(
    tool: Tool,
    turn: Turn,
    bounds: Bounds,
    watch: Watch = Watch(),
    on_progress: Callable[[Report], object] = lambda report: None,
    stall_seconds: float = STALL_SECONDS,
    variables: Mapping[str, str] = {},
) -> Report:
    """Run the tool headless for one turn, and return its report, which always has an outcome.

    `variables` are added to the agent's environment.
    This returns only once the agent and every process that it started have exited.
    """
    runner = tool.runner
    report = Report()
    started_at = datetime.now(UTC)
    turn_cost = TurnCost(tool, started_at)

    def on_line(line: bytes) -> None:
        if report.is_hopeless:  # what the agent prints while it is being stopped would hide the cause
            return
        event = loads(line)
        if isinstance(event, dict):
            runner.observe(event, report)
        else:
            runner.observe_text(line.decode(errors="replace"), report)
        _add_refusals(refusals, report)
        if turn.budget:
            turn_cost.update_while_running(report)
        on_progress(report)

    def should_stop() -> bool:
        return bool(report.is_hopeless or watch.should_stop())

    with scratch_folder() as scratch:
        refusals = scratch / "refusals"
        refusals.touch()
        try:
            launch = runner.launch(turn._replace(scratch=scratch), report)
        except (OSError, SegueError) as error:
            return Report(outcome="crash", detail=cause(error))
        on_progress(report)
        ended = supervise(
            [tool.program_path() or tool.name, *launch.arguments],
            turn.folder,
            on_line,
            watch._replace(should_stop=should_stop),
            variables={
                **variables,
                **tool.store.environment(),
                **launch.variables,
                VARIABLE: bounds.encoded(),
                REFUSALS_VARIABLE: str(refusals),
            },
            stdin=turn.prompt,
            stop_signal=runner.stop_signal,
            quiet_seconds=stall_seconds if runner.reports_progress else math.inf,
        )

    _set_outcome(tool, report, ended, stall_seconds)
    if report.outcome not in ("finished", "stopped"):
        _recognise_limit(tool, report, started_at)
    turn_cost.settle(report)
    with suppress(SegueError, OSError):  # a reading that cannot be saved must not fail the turn
        save_readings(store_in_use(tool), list(report.quota))
    return report


def _add_refusals(path: Path, report: Report) -> None:
    """Add the calls that the guard's hook has refused to the report, because not every tool prints them."""
    with suppress(OSError):
        for refused in path.read_text(encoding="utf-8", errors="replace").splitlines():
            if refused not in report.refused:
                report.refused.append(refused)


def _set_outcome(tool: Tool, report: Report, ended: Exit, stall_seconds: float) -> None:
    """Decide how the turn ended, now that the agent has exited."""
    if ended.was_quiet:
        if report.outcome != "finished":  # an agent that finished and then hung has still finished
            report.fail(f"It printed nothing for {stall_seconds:g} seconds.", "stall")
    elif ended.was_stopped:
        if not report.is_hopeless:  # a hopeless report already holds the real cause
            report.fail("Segue stopped it.", "stopped")
    else:
        tool.runner.conclude(report, ended.status, ended.errors)


def _recognise_limit(tool: Tool, report: Report, started_at: datetime) -> None:
    """Decide whether a failed turn hit a usage limit, and when the limit resets.

    The tool's reader is asked first, because some tools print only words and store the error's code and reset time.
    """
    about = _stored_conversation(tool, report.id)
    ending = about.ending if about and about.updated_at >= started_at else None  # not an earlier turn's ending
    if ending and ending.kind == "usage_limit":
        report.outcome = "usage_limit"
        report.resets_at = report.resets_at or ending.resets_at
    if report.outcome == "usage_limit" and not report.resets_at:
        report.resets_at = reset_time_in(report.detail, datetime.now(UTC))


def _stored_conversation(tool: Tool, conversation_id: str | None) -> Overview | None:
    try:
        ref = tool.store.locate(conversation_id) if conversation_id else None
        return overview(Found(tool, ref), None) if ref else None
    except (SegueError, OSError):
        return None
