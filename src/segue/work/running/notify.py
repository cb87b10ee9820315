"""Call the user's own command when a run ends or needs them."""

import time

from segue.core.serialize import to_json
from segue.core.settings import user_settings
from segue.core.terminal import one_line
from segue.core.workcopy import WorkCopy
from segue.work.agents.supervising import Watch, supervise
from segue.work.running.outcome import Run

TIMEOUT_SECONDS = 30
MAX_MESSAGE = 500


def notify_command() -> str:
    """Return `notify` under `[run]` in the user's settings. A repository cannot set it. The text may be empty."""
    command: str = user_settings().section("run", {"notify": str}).values.get("notify", "")
    return command


def notify(workcopy: WorkCopy, command: str, run: Run) -> str | None:
    """Run `command` with the run as JSON on its standard input. Return a warning if the command fails.

    The run's words reach the command only as variables and input, never as part of the command.
    """
    variables = {"SEGUE_RUN": run.id, "SEGUE_STATUS": run.status, "SEGUE_MESSAGE": _message(run)}
    deadline = time.monotonic() + TIMEOUT_SECONDS
    watch = Watch(should_stop=lambda: time.monotonic() > deadline)
    shell = ["sh", "-c", command]
    ended = supervise(shell, workcopy.root, lambda line: None, watch, variables=variables, stdin=to_json(run))
    if ended.was_stopped:
        return f"Your notify command was stopped after {TIMEOUT_SECONDS} seconds."
    if ended.status:
        return f"Your notify command exited with {ended.status}."
    return None


def _message(run: Run) -> str:
    """Say in one line how the run ended, with the first question or the first reason why a task is blocked."""
    questions = [task.question for task in run.tasks if task.question]
    obstacles = [task.reason for task in run.tasks if task.stage == "blocked"]
    detail = next(iter([*questions, *obstacles]), run.reason)
    return one_line(f"{run.id} is {run.status}. {detail}")[:MAX_MESSAGE].strip()
