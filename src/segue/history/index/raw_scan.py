"""Look for a query's words in a conversation's raw files, which is some thirty times faster than indexing them.

A scan can only rule conversations out. The rest are candidates, and the index decides whether they match.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import pairwise

import stringzilla

from segue.core import jsonl
from segue.history.index.tokens import INVENTED_TOKENS, Term, fold
from segue.history.stores import Found

ASCII_BYTES = bytes(range(128))
TO_LOWER_CASE = bytes(range(256)).lower()
COLOUR_CODE_START = "\x1b"
ESCAPE_START = b"\\u"
ESCAPE_DIGITS = 4
SURROGATES = range(0xD800, 0xE000)
# A run of JSON's escapes, in which JSON within JSON doubles the backslashes. It starts with a literal, which is faster.
_ESCAPES = re.compile(r"\\\\{0,7}u[0-9a-fA-F]{4}(?:\\{1,8}u[0-9a-fA-F]{4})*")
# What may stand between two words of a phrase in raw text: anything but a letter or a digit, or else an escape.
_SEPARATOR = r"(?:[^a-z0-9]|(?<=\\)u[0-9a-f]{4}|(?<=\\)[bfnrt])"
# A reader may join a text to the next one, such as a call's arguments. So any word may follow the end of a text.
_END_OF_TEXT = r'"(?![a-z0-9])|\Z'
MAX_SEPARATORS = 60  # after this many, any word may follow, which keeps the work linear

Pair = tuple[str, str]
"""Two words that stand next to each other in a phrase."""


def scannable_words(terms: list[Term]) -> set[str]:
    """Return the words that a conversation's files must contain to match. With none, a scan cannot judge the query.

    Words outside ASCII are left out, since they have too many spellings. So are the tokens that folding invents.
    """
    return {token for term in terms for token in term.tokens if _is_scannable(token)}


def scannable_pairs(terms: list[Term]) -> set[Pair]:
    """Return the neighbouring words of each phrase. The words of `src/app.py` are everywhere, but its pairs are not."""
    return {pair for term in terms for pair in pairwise(term.tokens) if all(map(_is_scannable, pair))}


def _is_scannable(token: str) -> bool:
    may_be_invented = any(invented.startswith(token) for invented in INVENTED_TOKENS)
    return token.isascii() and not may_be_invented


def is_candidate(found: Found, words: set[str], thorough: bool, pairs: Collection[Pair] = ()) -> bool:
    """Say whether a conversation may have all the words and pairs.

    A conversation that cannot be scanned is a candidate.
    Letter case is always ignored. A `thorough` scan also finds a word that has an accent or a colour code in it.
    """
    try:
        return _may_have_words(found, words, thorough) and (not pairs or _may_have_pairs(found, pairs, thorough))
    except Exception:  # indexing meets the same fault, and reports it
        return True


def _may_have_words(found: Found, words: set[str], thorough: bool) -> bool:
    missing = set(words)
    for block in _blocks(found):
        lower_case = stringzilla.translate(block, TO_LOWER_CASE)
        missing = {word for word in missing if not stringzilla.contains(lower_case, word)}
        if missing and thorough:
            missing -= _disguised_words(block, missing)
        if not missing:
            return True
    return False


def _may_have_pairs(found: Found, pairs: Collection[Pair], thorough: bool) -> bool:
    """Look for pairs, which is slower than looking for words. A pair with a disguised word counts as found."""
    missing = set(pairs)
    for block in _blocks(found):
        lower_case = bytes(stringzilla.translate(block, TO_LOWER_CASE))
        missing = {pair for pair in missing if not _pattern_of(pair).search(lower_case)}
        if missing and thorough:
            disguised = _disguised_words(block, {word for pair in missing for word in pair})
            missing = {pair for pair in missing if disguised.isdisjoint(pair)}
        if not missing:
            return True
    return False


@lru_cache(maxsize=256)
def _pattern_of(pair: Pair) -> re.Pattern[bytes]:
    """Return the pattern that finds a pair in raw, lower-case text. Words have only letters and digits."""
    first, second = pair
    followed_by_second = f"{_SEPARATOR}{{0,{MAX_SEPARATORS}}}?(?:{second}|{_END_OF_TEXT})"
    followed_by_long_gap = f"{_SEPARATOR}{{{MAX_SEPARATORS}}}"
    return re.compile(f"{first}(?:{followed_by_second}|{followed_by_long_gap})".encode())


class _CannotScan(Exception):
    """The tool does not keep its text in plain files."""


def _blocks(found: Found) -> Iterator[bytes]:
    """Yield all of a conversation's raw text, in blocks of whole lines."""
    reader = found.tool.reader
    raw_text = reader.raw_text(found.ref)
    if raw_text is None:
        raise _CannotScan
    if raw_text.title:
        yield raw_text.title
    for path in raw_text.files:
        for block in jsonl.line_blocks(path):
            yield block
            for spilled in reader.spilled_files(found.ref, block):
                yield from jsonl.line_blocks(spilled)


