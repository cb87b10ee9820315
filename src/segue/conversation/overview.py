"""Describe a conversation without reading it all. This is apart from `model` so that listing imports little."""

from datetime import datetime
from typing import Literal, NamedTuple

UNTITLED = "(untitled)"


class Ending(NamedTuple):
    """How a conversation stopped. `resets_at` is when a usage limit lifts."""

    kind: Literal["finished", "interrupted", "usage_limit"]
    resets_at: datetime | None = None


class Source(NamedTuple):
    """Names one conversation, such as the one that a copy was made from."""

    tool: str
    id: str


class Overview(NamedTuple):
    """One row of a listing. `parent` is the id of the conversation that a sub-agent worked for.

    `archived` says that the conversation is only in the archive, and then `author` and `repository` are known.
    `unreadable` says why a conversation cannot be read.

    A listing also describes the row's thread. `thread` is the id of the thread's original, and `route` names the tools
    from that original to this row. `superseded` says that the thread has gone on in another member, and `is_split` that
    two members have both gained turns.
    """

    tool: str
    id: str
    title: str
    workspace: str | None
    started_at: datetime
    updated_at: datetime
    ending: Ending | None = None
    parent: str | None = None
    size: int = 0
    copied_from: Source | None = None
    author: str | None = None
    unreadable: str | None = None
    repository: str | None = None
    thread: str | None = None
    superseded: bool = False
    route: tuple[str, ...] = ()
    is_split: bool = False
    archived: bool = False
