"""The base class that adds a copy to a tool's store, and removes it again."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from segue.conversation.marks import NO_IMAGE
from segue.conversation.model import Message, Part, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.tools.store import Ref

if TYPE_CHECKING:
    from segue.tools.tool import Tool

UUID_BYTES = 16
BASE_36_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class Draft(NamedTuple):
    """A copy that is ready to be written. It has at least one message, in the shape that `prepare` promises."""

    id: str
    title: str
    workspace: str
    messages: list[Message]

    def timed(self) -> Iterator[tuple[datetime, Message]]:
        """Yield each message with its time. `prepare` has given every message a time."""
        for message in self.messages:
            if message.at:
                yield message.at, message

    def calls(self) -> dict[str, ToolCall]:
        """Return every call, by its id."""
        return {part.id: part for part in self._parts() if isinstance(part, ToolCall)}

    def results(self) -> dict[str, ToolResult]:
        """Return every result, by the id of its call."""
        return {part.call_id: part for part in self._parts() if isinstance(part, ToolResult)}

    def _parts(self) -> Iterator[Part]:
        for message in self.messages:
            yield from message.parts


class Writer(ABC):
    """Stores a draft in a tool's own format.

    The caller does the rest: it holds the copy's lock, checks that the id is free, and deletes after a failure.
    """

    limits: ClassVar[Limits]
    """The tool's context window, and its names for common calls."""

    def __init__(self, tool: "Tool") -> None:
        self.tool = tool
        self.store = tool.store

    def stated_window(self) -> int | None:
        """Return the context window, in tokens, that the tool's own settings or records state. This never raises."""
        return None

    def check(self) -> None:  # noqa: B027
        """Raise a SegueError if no copy can be written now, whatever its content. This changes nothing."""

    def check_workspace(self, workspace: str) -> None:  # noqa: B027
        """Raise a SegueError if the tool would not list a copy in this workspace. This changes nothing."""

    def locate(self, copy_id: str) -> Ref | None:
        """Return the copy with this id, if the tool could still resume it."""
        return self.store.locate(copy_id)

    def copy_id(self, digest: bytes) -> str:
        """Make an id in the tool's own form from a SHA-256 digest. The same digest always gives the same id."""
        return str(uuid.UUID(bytes=digest[:UUID_BYTES], version=4))

    @abstractmethod
    def write(self, draft: Draft) -> list[str]:
        """Write the copy, and return warnings for the user.

        Only the owner may be able to read the copy, and a kill must leave all of it or nothing.
        """

    @abstractmethod
    def delete(self, ref: Ref) -> None:
        """Remove the conversation, and anything that the tool has since stored beside it."""


def result_parts(result: ToolResult) -> list[Part]:
    """Return a result's output and images as parts. An empty output is left out."""
    parts: list[Part] = [Text(result.output)] if result.output else []
    parts += result.images
    return parts


def plain_output(result: ToolResult) -> str:
    """Return a result's output with a note in place of its images, for a tool whose results hold only text."""
    if not result.images:
        return result.output
    if not result.output:
        return NO_IMAGE
    return f"{result.output}\n{NO_IMAGE}"


def base_36(number: int) -> str:
    """Write a number that is not negative in base 36, like JavaScript's `toString(36)`."""
    rest, digit = divmod(number, 36)
    leading = base_36(rest) if rest else ""
    return leading + BASE_36_DIGITS[digit]
