"""What closing a session does, or would do."""

from typing import Literal

import msgspec

TaskState = Literal["done", "partly_done", "not_started"]


class SortedTask(msgspec.Struct):
    """`issue` is the one that it was to solve, and `carried_over` the address of the one that now holds the rest."""

    id: str
    title: str
    state: TaskState
    evidence: str
    issue: str | None
    carried_over: str | None = None


class Commit(msgspec.Struct):
    message: str
    files: list[str]


class Pull(msgspec.Struct):
    number: int
    url: str


class Closing(msgspec.Struct):
    """`merges` has the runs' branches that are taken in, and `left_out` the uncommitted files that are not its own.

    In a preview, `pushed` says that there is something to push, and `gate` and `pull_request` are null.
    """

    applied: bool
    session_id: str
    tasks: list[SortedTask]
    commits: list[Commit]
    merges: list[str]
    left_out: list[str]
    solved: list[str]
    branch: str | None = None
    gate: str | None = None
    pushed: bool = False
    pull_request: Pull | None = None
    warnings: list[str] = []
