"""Fold text and queries alike, so that SQLite's plain `ascii` tokenizer finds the words in any script.

To fold is to remove the differences that a search should ignore, such as accents. Tokens that folding invents start
with a zero, as in `0plusplus`, so that no real word equals them.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

# Scripts that put no spaces between words. Each character is a token, and a word is searched as a phrase.
UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai and Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x2E80, 0xA4CF),  # Chinese and Japanese
    (0xAC00, 0xD7AF),  # Korean
    (0x20000, 0x3FFFF),  # rarer Chinese characters
)
# Letters that Unicode does not split into a base letter and an accent.
WITHOUT_MARKS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
INVENTED_TOKENS = ("0plusplus", "0sharp")
LETTER_CATEGORIES = "LNM"  # Unicode's letters, numbers and marks

_COLOUR_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"
_NON_ASCII_RUN = r"[^\x00-\x7f]+"
# These two match a literal first and then look behind it, which is much faster than starting with a class.
_WINDOWS_DRIVE = r":\\(?<=\b[A-Z]:\\)"  # C:\
_SHARP_SIGN = r"#(?<=\b[CFcf]#)"  # the # of C# or F#


class Term(NamedTuple):
    """Tokens that must appear in a row. With `is_prefix`, the last token may be the start of a longer word."""

    tokens: tuple[str, ...]
    is_prefix: bool

    def expression(self) -> str:
        """Return the term as an FTS5 query. Tokens hold only letters and digits, so the syntax is always valid."""
        phrase = " ".join(self.tokens)
        return f'"{phrase}"*' if self.is_prefix else f'"{phrase}"'

    def find(self, folded: str, start: int = 0) -> tuple[int, int] | None:
        """Return the start and end of the term's first match in folded, lower-case text."""
        while (position := folded.find(self.tokens[0], start)) >= 0:
            starts_word = position == 0 or not _is_letter(folded[position - 1])
            end = self._match_end(folded, position) if starts_word else None
            if end:
                return position, end
            start = position + 1
        return None

    def _match_end(self, folded: str, position: int) -> int | None:
        """Return where the term ends, if all its tokens follow from `position`."""
        last = len(self.tokens) - 1
        for number, token in enumerate(self.tokens):
            while number > 0 and position < len(folded) and not _is_letter(folded[position]):
                position += 1  # over the spaces and punctuation between two tokens
            if not folded.startswith(token, position):
                return None
            position += len(token)
            may_continue = self.is_prefix and number == last
            if not may_continue and _is_letter(folded[position : position + 1]):
                return None
        while _is_letter(folded[position : position + 1]):  # the rest of a word that a prefix began
            position += 1
        return position


def parse(query: str) -> list[Term]:
    """Split a query into words, "phrases" and prefix* terms. A word with punctuation, such as a path, is a phrase."""
    terms = []
    for text in _words_and_phrases(query):
        characters = [char if _is_letter(char) else " " for char in fold(text).lower()]
        tokens = "".join(characters).split()
        if tokens:
            terms.append(Term(tokens=tuple(tokens), is_prefix=text.endswith("*")))
    return list(dict.fromkeys(terms))


def fold(text: str) -> str:
    """Remove accents and colour codes, and make `C++` and `C#` words of their own. Line breaks are kept.

    Every text is folded, so each step first checks cheaply whether it has anything to do.
    """
    if "\x1b" in text:
        text = re.sub(_COLOUR_CODE, "", text)
    # In escaped text, \n and \t separate words. In a Windows path they do not.
    if "\\" in text and '"' in text and not re.search(_WINDOWS_DRIVE, text):
        text = text.replace("\\n", "  ").replace("\\t", "  ")
    if "+" in text and "++" in text:
        text = text.replace("++", " 0plusplus ")
    if "#" in text:
        text = _sharp_sign().sub(" 0sharp ", text)
    if not text.isascii():
        text = re.sub(_NON_ASCII_RUN, lambda run: _fold_run(run[0]), text)
    return text


def _words_and_phrases(query: str) -> list[str]:
    """Split a query at spaces, except inside a pair of quotes. An unpaired quote is ignored."""
    pieces = query.replace("“", '"').replace("”", '"').split('"')
    texts = []
    for number, piece in enumerate(pieces):
        is_quoted = number % 2 == 1 and number + 1 < len(pieces)
        if not is_quoted:
            texts += piece.split()
        elif pieces[number + 1].startswith("*"):  # as in "quick bro"*
            texts.append(piece + "*")
        else:
            texts.append(piece)
    return texts


@cache
def _sharp_sign() -> re.Pattern[str]:
    return re.compile(_SHARP_SIGN)


@lru_cache(maxsize=4096)
def _fold_run(run: str) -> str:
    """Fold a run of characters that are outside ASCII."""
    import unicodedata

    decomposed = unicodedata.normalize("NFKD", run)
    lower_case = unicodedata.normalize("NFKD", decomposed.casefold().lower())  # Cherokee folds to upper case
    unaccented = "".join(char for char in lower_case if not _is_accent_or_variant(char))
    letters = unicodedata.normalize("NFC", unaccented).translate(WITHOUT_MARKS)

    folded = []
    for char in letters:
        if unicodedata.category(char)[0] not in LETTER_CATEGORIES:
            folded.append(" ")
        elif any(first <= ord(char) <= last for first, last in UNSPACED):
            folded.append(f" {char} ")
        else:
            folded.append(char)
    return "".join(folded)


def _is_accent_or_variant(char: str) -> bool:
    """Say whether a character is a combining accent or a variation selector."""
    return "\u0300" <= char <= "\u036f" or "\ufe00" <= char <= "\ufe0f"


def _is_letter(char: str) -> bool:
    """Say whether SQLite's `ascii` tokenizer takes a character as part of a word."""
    return char.isalnum() or char > "\x7f"
