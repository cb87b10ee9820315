"""A run as it is saved in `.segue/runs/` before each step. The field names are a stored format: do not rename them."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from segue.core.errors import SegueError
from segue.core.file_lock import try_lock
from segue.core.files import write_atomically
from segue.core.ids import full_id
from segue.core.locks import locked
from segue.core.workcopy import FOLDER, WorkCopy, state_file
from segue.work.checking.gate import Gate
from segue.work.checking.verdicts import Verdict
from segue.work.plan import Task

VERSION = 1
LOCK_SECONDS = 1
COST_DECIMALS = 4

# Names within `.segue/`
SHELF = "plans"  # the folder of plans that were put away
LOCK = "run.lock"  # held while a run is under way
STOP = "run.stop"  # created to ask the run to stop
LATEST = "runs/latest"  # holds the latest run's id

Stage = Literal["waiting", "preparing", "building", "checking", "reviewing", "merging", "done", "blocked"]
RunStatus = Literal["planned", "running", "done", "blocked", "paused", "stopped"]


class Step(msgspec.Struct):
    """One turn of one agent."""

    role: Literal["builder", "reviewer"]
    tool: str
    started_at: datetime
    handover: Literal["copy", "transcript"] | None = None  # how it got an earlier agent's conversation
    conversation: str | None = None  # the conversation's id, or a hosted job's alias
    outcome: str | None = None  # None while the turn is running
    detail: str = ""  # what the agent is doing, or why it failed
    seconds: float = 0
    tokens: int = 0
    cost: float = 0
    refused: list[str] = []  # the calls that the guard or the tool did not allow

    def end(self, outcome: str) -> None:
        """Record that the step has ended now."""
        elapsed = datetime.now(UTC) - self.started_at
        self.outcome = outcome
        self.seconds = round(elapsed.total_seconds(), 1)


class TaskProgress(msgspec.Struct):
    """How far one task has come."""

    task: Task
    wave: int
    stage: Stage = "waiting"
    blocked_at: Stage = "waiting"  # the stage from which a blocked task resumes
    reason: str = ""  # why the task is blocked or waiting

    # Its worktree. The task's diff is `base..head`.
    base: str = ""
    head: str = ""
    prepared: list[str] = []  # files that the set-up command made
    left_out: list[str] = []  # files that a builder wrote and no commit holds
    conflicts: list[str] = []  # files in which the builder must resolve a merge

    # Its builders and checks
    next_builder: str | None = None  # a builder that the user has chosen since the last turn
    round: int = 1
    feedback: str = ""  # what the builder is told next
    answer: str = ""  # the builder's last message
    writers: list[str] = []  # the products that changed files, and so cannot give an independent review
    steps: list[Step] = []
    gate: Gate | None = None
    verdict: Verdict | None = None
    first_gate: str | None = None  # the status of its first gate, for `segue stats`

    # While a host has claimed the task, Segue starts no builder, and waits for the host's report.
    claimed_by: str | None = None
    report: str | None = None

    # A hosted builder's job
    job: str | None = None  # its alias
    job_has: int = 0  # how many of the `feedbacks` the job has been sent
    feedbacks: int = 0  # how many times the task was sent back

    packet: str | None = None  # the handle of the private context that a builder was given

    first_answer: str = ""  # the builder's account of the whole task. Later answers are about one round's fixes
    finished_commit: str = ""  # the last head that passed the user's git hooks
    earlier_verdict: Verdict | None = None  # if two of the writers reviewed each other's work, the first one's verdict

    question: str = ""  # what the builder asked. The task waits until the user answers
    notes: list[str] = []  # what the user has told the builder since the run began
    problem: str = ""  # why the last round failed
    diffstat: str = ""  # git's summary of the task's changes

    def verdicts(self) -> list[Verdict]:
        """Return the verdicts on the commit that was reviewed last."""
        if not self.verdict:
            return []
        earlier = self.earlier_verdict
        return [earlier, self.verdict] if earlier and earlier.commit == self.verdict.commit else [self.verdict]

    def send_back(self, feedback: str) -> None:
        """Return the task to the building stage, with something to tell its builder."""
        self.feedback = feedback
        self.question = ""
        self.feedbacks += 1
        self.stage = "building"

    def block(self, reason: str) -> None:
        """Mark the task as blocked, and remember the stage to resume from."""
        self.blocked_at = self.stage
        self.stage = "blocked"
        self.reason = reason

    def add_writer(self, name: str) -> None:
        """Record that `name` wrote part of the task."""
        if name not in self.writers:
            self.writers.append(name)

    def builder_steps(self) -> list[Step]:
        """Return the builders' turns, oldest first."""
        return [step for step in self.steps if step.role == "builder"]

    def last_builder_step(self) -> Step | None:
        """Return the latest builder's turn, if there has been one."""
        steps = self.builder_steps()
        return steps[-1] if steps else None

    def last_conversation(self) -> Step | None:
        """Return the latest builder's turn that has a conversation in one of this machine's tools."""
        steps = [step for step in self.builder_steps() if step.conversation and step.conversation != self.job]
        return steps[-1] if steps else None

    def job_warning(self) -> str:
        """Return the warning for a hosted job that the run no longer follows."""
        return f"The job of {self.task.id} may go on. To end it: segue remote cancel {self.job} --request end --apply"


