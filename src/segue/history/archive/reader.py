"""Read an unpacked entry. Anyone may have written it."""

import os
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.json import Decoder
from msgspec.structs import astuple, replace

from segue.conversation.model import Message, ToolCall
from segue.conversation.overview import Ending, Source
from segue.core import git, jsonl
from segue.core.coerce import check_nesting
from segue.core.errors import SegueError
from segue.core.paths import real_workspace
from segue.core.times import parse_time
from segue.history.archive.entry import MAX_HEADER, Header, parse_header
from segue.history.listing import list_conversations
from segue.tools.host import Host
from segue.tools.reader import Glance, Move, Reader, Reading
from segue.tools.store import Ref

MESSAGES = Decoder(Message)


class ArchiveReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        header, _ = header_of(ref)
        ending = header.ending
        return Glance(
            title=header.title,
            workspace=header.workspace,
            started_at=parse_time(header.started_at.isoformat()),
            updated_at=parse_time(header.updated_at.isoformat()),
            ending=Ending(ending.kind, parse_time(str(ending.resets_at))) if ending else None,
            parent=header.parent,
            author=header.author,
            repository=header.repository,
            copied_from=Source(*astuple(header.copied_from)) if header.copied_from else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        header, length = header_of(ref)
        reading.usage, reading.git_at_start = header.usage, header.git_at_start
        for _, message in jsonl.records(ref.path, MESSAGES, reading.skipped, length):
            for part in message.parts:
                if isinstance(part, ToolCall):
                    check_nesting(part.input)
            yield replace(message, at=parse_time(message.at.isoformat())) if message.at else message

    def move(self, ref: Ref, cwd: str | None) -> Move:
        header, _ = header_of(ref)
        workspace = cwd or _local_workspace(header)
        top = git.top_level(workspace)
        if not (top and header.repository and git.repository_of(top) == header.repository):
            return Move(workspace, header.workspace or "", workspace)
        old = header.workspace or ""
        return Move(workspace, old[: -len(header.subfolder) - 1] if header.subfolder else old, top)


class NoHost(Host):
    """An archived conversation has to be restored into a tool before it can be resumed."""

    def resume_arguments(self, ref: Ref) -> None:
        return None


def header_of(ref: Ref) -> tuple[Header, int]:
    with open(ref.path, "rb") as file:
        line = file.readline(MAX_HEADER)
    return parse_header(line), len(line)


def _local_workspace(header: Header) -> str:
    """The same place in a clone of the same repository: this one, else any that a conversation here has run in."""
    recorded = os.path.expanduser(header.workspace or "")
    if not header.repository and os.path.isabs(recorded) and os.path.isdir(recorded):
        return real_workspace(recorded)
    for folder in _folders(recorded) if header.repository else ():
        if git.repository_of(folder) == header.repository and (top := git.top_level(folder)):
            inside = os.path.realpath(os.path.join(top, *PurePosixPath(header.subfolder).parts))
            return inside if os.path.isdir(inside) and inside.startswith(top + os.sep) else top
    place = f"clone of {header.repository}" if header.repository else f"folder {header.workspace}"
    hint = "Run this in a clone of its repository, or name a folder with --cwd."
    raise SegueError("invalid_workspace", f"Segue finds no {place} here, to restore {header.id} into.", hint)


def _folders(recorded: str) -> Iterator[str]:
    yield os.getcwd()
    known = (row.workspace for row in list_conversations(limit=0).conversations)
    yield from (
        each for each in dict.fromkeys([recorded, *known]) if each and os.path.isabs(each) and os.path.isdir(each)
    )
