"""Correct a query's misspelled words, without revealing a secret.

The index holds text unredacted, so the nearest word may be a password. A word is therefore offered only where it is
still there after redaction, as `show` would print it.
"""

import os
import re
from functools import cache
from itertools import islice

from segue.conversation.secrets import Redactor
from segue.history.index.catalog import Row
from segue.history.index.fulltext import FullText
from segue.history.index.ranking import Match, rank
from segue.history.index.spelling import nearest_words
from segue.history.index.tokens import Term, fold, parse

WORD_LENGTHS = range(4, 31)  # a shorter word is near to too many others
MAX_MISSPELLED = 3  # words in one query
MAX_CONVERSATIONS_CHECKED = 20  # for a place that shows a word openly
WORD = r"[^\W_]+"
PLACEHOLDER = r"<REDACTED:\w+>"


class Corrector:
    """Corrects one query against an open index."""

    def __init__(self, index: FullText) -> None:
        self._index = index
        self._redactor = Redactor(os.environ)
        self._replacements: dict[str, str] = {}
        self._matches = cache(self._find)
        self._shows = cache(self._shows_openly)

    def corrected(self, query: str) -> str | None:
        """Return the query with the nearest word in place of each word that has no match.

        Returns None if every word has a match, or if some word has nothing near. Prefixes, short words and words with
        digits are never corrected.
        """
        words = dict.fromkeys(word for term in parse(query) for word in _correctable_words(term))
        misspelled = [word for word in words if not self._matches(word)]
        if not 0 < len(misspelled) <= MAX_MISSPELLED:
            return None
        for word in misspelled:
            nearest = next(filter(self._is_shown_anywhere, nearest_words(self._index.shards, word)), None)
            if nearest is None:
                return None
            self._replacements[word] = nearest
        return re.sub(WORD, lambda typed: self._replacements.get(fold(typed[0]).lower(), typed[0]), query)

    def showing_the_corrections(self, rows: list[Row]) -> list[Row]:
        """Keep the conversations that show each new word openly. Any other hit would tell what is in a secret."""
        return [row for row in rows if all(self._shows(row.key, word) for word in self._replacements.values())]

    def _find(self, word: str) -> dict[bytes, Match]:
        return rank(self._index, [_term(word)])

    def _is_shown_anywhere(self, word: str) -> bool:
        return any(self._shows(key, word) for key in islice(self._matches(word), MAX_CONVERSATIONS_CHECKED))

    def _shows_openly(self, key: bytes, word: str) -> bool:
        """Say whether a conversation's best passage for a word still has the word after redaction."""
        match = self._matches(word).get(key)
        if match is None:
            return False
        texts = match.shard.passage(match.passage).texts
        redacted_texts = (self._redactor.text(text) for text in texts if _has(text, word))
        return any(_has(re.sub(PLACEHOLDER, " ", text), word) for text in redacted_texts)


def _correctable_words(term: Term) -> list[str]:
    whole_words = term.tokens[:-1] if term.is_prefix else term.tokens
    return [word for word in whole_words if word.isalpha() and len(word) in WORD_LENGTHS]


def _term(word: str) -> Term:
    return Term(tokens=(word,), is_prefix=False)


def _has(text: str, word: str) -> bool:
    return _term(word).find(fold(text).lower()) is not None
