"""Mark text as private, and find it again in a transcript, however it was cut, numbered or escaped on the way.

Every line stands between two marks, so a line that is cut once still has one. The marks use no character that JSON or
HTML escapes, and their tag has check digits, so that an example of one is ordinary text.
Listing and searching load this module, so it keeps to the standard library and compiles nothing until it must.
"""

import os
import re
from collections.abc import Iterator, Sequence

from segue.core.errors import SegueError
from segue.core.fence import fenced
from segue.core.terminal import inert

KIND = "context"
WITHHELD = f"<REDACTED:{KIND}>"
WIDTH = 200  # characters between a line's marks
REACH = WIDTH * 16  # that line once escaped: JSON within JSON takes 14 characters for an emoji

_START = "[private1-"  # 1 is the format's version
_PRODUCT = r"[a-z0-9_-]{1,40}"
_MARK = re.escape(_START) + r"(?P<tag>[0-9a-f]{8})(?:(?P<end>-end)|-for:(?P<allowed>[a-z0-9_,-]*+))?\]"
_BETWEEN_LINES = r"(?:[\s\d→|:+>-]|\\++[nrt])*+"  # line breaks, escaped or not, and line numbers


def private(text: str, source: str, allowed: Sequence[str]) -> str:
    """`text` fenced as untrusted, and marked as for the `allowed` products alone. `source` is not kept private."""
    for product in allowed:
        if not re.fullmatch(_PRODUCT, product):
            raise SegueError("usage", f"{product!r} is not a product's name.", "Give one such as claude or codex.")
    tag = _checked(os.urandom(3).hex())
    readers = f"{_START}{tag}-for:{','.join(allowed)}]"  # at both ends, since either may be cut off
    lines = inert(text).replace(_START, "[private ").splitlines()  # so that the text can forge no mark
    marked = (
        f"{_START}{tag}] {piece} {_START}{tag}-end]" if piece else "" for line in lines for piece in _wrapped(line)
    )
    return fenced("\n".join([readers, *marked, readers]), source)


class Withholder:
    """Removes private text, except what `product` may receive, and counts the places in `count`.

    Use one for a whole conversation: a fragment is kept only if its block has already named its readers.
    """

    def __init__(self, product: str | None = None) -> None:
        self.count = 0
        self._product = product
        self._may_keep: dict[str, bool] = {}

    def text(self, text: str) -> str:
        if _START not in text:
            return text
        marks = [mark for mark in re.finditer(_MARK, text) if mark["tag"] == _checked(mark["tag"][:6])]
        for mark in marks:
            if mark["allowed"] is not None:
                self._may_keep.setdefault(mark["tag"], self._product in filter(None, mark["allowed"].split(",")))
        pieces: list[str] = []
        done = 0
        for start, end in sorted(_spans(text, [mark for mark in marks if not self._may_keep.get(mark["tag"])])):
            if not pieces or (start > done and not re.fullmatch(_BETWEEN_LINES, text[done:start])):
                pieces += [text[done:start], WITHHELD]
                self.count += 1
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def value(self, name: str, text: str) -> str:
        return self.text(text)

    def arguments(self, arguments: list[str]) -> list[str]:
        return [self.text(argument) for argument in arguments]


def withheld(text: str) -> str:
    """`text` with nothing private in it."""
    return Withholder().text(text) if _START in text else text


def _spans(text: str, marks: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """Each mark, with what it faces: up to its block's next mark if that is near, or else to the edge of the line."""
    for before, mark, after in zip([None, *marks], marks, [*marks[1:], None], strict=False):
        start, end = mark.span()
        if mark["end"]:
            if before and before["tag"] == mark["tag"] and start - before.end() <= REACH:
                start = before.end()
            else:
                limit = max(start - REACH, 0)
                start = text.rfind("\n", limit, start) + 1 or limit
        elif mark["allowed"] is None:
            if after and after["tag"] == mark["tag"] and after.start() - end <= REACH:
                end = after.start()
            else:
                line_end = text.find("\n", end, end + REACH)
                end = line_end if line_end >= 0 else min(end + REACH, len(text))
        yield start, end


def _wrapped(line: str) -> Iterator[str]:
    """In pieces of at most WIDTH, cut between words where it can be."""
    start = 0
    while len(line) - start > WIDTH:
        space = line.rfind(" ", start + 1, start + WIDTH + 1)
        yield line[start : space if space >= 0 else start + WIDTH]
        start = space + 1 if space >= 0 else start + WIDTH
    yield line[start:]


def _checked(digits: str) -> str:
    return f"{digits}{int(digits, 16) % 251 + 1:02x}"
