"""Cut a conversation into the passages that are indexed."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from segue.conversation.calls import COMMAND_KEYS, CONTENT_KEYS, FOLDER_KEYS, NEW_KEYS, OLD_KEYS, PATH_KEYS
from segue.conversation.model import Context, Image, Message, ToolCall, ToolResult
from segue.conversation.private import withheld
from segue.conversation.redact import redact_input
from segue.conversation.secrets import Redactor
from segue.history.index.shard import SEPARATOR, Passage
from segue.tools.reader import Reading

SIZE = 1 << 19
PLAIN_KEYS = frozenset(
    (*COMMAND_KEYS, *CONTENT_KEYS, *FOLDER_KEYS, *NEW_KEYS, *OLD_KEYS, *PATH_KEYS, "description", "input", "patch")
)
"""Keys that nearly every conversation has. Any other is kept, since it may be what shows its value to be a secret."""


class Cut(NamedTuple):
    """Every passage so far ends before message `number`, and reading can go on from there."""

    position: str
    number: int


def passages(messages: Iterable[Message], reading: Reading, first: int) -> Iterator[Passage | Cut]:
    said, printed, size = Passage("conversation", [], []), Passage("output", [], []), 0

    def flush() -> list[Passage]:
        nonlocal said, printed, size
        full = [each for each in (said, printed) if each.texts]
        said, printed, size = Passage(said.field, [], []), Passage(printed.field, [], []), 0
        return full

    for number, message in enumerate(messages, first):
        if size >= SIZE and reading.position:
            yield from flush()
            yield Cut(reading.position, number)
        for part in message.parts:
            if isinstance(part, Image) or (isinstance(part, Context) and not part.is_output):
                continue
            is_output = isinstance(part, ToolResult | Context)
            text = (
                part.output
                if isinstance(part, ToolResult)
                else _call_text(part)
                if isinstance(part, ToolCall)
                else part.text
            )
            for piece in _pieces(withheld(text)):
                if size >= 2 * SIZE:
                    yield from flush()
                passage = printed if is_output else said
                passage.numbers.append(number)
                passage.texts.append(piece)
                size += len(piece)
    yield from flush()


def _call_text(call: ToolCall) -> str:
    """Once flattened, a secret that only the input's structure shows could no longer be redacted from a snippet."""
    is_flat = all(key in PLAIN_KEYS and isinstance(value, str) for key, value in call.input.items())
    return _text(call.input if is_flat else redact_input(call.input, Redactor()))


def _text(value: object, key: str = "input") -> str:
    if isinstance(value, dict):
        return "\n".join(_text(item, name) for name, item in value.items())
    if isinstance(value, list):
        return (" " if key in PLAIN_KEYS else "\n").join(_text(item, key) for item in value)
    return str(value) if key in PLAIN_KEYS else f"{key}: {value}"


def _pieces(text: str) -> Iterator[str]:
    """A long log in pieces, cut between lines or else between words."""
    text = "\n".join(map(str.lstrip, text.replace(SEPARATOR, " ").split("\n")))  # indentation is a fifth of code
    start = 0
    while len(text) - start > SIZE:
        window = (start + SIZE // 2, start + SIZE)
        end = text.rfind("\n", *window) + 1 or text.rfind(" ", *window) + 1 or start + SIZE
        yield text[start:end]
        start = end
    if text:
        yield text[start:]
