"""Divide a budget between texts, so that short texts stay whole and only the longest are shortened."""

from collections.abc import Sequence

from segue.conversation.handover.state import Said
from segue.conversation.shortening import MIN_SAVING, shorten, text_size

MIN_SAID_SIZE = 300  # rather than shorten the person's messages further, some are left out
SAID_OVERHEAD = 40  # the tags around each


def fair_limit(sizes: Sequence[int], budget: int) -> int:
    """Return the largest limit at which the sizes, each cut to that limit, add up to no more than `budget`."""
    remaining = max(budget, 0)
    for position, size in enumerate(sorted(sizes)):
        equal_share = remaining // (len(sizes) - position)
        if size > equal_share:
            return equal_share
        remaining -= size
    return max(sizes, default=0)


def within(text: str, limit: int) -> str:
    """Shorten a text to about `limit` bytes, counting the line that says what was left out."""
    return shorten(text, max(limit - MIN_SAVING, 0))


def said_size(said: Said) -> int:
    """Return the bytes that one of the person's messages takes in a note."""
    return text_size(said.text) + SAID_OVERHEAD


def fit_said(said: list[Said], budget: int) -> list[Said]:
    """Fit the person's messages into `budget` bytes. The first message is always kept.

    The longest messages are shortened first. If that is not enough, the oldest after the first are left out.
    """
    if sum(map(said_size, said)) <= budget or not said:
        return said

    # The first prompt states the task, so it may take half of the budget, or more if the rest need less.
    first, *later = said
    first_limit = max(budget // 2, budget - sum(map(said_size, later)), MIN_SAID_SIZE)
    first = first._replace(text=within(first.text, first_limit - SAID_OVERHEAD))
    budget -= said_size(first)

    newest = []
    room = budget
    for item in reversed(later):
        room -= min(said_size(item), MIN_SAID_SIZE)
        if room < 0:
            break
        newest.append(item)
    newest.reverse()

    limit = fair_limit([said_size(item) for item in newest], budget) - SAID_OVERHEAD
    return [first, *(item._replace(text=within(item.text, limit)) for item in newest)]
