"""Read an unpacked entry. Anyone may have written the entry, so its content is checked."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from msgspec.json import Decoder
from msgspec.structs import replace

from segue.conversation.model import Message, ToolCall
from segue.conversation.overview import Ending, Source
from segue.core import jsonl
from segue.core.coerce import check_nesting
from segue.core.times import parse_time
from segue.history.archive.entry import MAX_HEADER, Header, parse_header
from segue.history.archive.unpacking import repair
from segue.tools.host import Host
from segue.tools.reader import Glance, RawText, Reader, Reading
from segue.tools.store import Ref

MESSAGES = Decoder(Message)


class ArchiveReader(Reader):
    """Reads entries as if the archive were one more tool."""

    def glance(self, ref: Ref) -> Glance:
        """Describe an entry from its header."""
        header, _ = header_of(ref)
        ending = None
        if header.ending:
            ending = Ending(kind=header.ending.kind, resets_at=_checked_time(header.ending.resets_at))
        source = None
        if header.copied_from:
            source = Source(tool=header.copied_from.tool, id=header.copied_from.id)
        return Glance(
            title=header.title,
            workspace=header.workspace,
            started_at=_checked_time(header.started_at),
            updated_at=_checked_time(header.updated_at),
            ending=ending,
            parent=header.parent,
            author=header.author,
            repository=header.repository,
            copied_from=source,
        )

    def raw_text(self, ref: Ref) -> RawText:
        """Return the conversation's file, which holds all of its text."""
        return RawText(files=[ref.path])

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages that follow the header."""
        header, header_length = header_of(ref)
        reading.usage = header.usage
        reading.git_at_start = header.git_at_start
        reading.branches.update(header.other_git_branches or ())
        for _, message in jsonl.records(ref.path, MESSAGES, reading.skipped, header_length):
            for part in message.parts:
                if isinstance(part, ToolCall):
                    check_nesting(part.input)
            yield replace(message, at=_checked_time(message.at)) if message.at else message


class NoHost(Host):
    """The archive has no program. An entry must be restored into a tool before it can be resumed."""

    def resume_arguments(self, ref: Ref) -> None:
        """Return None, since no command opens an entry."""
        return


def header_of(ref: Ref) -> tuple[Header, int]:
    """Return an entry's header, and the header's length in bytes. A damaged file is repaired first."""
    repair(Path(ref.path))
    with open(ref.path, "rb") as file:
        line = file.readline(MAX_HEADER)
    return parse_header(line), len(line)


def _checked_time(time: datetime | None) -> datetime | None:
    """Put a stored time through the same checks as a time from any other tool."""
    return parse_time(time.isoformat()) if time else None
