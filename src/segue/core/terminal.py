"""Make text safe to print."""

import sys

_ASCII_CONTROLS = range(0x20)
_HIGH_CONTROLS = range(0x7F, 0xA0)
_DIRECTION_CONTROLS = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]  # these can make text read in another order

_REMOVED = dict.fromkeys([*_ASCII_CONTROLS, *_HIGH_CONTROLS, *_DIRECTION_CONTROLS])
_INERT = _REMOVED | {0x09: "\t", 0x0A: "\n", 0x1B: "␛"}
_COLOUR_CODE = r"\x1b\[[0-9;]*[mK]"


def inert(text: str) -> str:
    """Remove everything that a terminal would act on. Colour codes go, and any other escape is made visible."""
    if text.isprintable():  # much faster than translating
        return text
    if "\x1b" in text:
        import re

        text = re.sub(_COLOUR_CODE, "", text)
    return text.translate(_INERT)


def one_line(text: str) -> str:
    """Make text inert, and fold all its white space into single spaces."""
    return " ".join(inert(text).split())


def wait_for_enter() -> None:
    """Let the person read what is on the screen, before a full-screen program covers it."""
    print("Press Enter to continue, or Ctrl+C to stop. ", end="", file=sys.stderr, flush=True)
    sys.stdin.readline()
