"""The records that `close` returns."""

from typing import Literal, NamedTuple

import msgspec

from segue.work.running.state import Pull

TaskState = Literal["done", "partly_done", "not_started"]


class SortedTask(msgspec.Struct):
    """How far one of the session's tasks got."""

    id: str
    title: str
    state: TaskState
    evidence: str  # A sentence that says why the task has that state.
    issue: str | None  # The issue that the task was to solve.
    carried_over: str | None = None  # The address of the issue that now holds the unfinished part.


class Commit(msgspec.Struct):
    """A commit of some of the session's uncommitted files."""

    message: str
    files: list[str]


class PullOptions(NamedTuple):
    """What the user asks of a new pull request."""

    title: str | None = None
    draft: bool = False
    base: str | None = None


class Closing(msgspec.Struct):
    """What closing a session did or, if `applied` is false, would do."""

    applied: bool
    session_id: str
    tasks: list[SortedTask]
    commits: list[Commit]
    merges: list[str]  # The branches of the runs that are merged in.
    left_out: list[str]  # The uncommitted files that are not the session's.
    solved: list[str]  # Issue numbers or Jira keys.
    branch: str | None = None  # None if there is no work to deliver.
    gate: str | None = None  # The gate's status. None in a preview.
    pushed: bool = False  # In a preview, whether there is something to push.
    pull_request: Pull | None = None  # None in a preview.
    warnings: list[str] = []
    run: str | None = None  # If there was no session, the id of the run that was sent. `session_id` repeats it.