def _disguised_words(block: bytes, words: set[str]) -> set[str]:
    """Return the words that appear in a block once it is folded. Only lines that could disguise a word are folded."""
    letters = frozenset("".join(words))
    line_starts: set[int] = set()
    for spelling in _unusual_spellings(block):
        if _may_disguise(spelling, letters):
            line_starts.update(_starts_of_lines_with(spelling, block))

    found: set[str] = set()
    for start in line_starts:
        line = block[start : _line_end(block, start)].decode(errors="replace")
        text = _ESCAPES.sub(lambda escapes: _unescaped(escapes[0]), line)
        folded = fold(text.replace("\\", " ")).lower()  # a backslash must not take the n or t that follows it
        found.update(word for word in words if word in folded)
    return found


def _unusual_spellings(block: bytes) -> set[bytes]:
    """Return the bytes of each character that is escaped, is outside ASCII, or starts a colour code."""
    spellings = {COLOUR_CODE_START.encode()}
    if not block.isascii():
        outside_ascii = block.translate(None, delete=ASCII_BYTES).decode(errors="ignore")
        spellings.update(map(str.encode, set(outside_ascii)))
    _, *after_escapes = stringzilla.split(block, ESCAPE_START)
    spellings.update(ESCAPE_START + bytes(rest[:ESCAPE_DIGITS]) for rest in after_escapes)
    return spellings


@lru_cache(maxsize=65536)
def _may_disguise(spelling: bytes, letters: frozenset[str]) -> bool:
    """Say whether a character could be inside a word of these letters: it folds to one of them, or to nothing."""
    if spelling.startswith(ESCAPE_START):
        digits = spelling.removeprefix(ESCAPE_START)
        if not re.fullmatch(rb"[0-9a-fA-F]{4}", digits):  # as in C:\\users
            return False
        character = chr(int(digits, 16))
    else:
        character = spelling.decode()
    is_half_a_character = ord(character) in SURROGATES
    if is_half_a_character or character == COLOUR_CODE_START:
        return True
    folded = fold(character).lower()
    return not folded or not letters.isdisjoint(folded)


@lru_cache(maxsize=4096)
def _unescaped(escapes: str) -> str:
    digits = escapes.replace("\\", "").replace("u", "")
    return bytes.fromhex(digits).decode("utf-16-be", errors="replace")


def _starts_of_lines_with(spelling: bytes, block: bytes) -> Iterator[int]:
    position = stringzilla.find(block, spelling)
    while position >= 0:
        yield block.rfind(b"\n", 0, position) + 1
        position = stringzilla.find(block, spelling, _line_end(block, position))


def _line_end(block: bytes, position: int) -> int:
    end = block.find(b"\n", position)
    return end if end >= 0 else len(block)