class Pull(msgspec.Struct):
    """A pull request that holds the work."""

    number: int
    url: str


class Options(msgspec.Struct):
    """The options that are saved with a run, and so still hold when it resumes. `start.run` describes them."""

    participants: list[str] | None = None
    review: bool = True
    merge: bool = False
    wait: bool = False
    max_minutes: float | None = None
    max_cost: float | None = None
    title: str | None = None
    models: dict[str, str] = {}  # by tool, the model that builds
    review_models: dict[str, str] = {}
    pr: bool = False
    draft: bool = False
    base: str | None = None


class RunState(msgspec.Struct):
    """Everything that is needed to resume a run."""

    version: int
    id: str
    plan: str | None  # the plan's file; None for `segue run`
    into: str | None  # the user's branch when the run began
    start: str  # the commit that the run began at
    tip: str  # the last commit that passed. The run's branch only mirrors it, because an agent could move a branch
    options: Options
    tasks: list[TaskProgress]
    status: RunStatus = "planned"
    reason: str = ""
    resume_at: datetime | None = None  # when the first usage limit resets
    merged: bool = False
    verdict: Verdict | None = None  # a review of the whole run
    warnings: list[str] = []
    sessions: list[str] = []  # the ids of the sessions that have worked on the run
    needs_context: bool = False  # whether the run has ever had private context
    set_aside: list[TaskProgress] = []  # begun tasks that a plan's edit dropped or restarted. Their cost still counts
    baseline: Gate | None = None  # the gate's result before any builder started
    earlier_verdict: Verdict | None = None  # the review of the whole run before `verdict`
    hooks: str = ""  # a fingerprint of the user's git hooks, from before any builder worked
    started_at: datetime | None = None
    pull_request: Pull | None = None  # the pull request that the run opened, or that it fixes
    fixes_branch: str | None = None  # with `--fix-pr`, the branch of that pull request
    published: str = ""  # the last tip that reached the pull request

    @property
    def branch(self) -> str:
        """The branch that collects the finished tasks."""
        return f"segue/{self.id}"

    def is_to_publish(self) -> bool:
        """Say whether the run is meant for a pull request, and has work to do or to push for it."""
        return self.options.pr and (self.published != self.tip or bool(self.unfinished_tasks()))

    def is_shelved(self) -> bool:
        """Say whether the run's plan was put away, by closing its session or by starting a new plan."""
        folder = Path(self.plan or "").parent
        return folder.name == SHELF and folder.parent.name == FOLDER

    def name_of(self, progress: TaskProgress) -> str:
        """Return the name that a task's worktree, branch and lock share."""
        return f"{self.id}-{progress.task.id}"

    def every_task(self) -> list[TaskProgress]:
        """Return the tasks that were set aside, followed by the plan's current tasks."""
        return [*self.set_aside, *self.tasks]

    def unfinished_tasks(self) -> list[TaskProgress]:
        """Return the plan's current tasks that are not done."""
        return [progress for progress in self.tasks if progress.stage != "done"]

    def dependencies_of(self, task: Task) -> list[TaskProgress]:
        """Return the tasks that `task` depends on, in the plan's order."""
        return [progress for progress in self.tasks if progress.task.id in task.depends_on]

    def steps(self) -> list[Step]:
        """Return every turn of the run, including those of tasks that were set aside."""
        return [step for progress in self.every_task() for step in progress.steps]

    def mark_killed(self) -> None:
        """Record that the run was saved as running, although no process runs it."""
        self.status = "stopped"
        self.reason = "It was killed."

    def tokens(self) -> int:
        """Return the tokens that the tools have reported so far."""
        return sum(step.tokens for step in self.steps())

    def cost(self) -> float:
        """Return the dollars that the tools have reported so far."""
        return sum(step.cost for step in self.steps())


