"""Match the part of an id that a person typed."""

from collections.abc import Iterable

from segue.core.errors import SegueError
from segue.core.wording import list_names

MAX_CANDIDATES = 10


def matches_id(typed: str, id: str) -> bool:
    """Say whether `id` starts or ends with what was typed, in any letter case. Empty text matches nothing."""
    part = typed.strip().lower()
    whole = id.lower()
    return bool(part) and (whole.startswith(part) or whole.endswith(part))


def full_id(typed: str, ids: Iterable[str], noun: str, list_command: str) -> str:
    """Return the only one of `ids` that starts or ends with what was typed.

    Raises `ambiguous` or `not_found`. The error calls the thing a `noun`, and suggests running `list_command`.
    """
    found = sorted({id for id in ids if matches_id(typed, id)})
    if len(found) > 1:
        candidates = list_names(found, MAX_CANDIDATES)
        raise SegueError("ambiguous", f"{typed} could be {candidates}.", "Give more of the id.")
    if not found:
        raise SegueError("not_found", f"No {noun} has the id {typed}.", f"Run {list_command}.")
    return found[0]
