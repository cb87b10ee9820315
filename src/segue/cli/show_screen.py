"""Lay out a conversation for a person at a terminal. A pipe or a file gets the plain rendering instead."""

from collections.abc import Iterable, Iterator
from itertools import islice

from segue.cli.columns import fitted, wrapped
from segue.conversation.model import Message
from segue.conversation.render import message_lines
from segue.core.terminal import one_line

MESSAGES_AROUND = 2  # on each side of the message that --at names
NEIGHBOUR_LINES = 8  # the most that is shown of each of those


def reflowed(pieces: Iterable[str]) -> Iterator[str]:
    """Wrap a rendered conversation's prose. Code, calls and output stay as they are, so that they can be copied."""
    for piece in pieces:
        is_code = False
        for line in piece.split("\n"):
            if line.lstrip().startswith("```"):
                is_code = not is_code
            if is_code or line.startswith(("    ", "|")):  # a bar begins a table's row
                yield line
            else:
                yield from wrapped(line, margin=_margin_of(line))


def around(messages: Iterator[Message], first: int, at: int, read_on: str) -> Iterator[str]:
    """Yield message `at` in full, between the starts of its neighbours. `messages` begin at the number `first`.

    The last line offers the command `read_on`.
    """
    nearby = dict(enumerate(islice(messages, at - first + 1 + MESSAGES_AROUND), first))
    if at not in nearby:
        yield f"\nThis conversation has no message {at}."
        return
    for number, message in nearby.items():
        lines = reflowed(message_lines(message))
        if number == at:
            yield f"\n━━ message {at} ━━"
            yield from lines
            yield "━━"
        else:
            yield from _start_of(list(lines))
    yield "\n" + one_line(f"To read on: {read_on}")


def _start_of(lines: list[str]) -> Iterator[str]:
    for line in lines[:NEIGHBOUR_LINES]:
        yield fitted(line.expandtabs())
    if len(lines) > NEIGHBOUR_LINES:
        yield f"    … ({len(lines):,} lines in all)"


def _margin_of(line: str) -> str:
    """Return the margin that keeps a wrapped line under its own text, as in a list."""
    text = line.lstrip(" ")
    margin = " " * (len(line) - len(text))
    return margin + "  " if text.startswith(("- ", "* ")) else margin
