"""Have an agent take one turn, and say how it ended."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from segue.core.errors import SegueError, cause
from segue.core.jsonl import loads
from segue.guard.scope import VARIABLE, Bounds
from segue.history.reading import overview
from segue.history.stores import Found
from segue.tools.runner import Report, Turn
from segue.tools.tool import Tool
from segue.work.agents.supervising import Watch, supervise

STALL_SECONDS = 900


def new_turn(prompt: str, folder: Path) -> Turn:
    return Turn(prompt, folder, folder, str(uuid4()), segue=(sys.executable, "-P", "-m", "segue"))


def take_turn(
    tool: Tool,
    turn: Turn,
    bounds: Bounds,
    watch: Watch = Watch(),
    on_progress: Callable[[Report], object] = bool,
    stall_seconds: float = STALL_SECONDS,
) -> Report:
    """Returns only once the agent and all that it started have gone. The report always has an outcome."""
    runner, report = tool.runner, Report()

    def on_line(line: bytes) -> None:
        if report.is_hopeless:  # what it prints as it is stopped would hide the cause
            return
        if isinstance(event := loads(line), dict):
            runner.observe(event, report)
        else:
            runner.observe_text(line.decode(errors="replace"), report)
        on_progress(report)

    with tempfile.TemporaryDirectory(prefix="segue-") as scratch:
        try:
            launch = runner.launch(turn._replace(scratch=Path(scratch)), report)
        except (OSError, SegueError) as error:
            return Report(outcome="crash", detail=cause(error))
        on_progress(report)
        ended = supervise(
            [tool.program_path() or tool.name, *launch.arguments],
            turn.folder,
            on_line,
            watch._replace(should_stop=lambda: report.is_hopeless or watch.should_stop()),
            variables={**tool.store.environment(), **launch.variables, VARIABLE: bounds.encoded()},
            stdin=turn.prompt,
            stop_signal=runner.stop_signal,
            quiet_seconds=stall_seconds if runner.reports_progress else float("inf"),
        )
    if ended.was_quiet and report.outcome != "finished":
        report.fail(f"It printed nothing for {stall_seconds:g} seconds.", "stall")
    elif ended.was_stopped and not (report.is_hopeless or ended.was_quiet):
        report.fail("Segue stopped it.", "stopped")
    elif not ended.was_stopped:
        runner.conclude(report, ended.status, ended.errors)
    if report.outcome == "usage_limit" and report.id and not report.resets_at:
        with suppress(SegueError, OSError):  # some tools keep the time only in their store
            ending = (ref := tool.store.locate(report.id)) and overview(Found(tool, ref), None).ending
            report.resets_at = ending.resets_at if ending else None
    return report
