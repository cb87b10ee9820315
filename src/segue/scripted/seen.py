"""What a model was sent, in one shape for every protocol."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Kind = Literal["user_text", "assistant_text", "reasoning", "call", "result", "image"]


class Item(NamedTuple):
    """`text` is a call's name and input, or an image's base64. System and developer messages make no item."""

    kind: Kind
    text: str


def first_missing(seen: list[Item], expected: Iterable[tuple[str, str]]) -> tuple[str, str] | None:
    """Return the first expected (kind, words) that is not in `seen` after the previous one, if any."""
    index = offset = 0
    for kind, words in expected:
        while index < len(seen) and (seen[index].kind != kind or words not in seen[index].text[offset:]):
            index, offset = index + 1, 0
        if index == len(seen):
            return kind, words
        # Agents may join neighbouring messages, so the next words can be further on in the same item.
        offset = seen[index].text.index(words, offset) + len(words)
        if not words:
            index, offset = index + 1, 0
    return None
