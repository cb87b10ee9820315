"""Write text as PostgreSQL's `tsvector`, and a query's terms as its `tsquery`.

The words are the local index's own, so a query means the same in both indexes, in any script. PostgreSQL's parser is
not used: it keeps a path as one word, and it does not split Chinese or Japanese.

A `tsvector` silently drops the positions that are past its limits, and a phrase is then missed. So a long text becomes
several vectors, which overlap by the length of the longest phrase.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from segue.history.index.tokens import Term, fold

# PostgreSQL's limits are 16,383 positions, 256 positions of one word, 1 MB in all, and 2 KB for a word.
MAX_POSITION = 16_000
MAX_REPEATS = 255
MAX_CHARACTERS = 200_000  # a character takes at most 4 bytes
MAX_WORD = 200
MAX_PHRASE = 64  # words

WORD = re.compile(r"[0-9a-z\x80-\U0010ffff]+")
GAP = ""  # takes a position between two texts, so that no phrase runs from one text into the next


def vectors(texts: Iterable[str]) -> Iterator[str]:
    """Yield the `tsvector` literals that together hold every word and phrase of the texts."""
    vector = _Vector()
    recent: deque[str] = deque(maxlen=MAX_PHRASE - 1)
    for word in _words(texts):
        if not vector.has_room_for(word):
            yield vector.literal()
            vector = _Vector()
            for earlier in recent:
                vector.add(earlier)
        vector.add(word)
        recent.append(word)
    if vector.positions:
        yield vector.literal()


def queries(term: Term) -> list[str]:
    """Return the `tsquery` literals that a conversation must all match to have the term.

    There is one, unless a phrase is longer than the vectors' overlap. Such a phrase is matched in parts.
    """
    words = [_quoted(token[:MAX_WORD]) for token in term.tokens]
    if term.is_prefix:
        words[-1] += ":*"
    starts = range(0, len(words), MAX_PHRASE)
    return [" <-> ".join(words[start : start + MAX_PHRASE]) for start in starts]


class _Vector:
    """The positions of each word in one stretch of text."""

    def __init__(self) -> None:
        self.positions: dict[str, list[str]] = {}
        self._last_position = 0
        self._characters = 0

    def has_room_for(self, word: str) -> bool:
        if self._last_position >= MAX_POSITION or self._characters >= MAX_CHARACTERS:
            return False
        return len(self.positions.get(word, ())) < MAX_REPEATS

    def add(self, word: str) -> None:
        self._last_position += 1
        if word != GAP:
            self._characters += len(word)
            self.positions.setdefault(word, []).append(str(self._last_position))

    def literal(self) -> str:
        return " ".join(f"{_quoted(word)}:{','.join(places)}" for word, places in self.positions.items())


def _words(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for word in WORD.findall(fold(text).lower()):
            yield word[:MAX_WORD]
        yield GAP


def _quoted(word: str) -> str:
    """Quote a word. A word has no ASCII character but letters and digits, so there is nothing to escape."""
    return f"'{word}'"
