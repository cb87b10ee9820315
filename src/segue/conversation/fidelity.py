"""An account of what a copy kept, shortened and dropped, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from segue.conversation import marks
from segue.conversation.model import Image, Message, Part, Summary, Text, ToolCall, ToolResult

Outcome = Literal["shortened", "dropped", "withheld"]


class Change(Struct, frozen=True):
    type: str
    outcome: Outcome
    count: int
    reason: str


class Fidelity(Struct, frozen=True):
    """Numbers of parts, by type. Each part of the source is in exactly one of the three counts.

    A part that private text was withheld from is counted by what became of the rest, and is also among the `changes`.
    """

    kept: dict[str, int] = {}
    shortened: dict[str, int] = {}
    dropped: dict[str, int] = {}
    changes: list[Change] = []


class Ledger:
    """Collects the account while the messages stream by."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        self._changes: Counter[tuple[str, Outcome, str]] = Counter()

    def count(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            for part in message.parts:
                for name in _types(part):
                    self._seen[name] += 1
            yield message

    def drop(self, part: Part, reason: str) -> None:
        for name in _types(part):
            self._changes[name, "dropped", reason] += 1

    def shorten(self, part: Part, reason: str) -> None:
        for name in _types(part)[:1]:
            self._changes[name, "shortened", reason] += 1

    def withhold(self, part: Part) -> None:
        for name in _types(part)[:1]:
            self._changes[name, "withheld", "private context was taken out"] += 1

    def compare(self, meant: list[Message], written: list[Message]) -> None:
        """Count as dropped whatever was meant to be in the copy and is not there when it is read back."""
        there = [part for message in written for part in message.parts]
        text = "\n".join(part.text for part in there if isinstance(part, Text | Summary))
        output = "\n".join(part.output for part in there if isinstance(part, ToolResult))
        images = Counter(image.data for part in there for image in _images(part))
        calls = sum(isinstance(part, ToolCall) for part in there)
        reason = "the target cannot hold it"
        for part in (part for message in meant for part in marks.unmark(message).parts):
            calls -= isinstance(part, ToolCall)
            if isinstance(part, Text | Summary) and part.text.strip() not in text:
                self.drop(part, reason)
            elif isinstance(part, ToolResult) and part.output.strip() not in output:
                self.drop(ToolResult(part.call_id, part.output), reason)
            elif isinstance(part, ToolCall) and calls < 0:
                self.drop(part, reason)
            for image in _images(part):
                images[image.data] -= 1
                if images[image.data] < 0:
                    self.drop(image, reason)

    def fidelity(self) -> Fidelity:
        totals: dict[Outcome, Counter[str]] = defaultdict(Counter)
        for (name, outcome, _), count in self._changes.items():
            totals[outcome][name] += count
        kept = self._seen - totals["shortened"] - totals["dropped"]
        changes = [Change(name, outcome, count, why) for (name, outcome, why), count in sorted(self._changes.items())]
        return Fidelity(dict(kept), dict(totals["shortened"]), dict(totals["dropped"]), changes)


def _images(part: Part) -> tuple[Image, ...]:
    return part.images if isinstance(part, ToolResult) else (part,) if isinstance(part, Image) else ()


def _types(part: Part) -> list[str]:
    """What a part counts as: itself and the images in it, or nothing if it is one of Segue's own stand-ins."""
    if isinstance(part, ToolResult):
        return ["tool_result"] * (part.output != marks.UNFINISHED) + ["image"] * len(part.images)
    if marks.is_note(part) or (isinstance(part, Text) and part.text == marks.NO_IMAGE):
        return []
    return [str(part.__struct_config__.tag)]
