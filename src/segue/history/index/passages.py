"""Cut a conversation into the passages that are indexed."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from segue.conversation.calls import COMMAND_KEYS, CONTENT_KEYS, FOLDER_KEYS, NEW_KEYS, OLD_KEYS, PATH_KEYS
from segue.conversation.model import Context, Image, Message, Part, ToolCall, ToolResult
from segue.conversation.private import withheld
from segue.conversation.redact import redact_input
from segue.conversation.secrets import Redactor
from segue.history.index.shard import SEPARATOR, Passage
from segue.tools.reader import Reading

SIZE = 512 * 1024  # characters in a passage, roughly
PLAIN_KEYS = frozenset(
    (*COMMAND_KEYS, *CONTENT_KEYS, *FOLDER_KEYS, *NEW_KEYS, *OLD_KEYS, *PATH_KEYS, "description", "input", "patch")
)
"""Keys that are too common to index. Any other key is kept, since it may be what shows its value to be a secret."""


class Cut(NamedTuple):
    """A place to resume at. Every passage so far ends before message `number`, which the reader finds at `position`."""

    position: str
    number: int


def passages(messages: Iterable[Message], reading: Reading, first: int) -> Iterator[Passage | Cut]:
    """Yield the searchable text in passages, with a `Cut` wherever indexing could later resume.

    `first` is the number of the first message. Images, injected context and private text are left out.
    """
    buffer = _Buffer()
    for number, message in enumerate(messages, first):
        if buffer.size >= SIZE and reading.position:
            yield from buffer.flush()
            yield Cut(position=reading.position, number=number)
        for part in message.parts:
            text = _searchable_text(part)
            if not text:
                continue
            is_output = isinstance(part, ToolResult | Context)
            for piece in _pieces(withheld(text)):
                if buffer.size >= 2 * SIZE:  # no place to resume at has come, but memory must stay bounded
                    yield from buffer.flush()
                passage = buffer.output if is_output else buffer.conversation
                passage.numbers.append(number)
                passage.texts.append(piece)
                buffer.size += len(piece)
    yield from buffer.flush()


def may_be_cut(file_size: int) -> bool:
    """Say whether a file is large enough to have a `Cut`."""
    return file_size >= SIZE


class _Buffer:
    """The two passages that are being filled, and their size together."""

    def __init__(self) -> None:
        self._clear()

    def flush(self) -> list[Passage]:
        """Return the passages that have text, and start new passages."""
        filled = [passage for passage in (self.conversation, self.output) if passage.texts]
        self._clear()
        return filled

    def _clear(self) -> None:
        self.conversation = Passage(field="conversation", numbers=[], texts=[])
        self.output = Passage(field="output", numbers=[], texts=[])
        self.size = 0


def _searchable_text(part: Part) -> str:
    if isinstance(part, ToolResult):
        return part.output
    if isinstance(part, ToolCall):
        return _call_text(part)
    if isinstance(part, Image) or (isinstance(part, Context) and not part.is_output):
        return ""
    return part.text


def _call_text(call: ToolCall) -> str:
    """Flatten a call's arguments into text.

    Unusual arguments are redacted first. Once they are flat, a secret that only their structure reveals could no
    longer be redacted from a snippet.
    """
    is_plain = all(key in PLAIN_KEYS and isinstance(value, str) for key, value in call.input.items())
    arguments = call.input if is_plain else redact_input(call.input, Redactor())
    return _flatten(arguments)


def _flatten(value: object, key: str = "input") -> str:
    if isinstance(value, dict):
        return "\n".join(_flatten(item, name) for name, item in value.items())
    if isinstance(value, list):
        separator = " " if key in PLAIN_KEYS else "\n"  # a command's arguments belong on one line
        return separator.join(_flatten(item, key) for item in value)
    return str(value) if key in PLAIN_KEYS else f"{key}: {value}"


def _pieces(text: str) -> Iterator[str]:
    """Yield a text in pieces of at most SIZE characters.

    A text that must be cut is redacted first, since a snippet could not recognise half of a secret.
    """
    if len(text) > SIZE:
        text = Redactor(os.environ).text(text)
    text = text.replace(SEPARATOR, " ")
    start = 0
    while len(text) - start > SIZE:
        end = _piece_end(text, start)
        yield text[start:end]
        start = end
    if text:
        yield text[start:]


def _piece_end(text: str, start: int) -> int:
    """Choose where to cut: between lines if possible, or else between words."""
    for boundary in ("\n", " "):
        position = text.rfind(boundary, start + SIZE // 2, start + SIZE)
        if position >= 0:
            return position + 1
    return start + SIZE
