"""Find one part of a long conversation, by its outline or by its words, so that an agent need not read all of it."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from segue.conversation.marks import is_note
from segue.conversation.model import Image, Message, Part, Summary, Text, ToolCall, ToolResult, is_prompt

LINE_LENGTH = 160
AROUND_MATCH = 120  # characters on each side
MAX_MATCHES = 40


class Excerpt(NamedTuple):
    """A line from message `number`, which `show --at` takes. `kind` says what the line is from."""

    number: int
    kind: str
    text: str


def outline(messages: Iterable[Message], first_number: int = 0) -> list[Excerpt]:
    """Return the start of each prompt, compaction summary and handover note."""
    excerpts = []
    for number, message in enumerate(messages, first_number):
        for part in message.parts:
            is_typed = isinstance(part, Text) and message.role == "user"
            if is_typed or isinstance(part, Summary) or is_note(part):
                text = _cut(_text_of(part), 0, LINE_LENGTH)
                excerpts.append(Excerpt(number=number, kind=_kind_of(part, message), text=text))
                break
        else:
            if is_prompt(message):  # it has only an image
                excerpts.append(Excerpt(number=number, kind="prompt", text="(image)"))
    return excerpts


def find_text(messages: Iterable[Message], words: str, first_number: int = 0) -> list[Excerpt]:
    """Return the surroundings of `words` in each part that has them, in any letter case and spacing."""
    pattern = re.compile(r"\s+".join(map(re.escape, words.split())), re.IGNORECASE)
    excerpts = []
    for number, message in enumerate(messages, first_number):
        for part in message.parts:
            text = _text_of(part)
            if match := pattern.search(text):
                line = _cut(text, max(match.start() - AROUND_MATCH, 0), match.end() + AROUND_MATCH)
                excerpts.append(Excerpt(number=number, kind=_kind_of(part, message), text=line))
    return excerpts


def _kind_of(part: Part, message: Message) -> str:
    if isinstance(part, Text):
        return "prompt" if message.role == "user" else "reply"
    if isinstance(part, ToolCall):
        return "call"
    if isinstance(part, ToolResult):
        return "output"
    return "note" if is_note(part) else str(part.__struct_config__.tag)


def _text_of(part: Part) -> str:
    if isinstance(part, ToolCall):
        # Strings stay as they are, since JSON's escapes would hide a match that has a quote or a line break.
        values = [
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in part.input.values()
        ]
        return " ".join([part.name, *values])
    if isinstance(part, ToolResult):
        return part.output
    return "" if isinstance(part, Image) else part.text


def _cut(text: str, start: int, end: int) -> str:
    """Return a slice as one line, with an ellipsis at each end that was cut."""
    line = " ".join(text[start:end].split())
    if start > 0:
        line = f"…{line}"
    if end < len(text):
        line = f"{line}…"
    return line
