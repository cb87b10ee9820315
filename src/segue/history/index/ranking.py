"""Score conversations for a query: BM25 in each of three fields, weighted and summed."""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from segue.history.index.fulltext import FullText
from segue.history.index.shard import Shard
from segue.history.index.tokens import Term

WEIGHTS = {"title": 3.0, "conversation": 1.0, "output": 0.1}
CEILING = 2.2  # BM25's k1 + 1: the most that repeating a term can earn
# BM25+: what a term earns however long the text is. It keeps one mention above any log, which earns 0.1 * 2.45 at most.
FLOOR = 0.25

_LiveKeys = dict[Shard, Container[bytes]]  # in each shard, the conversations that count
_Scored = tuple[float, int, Shard]  # a score and a passage. A plain tuple, since one query makes thousands


class Match(NamedTuple):
    """A conversation's score, and the id of the best passage to show.

    The passage is the title only if no other field has any of the terms.
    """

    score: float
    passage: int
    shard: Shard


def rank(index: FullText, terms: list[Term]) -> dict[bytes, Match]:
    """Score the conversations that have every term, in any of their fields. The result is by the catalog's keys."""
    keys = {shard: index.live_keys(shard) for shard in index.shards}
    total = len(index.catalog.found)
    scores: dict[bytes, float] = {}
    to_show: dict[bytes, _Scored] = {}

    for number, term in enumerate(terms):
        earned, best_passages = _score_term(term, keys)
        rarity = _rarity(len(earned), total)
        if number > 0:  # a conversation must have all the earlier terms too
            earned = {key: value for key, value in earned.items() if key in scores}
        scores = {key: scores.get(key, 0) + rarity * value for key, value in earned.items()}
        if not scores:
            break
        for key in scores:
            value, passage, shard = best_passages[key]
            candidate = (rarity * value, passage, shard)
            if key not in to_show or candidate[:2] > to_show[key][:2]:
                to_show[key] = candidate

    matches = {}
    for key, score in scores.items():
        _, passage, shard = to_show[key]
        matches[key] = Match(score, passage, shard)
    return matches


def shown_score(score: float) -> float:
    """Round a score to the two significant digits that a hit shows."""
    return float(f"{score:.2g}")


def keys_with_any(index: FullText, terms: Sequence[Term]) -> set[bytes]:
    """Return the keys of the conversations that have any of the terms, in any field."""
    return {key for term in terms for key in rank(index, [term])}


def _score_term(term: Term, keys: _LiveKeys) -> tuple[dict[bytes, float], dict[bytes, _Scored]]:
    """Return what each conversation earns for one term over all fields, and its best passage to show."""
    earned: dict[bytes, float] = {}
    best_passages: dict[bytes, _Scored] = {}
    for field, weight in WEIGHTS.items():
        for key, (share, passage, shard) in _best_in_field(field, term, keys).items():
            value = weight * (FLOOR + CEILING * share)
            earned[key] = earned.get(key, 0) + value
            if key not in best_passages or value > best_passages[key][0]:
                worth_showing = 0 if field == "title" else value  # the title is shown anyway
                best_passages[key] = (worth_showing, passage, shard)
    return earned, best_passages


def _best_in_field(field: str, term: Term, keys: _LiveKeys) -> dict[bytes, _Scored]:
    """Return each conversation's best passage in one field, which is what a long conversation is scored by."""
    best: dict[bytes, _Scored] = {}
    for shard, live_keys in keys.items():
        for key, passage, share in shard.matches(field, term):
            if key not in live_keys:
                continue
            if key not in best or share > best[key][0]:
                best[key] = (share, passage, shard)
    return best


def _rarity(matching: int, total: int) -> float:
    """Return BM25's inverse document frequency for a term that is in `matching` of `total` conversations."""
    return math.log(1 + (total - matching + 0.5) / (matching + 0.5))
