"""Find the matches again in a passage's own text, to show them."""

from collections.abc import Iterator

from segue.conversation.secrets import Redactor
from segue.core.terminal import one_line
from segue.history.index.shard import Passage
from segue.history.index.tokens import Term, fold

LENGTH = 160  # characters in a snippet
BEFORE = 50  # how many of those come before the match
MARGIN = 600  # characters taken on each side of the match, before white space is squeezed
STRIDE = 1000  # characters folded at a time when mapping a position back


def best_text(passage: Passage, terms: list[Term]) -> tuple[int, str]:
    """Return the message number and the text that has the most terms. The earliest text wins a tie."""
    best = (passage.numbers[0], passage.texts[0])
    most_terms = 0
    for number, text in zip(passage.numbers, passage.texts, strict=False):
        folded = fold(text).lower()
        count = sum(term.find(folded) is not None for term in terms)
        if count > most_terms:
            best = (number, text)
            most_terms = count
            if count == len(terms):
                break
    return best


def snippet(text: str, terms: list[Term], redactor: Redactor) -> str:
    """Return one redacted line around the first match, with an ellipsis where text was cut.

    The whole text is redacted, as `show` does, because what reveals a secret may be any distance from the match.
    """
    text = redactor.text(text)
    position = _focus(text, terms)
    start = max(position - MARGIN, 0)
    end = position + MARGIN
    if start > 0:
        start = _next_word(text, start, limit=position)
    line = one_line(text[start:end])

    left = _snippet_start(line, _focus(line, terms))
    right = left + LENGTH
    opening = "…" if left > 0 or start > 0 else ""
    closing = "…" if right < len(line) or end < len(text) else ""
    return opening + line[left:right] + closing


def spans(text: str, terms: list[Term]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of every match in `text`."""
    line_start = 0
    for line in text.split("\n"):
        folded = fold(line).lower()
        for term in terms:
            folded_end = 0
            while found := term.find(folded, folded_end):
                folded_start, folded_end = found
                start = _unfolded_position(line, folded, folded_start)
                end = _unfolded_length(line, folded, folded_end)
                yield line_start + start, line_start + end
        line_start += len(line) + 1


def first_match(text: str, terms: list[Term]) -> int:
    """Return where the first match in `text` starts, or 0 if nothing matches."""
    folded = fold(text).lower()
    matches = [term.find(folded) for term in terms]
    earliest = min((start for start, _ in filter(None, matches)), default=0)
    return max(_unfolded_position(text, folded, earliest), 0)


def _focus(redacted: str, terms: list[Term]) -> int:
    """Return the position of the first match in redacted text.

    If the match was part of a secret, it is gone, and the first placeholder is used instead.
    """
    position = first_match(redacted, terms)
    if position > 0 or any(spans(redacted[:MARGIN], terms)):
        return position
    return max(redacted.find("<REDACTED:"), 0)


def _snippet_start(line: str, focus: int) -> int:
    """Start a little before the focus, at the beginning of a word if possible."""
    earliest = focus - BEFORE
    if earliest <= 0:
        return 0
    space = line.find(" ", earliest, focus)
    return space + 1 if space >= 0 else earliest


def _unfolded_position(text: str, folded: str, position: int) -> int:
    """Return the position in `text` of the character that gave `folded[position]`."""
    return _unfolded_length(text, folded, position + 1) - 1


def _unfolded_length(text: str, folded: str, length: int) -> int:
    """Return how many characters of `text` it takes to make `length` characters of `folded`."""
    if len(text) == len(folded):
        return length
    from bisect import bisect_left

    # Skip whole strides, and then search within the stride that has the answer.
    start = 0
    while start + STRIDE < len(text):
        folded_stride = len(fold(text[start : start + STRIDE]))
        if folded_stride >= length:
            break
        start += STRIDE
        length -= folded_stride
    piece = text[start : start + STRIDE]
    return start + bisect_left(range(len(piece)), length, key=lambda size: len(fold(piece[:size])))


def _next_word(text: str, position: int, limit: int) -> int:
    """Move from `position` to the next white space, or stay there if there is none before `limit`."""
    spaces = (index for index in range(position, limit) if text[index].isspace())
    return next(spaces, position)
