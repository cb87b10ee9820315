"""Find the words in the index that are nearest to a misspelled word.

The index has secrets among its words. `history/correcting.py` decides which of the words may be shown.
"""

import json
import string
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches

from segue.history.index.shard import FIELDS, Shard

MAX_CANDIDATES = 10  # of each of the two kinds
MIN_LENGTH_FOR_TWO_SLIPS = 7
SHARED_START = 3  # letters
MIN_SIMILARITY = 0.8
LAST_CHARACTER = "\U0010ffff"


def nearest_words(shards: list[Shard], word: str) -> Iterator[str]:
    """Yield the index's words that are nearest to `word`, best first.

    First come the words that are one slip away, the most common first. For a long word, similar words with the same
    start follow. Those are not taken from tool output, which has too many words to compare.
    """
    for shard in shards:
        _open_vocabularies(shard)
    spellings = json.dumps(sorted(_one_slip_from(word)))
    counts = _counts(shards, FIELDS, "term IN (SELECT value FROM json_each(?))", (spellings,))
    yield from sorted(counts, key=lambda term: (-counts[term], term))[:MAX_CANDIDATES]

    if len(word) >= MIN_LENGTH_FOR_TWO_SLIPS:
        start = word[:SHARED_START]
        alike = _counts(shards, ("title", "conversation"), "term BETWEEN ? AND ?", (start, start + LAST_CHARACTER))
        others = [term for term in alike if term.isalpha() and term not in counts]
        yield from get_close_matches(word, others, MAX_CANDIDATES, MIN_SIMILARITY)


def _one_slip_from(word: str) -> set[str]:
    """Return every spelling with one letter dropped, added or changed, or with two neighbours swapped."""
    letters = set(string.ascii_lowercase + word)
    spellings = set()
    for position in range(len(word) + 1):
        before = word[:position]
        rest = word[position:]
        spellings.add(before + rest[1:])
        spellings.add(before + rest[1:2] + rest[:1] + rest[2:])
        for letter in letters:
            spellings.add(before + letter + rest)
            spellings.add(before + letter + rest[1:])
    return spellings - {word}


def _open_vocabularies(shard: Shard) -> None:
    """Make each field's words readable as a table. The tables are views in memory, so nothing is written."""
    shard.database.execute("PRAGMA temp_store = MEMORY")
    for field in FIELDS:
        table = f"temp.{field}_words"
        shard.database.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5vocab(main, {field}, row)")


def _counts(shards: list[Shard], fields: tuple[str, ...], condition: str, values: tuple[str, ...]) -> Counter[str]:
    """Return the words that meet an SQL condition, each with the number of passages that have the word."""
    counts: Counter[str] = Counter()
    for shard in shards:
        for field in fields:
            rows = shard.database.execute(f"SELECT term, doc FROM temp.{field}_words WHERE {condition}", values)
            counts.update(dict(rows))
    return counts
