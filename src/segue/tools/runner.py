"""The base class that runs a tool headless for one turn.

A runner only builds the command line and interprets the output. The `work` package starts and stops the process.
"""

import shlex
import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from segue.core.coerce import as_dict, as_text
from segue.tools.failures import failure_in
from segue.tools.quota import QuotaReading
from segue.tools.store import Ref

if TYPE_CHECKING:
    from segue.tools.tool import Tool

Outcome = Literal["finished", "usage_limit", "authentication", "overflow", "stall", "crash", "stopped"]

MAX_DETAIL_LENGTH = 1000
# The arguments that say what a call works on, whatever the tool. The first that is present counts.
SUBJECT_KEYS = ("command", "file_path", "filePath", "notebook_path", "pattern", "path", "url", "query")


class Turn(NamedTuple):
    """What an agent is asked to do, and what it is allowed to do."""

    prompt: str
    folder: Path  # where the agent runs
    scratch: Path  # a folder for the runner's own files
    new_id: str  # a UUID for a new conversation, if the tool lets the caller choose the id
    resume: Ref | None = None  # the conversation to continue, instead of starting a new one
    is_read_only: bool = False
    commands: tuple[str, ...] = ()  # a builder may edit files, and run commands that start with one of these
    bypass: bool = False  # whether a builder may do anything
    model: str | None = None
    segue: tuple[str, ...] = ()  # the command that starts Segue, for the guard's hook
    budget: float | None = None  # the US dollars that are left


class Launch(NamedTuple):
    """The program's arguments and extra environment variables. The prompt goes to its standard input."""

    arguments: list[str]
    variables: Mapping[str, str] = {}


@dataclass
class Report:
    """What is known about a turn so far. `tokens` and `cost` (in US dollars) count this turn alone.

    A runner sets `is_hopeless`, along with `outcome`, when the tool would wait or retry for a long time. The tool is
    then stopped.
    """

    id: str | None = None
    activity: str = ""
    answer: str = ""
    tokens: int = 0
    cost: float = 0.0
    outcome: Outcome | None = None
    detail: str = ""
    resets_at: datetime | None = None
    is_hopeless: bool = False
    calls: list[str] = field(default_factory=list)  # the commands and files that the agent has asked for, in order
    refused: list[str] = field(default_factory=list)  # the calls that were not allowed

    def note_call(self, name: object, arguments: object) -> None:
        """Record that the agent has called one of its tools."""
        self.activity = describe_call(name, arguments)
        self.calls.append(self.activity)

    unpriced_models: tuple[str, ...] = ()  # the models that `cost` leaves out
    quota: tuple[QuotaReading, ...] = ()  # the latest readings that the tool printed

    def fail(self, detail: str, outcome: Outcome | None = None) -> None:
        """Record a failure. Without `outcome`, the words in `detail` decide it.

        So `detail` must be the tool's error, never the model's own words.
        """
        self.outcome = outcome or failure_in(detail)
        self.detail = detail


class Runner(ABC):
    """Starts one headless turn of a tool, and turns the tool's output into a `Report`."""

    stop_signal: ClassVar[signal.Signals] = signal.SIGTERM
    """The signal that makes the tool end its commands, close its conversation, and stay stopped."""

    is_verified: ClassVar[bool] = True
    """Whether the runner has been tested against the real tool."""

    reports_cost: ClassVar[bool] = False
    """Whether the tool says what a turn cost. If not, the turn is priced from the tool's store."""

    reports_progress: ClassVar[bool] = True
    """Whether the tool prints as it works. If not, silence does not count as a stall."""

    hears_guard: ClassVar[bool] = False
    """Whether the model is shown text that the guard's hook adds to a call that it allows."""

    can_review: ClassVar[bool] = True
    """Whether the tool has a mode in which it really cannot write."""

    def __init__(self, tool: "Tool") -> None:
        self.tool = tool

    @abstractmethod
    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return how to start the turn. Also set `report.id` if the id is known in advance."""

    @abstractmethod
    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update `report` from a JSON line of output. Set `finished` only when the tool itself reports success."""

    def observe_text(self, line: str, report: Report) -> None:  # noqa: B027
        """Update `report` from a line of output that is not JSON."""

    def conclude(self, report: Report, status: int, errors: str) -> None:
        """Settle the outcome after the tool has exited by itself. `errors` is the end of its standard error."""
        failed_after_finishing = status != 0 and report.outcome == "finished"
        if report.outcome is None or failed_after_finishing:
            detail = errors.strip()[-MAX_DETAIL_LENGTH:]
            report.fail(detail or f"It exited with {status} and no result.")

    def guard_command(self, turn: Turn, event: str) -> str:
        """Return the shell command that runs Segue's guard as the hook for `event`."""
        return shlex.join([*turn.segue, "hook", self.tool.name, event])


def describe_call(name: object, arguments: object) -> str:
    """Describe a call by its name and its command or file, as in "Edit src/cart.py"."""
    subjects = [as_text(as_dict(arguments).get(key)) for key in SUBJECT_KEYS]
    subject = next(filter(None, subjects), "")
    return f"{as_text(name)} {subject}".strip()
