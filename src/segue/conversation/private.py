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
_RANDOM_DIGITS = 6  # a tag is six random hex digits and two check digits
_CHECK_MODULUS = 251  # the largest prime that fits in two hex digits
_PRODUCT = r"[a-z0-9_-]{1,40}"
# There are three marks: [private1-TAG] opens a line, [private1-TAG-end] closes it, and
# [private1-TAG-for:claude,codex] names the products that may read the block.
_MARK = re.escape(_START) + r"(?P<tag>[0-9a-f]{8})(?:(?P<end>-end)|-for:(?P<allowed>[a-z0-9_,-]*+))?\]"
_BETWEEN_LINES = r"(?:[\s\d→|:+>-]|\\++[nrt])*+"  # line breaks, escaped or not, and line numbers

_Mark = re.Match[str]


def private(text: str, source: str, allowed: Sequence[str]) -> str:
    """Mark `text` as readable by the `allowed` products only, and fence it as untrusted.

    `source` says where the text came from, and is not kept private.
    """
    for product in allowed:
        if not re.fullmatch(_PRODUCT, product):
            raise SegueError("usage", f"{product!r} is not a product's name.", "Use a name such as claude or codex.")

    tag = _with_check_digits(os.urandom(_RANDOM_DIGITS // 2).hex())
    harmless = inert(text).replace(_START, "[private ")  # so that the text cannot forge a mark
    lines = []
    for line in harmless.splitlines():
        for piece in _wrapped(line):
            lines.append(f"{_START}{tag}] {piece} {_START}{tag}-end]" if piece else "")

    readers = f"{_START}{tag}-for:{','.join(allowed)}]"
    block = [readers, *lines, readers]  # the readers are named at both ends, since either end may be cut off
    return fenced("\n".join(block), source)


class Withholder:
    """Removes private text, except what `product` may receive. `count` is the number of places removed.

    Use one instance for a whole conversation: a fragment is kept only if its block has already named its readers.
    The methods match those of `Redactor`, so that `redact_message` can take either.
    """

    def __init__(self, product: str | None = None) -> None:
        self.count = 0
        self._product = product
        self._may_keep: dict[str, bool] = {}  # by tag

    def text(self, text: str) -> str:
        """Replace each run of private lines with one placeholder."""
        if _START not in text:
            return text
        pieces: list[str] = []
        position = 0
        for start, end in sorted(_private_spans(text, self._forbidden_marks(text))):
            gap = text[position:start]
            continues_run = pieces and re.fullmatch(_BETWEEN_LINES, gap)
            if not continues_run:
                pieces += [gap, WITHHELD]
                self.count += 1
            position = max(position, end)
        pieces.append(text[position:])
        return "".join(pieces)

    def value(self, name: str, text: str) -> str:
        """Remove private text from a named value. The name makes no difference."""
        return self.text(text)

    def arguments(self, arguments: list[str]) -> list[str]:
        """Remove private text from each argument of a command."""
        return [self.text(argument) for argument in arguments]

    def _forbidden_marks(self, text: str) -> list[_Mark]:
        """Find the marks of blocks that the product may not read, and remember the readers that any mark names."""
        marks = [mark for mark in re.finditer(_MARK, text) if _is_genuine(mark["tag"])]
        for mark in marks:
            if mark["allowed"] is not None:
                readers = [name for name in mark["allowed"].split(",") if name]
                self._may_keep.setdefault(mark["tag"], self._product in readers)
        return [mark for mark in marks if not self._may_keep.get(mark["tag"])]


def withheld(text: str) -> str:
    """Remove all private text, whoever may read it."""
    return Withholder().text(text) if _START in text else text


def _private_spans(text: str, marks: list[_Mark]) -> Iterator[tuple[int, int]]:
    """Yield the span of each mark, extended over the private text that the mark opens or closes."""
    previous_marks = [None, *marks]
    next_marks = [*marks[1:], None]
    for previous, mark, following in zip(previous_marks, marks, next_marks, strict=False):
        if mark["end"]:
            yield _start_of_private_text(text, mark, previous), mark.end()
        elif mark["allowed"] is None:
            yield mark.start(), _end_of_private_text(text, mark, following)
        else:
            yield mark.span()


def _start_of_private_text(text: str, closing: _Mark, previous: _Mark | None) -> int:
    """Look back from a closing mark to its block's previous mark if that is near, or else to the line's start."""
    end = closing.start()
    if previous and previous["tag"] == closing["tag"] and end - previous.end() <= REACH:
        return previous.end()
    limit = max(end - REACH, 0)
    line_break = text.rfind("\n", limit, end)
    return line_break + 1 if line_break >= 0 else limit


def _end_of_private_text(text: str, opening: _Mark, following: _Mark | None) -> int:
    """Look ahead from an opening mark to its block's next mark if that is near, or else to the line's end."""
    start = opening.end()
    if following and following["tag"] == opening["tag"] and following.start() - start <= REACH:
        return following.start()
    limit = min(start + REACH, len(text))
    line_break = text.find("\n", start, limit)
    return line_break if line_break >= 0 else limit


def _wrapped(line: str) -> Iterator[str]:
    """Cut a line into pieces of at most WIDTH characters, between words where possible."""
    start = 0
    while len(line) - start > WIDTH:
        space = line.rfind(" ", start + 1, start + WIDTH + 1)
        if space >= 0:
            yield line[start:space]
            start = space + 1
        else:
            yield line[start : start + WIDTH]
            start += WIDTH
    yield line[start:]


def _is_genuine(tag: str) -> bool:
    return tag == _with_check_digits(tag[:_RANDOM_DIGITS])


def _with_check_digits(digits: str) -> str:
    check = int(digits, 16) % _CHECK_MODULUS + 1
    return f"{digits}{check:02x}"
