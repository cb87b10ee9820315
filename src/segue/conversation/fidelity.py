"""Report what a copy kept, shortened and dropped, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct

from segue.conversation import marks
from segue.conversation.model import Message, Part, Summary, Text, ToolCall, ToolResult, images_in

Outcome = Literal["shortened", "dropped", "withheld"]
LOST_BY_TARGET = "the target cannot hold it"


class Change(Struct, frozen=True):
    """How many parts of one type were changed in one way, and why."""

    type: str
    outcome: Outcome
    count: int
    reason: str


class Fidelity(Struct, frozen=True):
    """Counts of parts, by type. Each part of the source is in exactly one of the three counts.

    A part that private text was withheld from is counted by what became of the rest, and is also among the `changes`.
    """

    kept: dict[str, int] = {}
    shortened: dict[str, int] = {}
    dropped: dict[str, int] = {}
    changes: list[Change] = []


class Ledger:
    """Collects the counts for a `Fidelity` while the messages stream by."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        self._changes: Counter[tuple[str, Outcome, str]] = Counter()  # by type, outcome and reason

    def count(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Yield the source's messages unchanged, counting their parts."""
        for message in messages:
            for part in message.parts:
                for part_type in _counted_types(part):
                    self._seen[part_type] += 1
            yield message

    def drop(self, part: Part, reason: str) -> None:
        """Record that a part was left out, along with any images in it."""
        for part_type in _counted_types(part):
            self._changes[part_type, "dropped", reason] += 1

    def shorten(self, part: Part, reason: str) -> None:
        """Record that a part was shortened."""
        self._record_once(part, "shortened", reason)

    def withhold(self, part: Part) -> None:
        """Record that private text was removed from a part."""
        self._record_once(part, "withheld", "private context was taken out")

    def compare(self, meant: list[Message], written: list[Message]) -> None:
        """Record as dropped whatever was `meant` to be in the copy, but is missing when the copy is read back."""
        written_parts = [part for message in written for part in message.parts]
        texts = _Texts(part.text for part in written_parts if isinstance(part, Text | Summary))
        outputs = _Texts(part.output for part in written_parts if isinstance(part, ToolResult))
        images_left = Counter(image.data for part in written_parts for image in images_in(part))
        calls_left = sum(isinstance(part, ToolCall) for part in written_parts)

        meant_parts = [part for message in meant for part in marks.unmark(message).parts]
        for part in meant_parts:
            if isinstance(part, Text | Summary) and part.text not in texts:
                self.drop(part, LOST_BY_TARGET)
            elif isinstance(part, ToolResult) and part.output not in outputs:
                without_images = ToolResult(call_id=part.call_id, output=part.output)  # images are checked below
                self.drop(without_images, LOST_BY_TARGET)
            elif isinstance(part, ToolCall):
                calls_left -= 1
                if calls_left < 0:
                    self.drop(part, LOST_BY_TARGET)
            for image in images_in(part):
                images_left[image.data] -= 1
                if images_left[image.data] < 0:
                    self.drop(image, LOST_BY_TARGET)

    def fidelity(self) -> Fidelity:
        """Add up what has been recorded so far."""
        totals: dict[Outcome, Counter[str]] = defaultdict(Counter)
        for (part_type, outcome, _reason), count in self._changes.items():
            totals[outcome][part_type] += count
        changes = [
            Change(type=part_type, outcome=outcome, count=count, reason=reason)
            for (part_type, outcome, reason), count in sorted(self._changes.items())
        ]
        shortened = totals["shortened"]
        dropped = totals["dropped"]
        kept = self._seen - shortened - dropped
        return Fidelity(kept=dict(kept), shortened=dict(shortened), dropped=dict(dropped), changes=changes)

    def _record_once(self, part: Part, outcome: Outcome, reason: str) -> None:
        """Record a change to the part itself, which leaves the images in it as they are."""
        types = _counted_types(part)
        if types:
            self._changes[types[0], outcome, reason] += 1


class _Texts:
    """The texts of a copy that was read back. A tool may have trimmed them, or joined several."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = dict.fromkeys(texts)  # an ordered set

    def __contains__(self, text: str) -> bool:
        return text in self._texts or text.strip() in self._joined

    @cached_property
    def _joined(self) -> str:
        return "\n".join(self._texts)


def _counted_types(part: Part) -> list[str]:
    """List what a part counts as: its own type, then each image in it. Segue's own placeholders do not count."""
    if isinstance(part, ToolResult):
        images = ["image" for _ in part.images]
        if part.output == marks.UNFINISHED:
            return images
        return ["tool_result", *images]
    if marks.is_document(part):
        return ["document"]
    is_image_placeholder = isinstance(part, Text) and part.text == marks.NO_IMAGE
    if is_image_placeholder or marks.is_note(part):
        return []
    return [str(part.__struct_config__.tag)]
