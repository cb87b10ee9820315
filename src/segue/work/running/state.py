"""A run as it is saved in `.segue/runs/`, before each step."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.locks import locked, try_lock
from segue.core.workcopy import FOLDER, WorkCopy, state_file
from segue.work.checking.gate import Gate
from segue.work.checking.verdicts import Verdict
from segue.work.plan import Task

VERSION = 1
SHELF = "plans"
LOCK, STOP, LATEST = "run.lock", "run.stop", "runs/latest"

Stage = Literal["waiting", "preparing", "building", "checking", "reviewing", "merging", "done", "blocked"]
RunStatus = Literal["planned", "running", "done", "blocked", "paused", "stopped"]


class Step(msgspec.Struct):
    """One turn of one agent. `handover` says how it got an earlier agent's conversation."""

    role: Literal["builder", "reviewer"]
    tool: str
    started_at: datetime
    handover: Literal["copy", "transcript"] | None = None
    conversation: str | None = None
    outcome: str | None = None
    detail: str = ""
    seconds: float = 0
    tokens: int = 0
    cost: float = 0


class TaskProgress(msgspec.Struct):
    """A task's. Its diff is `base..head`, and `feedback` is what its builder is to be told next.

    While it is `claimed_by` a host, Segue starts no builder, and waits for that host's `report`.
    `job` is the alias of a hosted builder's job, which has had the first `job_has` of the `feedbacks` so far.
    `packet` is the handle of the context that a builder was given.
    """

    task: Task
    wave: int
    stage: Stage = "waiting"
    blocked_at: Stage = "waiting"
    reason: str = ""
    base: str = ""
    head: str = ""
    prepared: list[str] = []
    left_out: list[str] = []
    conflicts: list[str] = []
    next_builder: str | None = None
    round: int = 1
    feedback: str = ""
    answer: str = ""
    writers: list[str] = []
    steps: list[Step] = []
    gate: Gate | None = None
    verdict: Verdict | None = None
    first_gate: str | None = None
    claimed_by: str | None = None
    report: str | None = None
    job: str | None = None
    job_has: int = 0
    feedbacks: int = 0
    packet: str | None = None

    def send_back(self, feedback: str) -> None:
        self.stage, self.feedback, self.feedbacks = "building", feedback, self.feedbacks + 1

    def job_warning(self) -> str:
        return f"The job of {self.task.id} may go on. To end it: segue remote cancel {self.job} --request end --apply"


class Options(msgspec.Struct):
    participants: list[str] | None = None
    review: bool = True
    merge: bool = False
    wait: bool = False
    max_minutes: float | None = None
    max_cost: float | None = None


class RunState(msgspec.Struct):
    """`into` is the user's branch when it began, and `start` that branch's commit.

    `tip` is the last commit that has passed. The run's branch only mirrors it, since an agent could move a branch.
    `set_aside` has the begun tasks that an edit to the plan dropped or began anew. What they spent still counts.
    """

    version: int
    id: str
    plan: str | None
    into: str | None
    start: str
    tip: str
    options: Options
    tasks: list[TaskProgress]
    status: RunStatus = "planned"
    reason: str = ""
    resume_at: datetime | None = None
    merged: bool = False
    verdict: Verdict | None = None
    warnings: list[str] = []
    sessions: list[str] = []
    needs_context: bool = False
    set_aside: list[TaskProgress] = []

    @property
    def branch(self) -> str:
        return f"segue/{self.id}"

    def is_shelved(self) -> bool:
        """Whether its plan was put away, by closing its session or by a new plan."""
        return Path(self.plan or "").parent.parts[-2:] == (FOLDER, SHELF)

    def name_of(self, progress: TaskProgress) -> str:
        return f"{self.id}-{progress.task.id}"

    def steps(self) -> list[Step]:
        return [step for each in (*self.set_aside, *self.tasks) for step in each.steps]


_saving = threading.Lock()


def save(workcopy: WorkCopy, run: RunState) -> None:
    """The caller holds the run's lock."""
    with _saving:
        write_atomically(state_file(workcopy.root, f"runs/{run.id}.json", create=True), [msgspec.json.encode(run)])


def make_latest(workcopy: WorkCopy, run: RunState) -> None:
    save(workcopy, run)
    write_atomically(state_file(workcopy.root, LATEST), [run.id.encode()])


def latest(workcopy: WorkCopy) -> RunState | None:
    pointer = state_file(workcopy.root, LATEST)
    return _load(workcopy, os.path.basename(pointer.read_text(errors="replace"))) if pointer.exists() else None


def every_run(workcopy: WorkCopy) -> Iterator[RunState]:
    """Newest first."""
    for path in sorted((workcopy.root / FOLDER).glob("runs/*.json"), key=os.path.getmtime, reverse=True):
        with suppress(SegueError):
            yield _load(workcopy, path.stem)


def run_lock(workcopy: WorkCopy) -> AbstractContextManager[int]:
    busy = SegueError("busy", "A run is under way in this working copy.", "See segue status, or segue go --stop.")
    return locked(state_file(workcopy.root, LOCK, create=True), 1, busy)


def is_running(workcopy: WorkCopy) -> bool:
    with suppress(FileNotFoundError), state_file(workcopy.root, LOCK).open("rb") as lock:
        return not try_lock(lock.fileno())
    return False


def _load(workcopy: WorkCopy, id: str) -> RunState:
    path = state_file(workcopy.root, f"runs/{id}.json")
    with suppress(OSError, msgspec.DecodeError):
        if (run := msgspec.json.decode(path.read_bytes(), type=RunState)).version == VERSION and run.id == id:
            return run
    hint = f"Its work is on the branches segue/{id}*. To go on without it, delete {FOLDER}/{LATEST}."
    raise SegueError("run_damaged", f"{path} is damaged, or is from a newer Segue.", hint)
