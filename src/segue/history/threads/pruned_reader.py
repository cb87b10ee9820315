"""Read a pruned copy. Its file is a header, and then one message a line."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from segue.conversation.model import GitState, Message, Usage
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.tools.reader import Glance, Reader, Reading
from segue.tools.store import Ref

VERSION = 1
MESSAGES = msgspec.json.Decoder(Message)


class Header(msgspec.Struct, frozen=True):
    """The first line of a file: what the conversation's own tool said about it."""

    version: int
    title: str
    workspace: str | None
    started_at: datetime
    updated_at: datetime
    ending: Ending | None
    parent: str | None
    usage: Usage | None
    git_at_start: GitState | None
    branches: list[str] = []


class PrunedReader(Reader):
    """Reads the saved files as if they were one more tool's."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from its header."""
        header, _ = _header_of(ref)
        return Glance(
            title=header.title,
            workspace=header.workspace,
            started_at=header.started_at,
            updated_at=header.updated_at,
            ending=header.ending,
            parent=header.parent,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages that follow the header."""
        header, header_length = _header_of(ref)
        reading.usage = header.usage
        reading.git_at_start = header.git_at_start
        reading.branches.update(header.branches)
        for _, message in jsonl.records(ref.path, MESSAGES, reading.skipped, header_length):
            yield message


def _header_of(ref: Ref) -> tuple[Header, int]:
    """Return a file's header, and the header's length in bytes."""
    with open(ref.path, "rb") as file:
        line = file.readline()
    header = msgspec.json.decode(line, type=Header)
    if header.version > VERSION:
        raise ValueError("it was saved by a newer Segue")
    return header, len(line)
