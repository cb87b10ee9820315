"""Rewrite the paths in a conversation for another folder."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from segue.conversation.model import Image, Message, Part, ToolCall, ToolResult

_NOT_AFTER_A_NAME = r"(?<![\w.~-])"
_NOT_BEFORE_MORE_NAME = r"(?![\w-]|\.\w)"  # a full stop that ends a sentence may follow
_WINDOWS_SUBFOLDERS = r"(?:\\[\w.-]+)*"


def with_paths_moved(messages: Iterable[Message], old: str, new: str) -> Iterator[Message]:
    """Yield the messages with every path at or under the folder `old` moved to `new`.

    Only whole paths match: moving `/a` leaves `/a2` and `/b/a` alone.
    """
    old = old.rstrip("/\\")
    if old in ("", "~", new):  # a path under the root or the home folder need not belong to the project
        yield from messages
        return
    mover = _PathMover(old, new)
    for message in messages:
        yield replace(message, parts=[mover.move_in_part(part) for part in message.parts])


class _PathMover:
    """Replaces one folder with another in text."""

    def __init__(self, old: str, new: str) -> None:
        self._old = old
        self._new = new
        self._new_separator = "\\" if "\\" in new else "/"
        # The rest of a Windows path is matched too, because its separators may have to change.
        rest = _WINDOWS_SUBFOLDERS if "\\" in old else ""
        self._pattern = re.compile(f"{_NOT_AFTER_A_NAME}{re.escape(old)}{_NOT_BEFORE_MORE_NAME}(?P<rest>{rest})")

    def move_in_part(self, part: Part) -> Part:
        if isinstance(part, Image):
            return part
        if isinstance(part, ToolCall):
            return replace(part, input=self._move_in_value(part.input))
        if isinstance(part, ToolResult):
            return replace(part, output=self._move_in_value(part.output))
        return replace(part, text=self._move_in_value(part.text))

    def _move_in_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._move_in_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._move_in_value(item) for item in value]
        if isinstance(value, str) and self._old in value:
            return self._pattern.sub(self._new_path, value)
        return value

    def _new_path(self, match: re.Match[str]) -> str:
        return self._new + match["rest"].replace("\\", self._new_separator)