_saving = threading.Lock()  # every task's thread saves the same file


def save(workcopy: WorkCopy, run: RunState) -> None:
    """Write the run's file. The caller must hold the run's lock."""
    with _saving:
        path = state_file(workcopy.root, f"runs/{run.id}.json", create=True)
        write_atomically(path, [msgspec.json.encode(run)])


def make_latest(workcopy: WorkCopy, run: RunState) -> None:
    """Save the run, and make it the run that `status` and a bare `go` use."""
    save(workcopy, run)
    write_atomically(state_file(workcopy.root, LATEST), [run.id.encode()])


def latest(workcopy: WorkCopy) -> RunState | None:
    """Load the latest run, or return None if there has been none. Raises `run_damaged` if it cannot be read."""
    run_id = _latest_id(workcopy)
    return None if run_id is None else _load(workcopy, run_id)


def every_run(workcopy: WorkCopy) -> Iterator[RunState]:
    """Yield the saved runs, newest first. Damaged runs are skipped."""
    paths = (workcopy.root / FOLDER).glob("runs/*.json")
    for path in sorted(paths, key=os.path.getmtime, reverse=True):
        with suppress(SegueError):
            yield _load(workcopy, path.stem)


def find(workcopy: WorkCopy, typed: str | None) -> RunState:
    """Load the run whose id or branch starts or ends with `typed`, or the latest run if `typed` is None."""
    if typed is None:
        run = latest(workcopy)
        if not run:
            raise SegueError("not_found", "There is no run in this working copy.", "Start one with segue run.")
        return run
    ids = [path.stem for path in (workcopy.root / FOLDER).glob("runs/*.json")]
    part = typed.strip().lower().removeprefix("segue/")
    return _load(workcopy, part if part in ids else full_id(part, ids, "run", "segue runs"))


def put_away(workcopy: WorkCopy, run_id: str) -> None:
    """Take a run off the list, and keep its file in `.segue/dropped/`. The caller must hold the run's lock."""
    if _latest_id(workcopy) == run_id:
        state_file(workcopy.root, LATEST).unlink()
    kept = state_file(workcopy.root, f"dropped/{run_id}.json", create=True)
    state_file(workcopy.root, f"runs/{run_id}.json").replace(kept)


def runs_of_plan(workcopy: WorkCopy, plan_path: str | None) -> Iterator[RunState]:
    """Yield the saved runs of one plan file, newest first."""
    return (run for run in every_run(workcopy) if run.plan == plan_path)


def run_lock(workcopy: WorkCopy) -> AbstractContextManager[int]:
    """Return the lock that allows one run at a time in a working copy. Entering it raises `busy` if it is held."""
    busy = SegueError("busy", "A run is under way in this working copy.", "See segue status, or segue go --stop.")
    return locked(state_file(workcopy.root, LOCK, create=True), LOCK_SECONDS, busy)


def is_running(workcopy: WorkCopy) -> bool:
    """Say whether any process holds the run's lock."""
    try:
        with state_file(workcopy.root, LOCK).open("rb") as lock:
            return not try_lock(lock.fileno())
    except FileNotFoundError:
        return False


def is_under_way(workcopy: WorkCopy, run_id: str) -> bool:
    """Say whether a process is carrying out this run."""
    return is_running(workcopy) and _latest_id(workcopy) == run_id


def _latest_id(workcopy: WorkCopy) -> str | None:
    pointer = state_file(workcopy.root, LATEST)
    if not pointer.exists():
        return None
    return os.path.basename(pointer.read_text(encoding="utf-8", errors="replace"))  # never a path that leads elsewhere


def _load(workcopy: WorkCopy, run_id: str) -> RunState:
    path = state_file(workcopy.root, f"runs/{run_id}.json")
    with suppress(OSError, msgspec.DecodeError):
        run = msgspec.json.decode(path.read_bytes(), type=RunState)
        if run.version == VERSION and run.id == run_id:
            return run
    hint = f"Its work is on the branches segue/{run_id}*. To continue without it, delete {FOLDER}/{LATEST}."
    raise SegueError("run_damaged", f"{path} is damaged, or is from a newer Segue.", hint)
