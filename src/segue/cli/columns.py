"""Fit text to the terminal's width. Output that goes to a pipe or a file is never cut or wrapped."""

import os
import sys
from collections.abc import Iterator

DEFAULT_WIDTH = 80
MIN_WRAP_WIDTH = 20


def width_of(text: str) -> int:
    """Return how many columns a line takes. A Chinese character or an emoji takes two."""
    if text.isascii():
        return len(text)
    import unicodedata  # rich can measure too, but importing it would add a tenth to a list's time

    wide = sum(unicodedata.east_asian_width(character) in ("W", "F") for character in text)
    accents = sum(unicodedata.category(character) == "Mn" for character in text)
    return len(text) + wide - accents


def fits(line: str) -> bool:
    """Say whether a line can be printed as it is."""
    return not sys.stdout.isatty() or width_of(line) <= _terminal_width()


def fitted(line: str) -> str:
    """Cut a line to the terminal's width."""
    if fits(line):
        return line
    room = _terminal_width() - 1
    line = line[:room]
    while width_of(line) > room:
        line = line[:-1]
    return line + "…"


def wrapped(line: str, margin: str = "") -> Iterator[str]:
    """Break a line between words, to fit the terminal. The later lines begin with `margin`.

    A word that is longer than a line, such as an address, stays whole, so that it can be copied.
    """
    if fits(line):
        yield line
        return
    import re

    width = max(_terminal_width(), MIN_WRAP_WIDTH)
    current = ""
    for word in re.findall(r"\s*\S+", line.rstrip()):
        if current and width_of(current + word) > width:
            yield current
            current = margin + word.lstrip()
        else:
            current += word
    yield current


def _terminal_width() -> int:
    return os.get_terminal_size().columns or DEFAULT_WIDTH
