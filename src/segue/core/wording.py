"""Phrases that many messages share."""

from collections.abc import Iterable

MAX_NAMES = 20


def list_names(names: Iterable[str], limit: int = MAX_NAMES, separator: str = ", ") -> str:
    """Join names for a message. Those past `limit` are counted, as in "a, b and 3 more"."""
    every_name = list(names)
    shown = separator.join(every_name[:limit])
    hidden = len(every_name) - limit
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Put a number before its noun, as in "1 file" and "1,200 files". Give `plural` if it is not the noun with an s."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"
