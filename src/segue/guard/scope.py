"""Which files a task may write. `*` stays within a name, `**` crosses folders, and a last `/` means all below."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

VARIABLE = "SEGUE_TASK"
REFUSALS_VARIABLE = "SEGUE_TASK_REFUSALS"  # names a file in which the hook lists the calls that it refuses
EVERYTHING = ("**",)


class Bounds(NamedTuple):
    """A task's limits. They reach the hook in the agent's environment, where the agent cannot edit them."""

    root: str
    scope: Sequence[str]
    deny: Sequence[str] = ()
    allow: Sequence[str] = ()

    def encoded(self) -> str:
        """Return these bounds as the value of the environment variable."""
        return json.dumps(self)

    @classmethod
    def current(cls) -> "Bounds | None":
        """Return the bounds of the task that this process works for, or None outside a run."""
        encoded = os.environ.get(VARIABLE)
        return cls(*json.loads(encoded)) if encoded else None

    def objection(self, path: str) -> str | None:
        """Return why `path` may not be written, or None if it may. Links are followed."""
        real = Path(os.path.realpath(path))
        root = Path(os.path.realpath(self.root))
        if real.is_relative_to(root) and is_in_scope(real.relative_to(root).as_posix(), self.scope):
            return None
        patterns = ", ".join(self.scope) or "no files"
        return f"{path} is outside this task's scope ({patterns}). Leave it, and say so."


def is_in_scope(path: str, scope: Sequence[str]) -> bool:
    """Say whether a path matches any of the scope's patterns."""
    literal_path = path.replace("*", "\0")  # a star in a file's name is no wildcard
    return any(overlap(literal_path, pattern) for pattern in scope)


def overlap(one: str, other: str) -> bool:
    """Say whether any path could match both patterns, whatever files there are now."""
    return _can_match_alike(_names(one), _names(other), "**", _names_overlap)


def _names_overlap(one: str, other: str) -> bool:
    return _can_match_alike(one, other, "*", str.__eq__)


def _names(pattern: str) -> list[str]:
    """Split a pattern into the names of its folders and its file."""
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    if pattern.endswith("/") or not names:
        names.append("**")
    return names


def _can_match_alike(
    one: Sequence[str], other: Sequence[str], wildcard: str, items_match: Callable[[str, str], bool]
) -> bool:
    """Say whether two patterns match a common sequence. The items are a path's names, or a name's characters.

    Both patterns are walked at once. `reached` holds the pairs of positions up to which they can match alike.
    """
    reached = {(0, 0)}
    for i in range(len(one) + 1):
        for j in range(len(other) + 1):
            if (i, j) not in reached:
                continue
            item = one[i] if i < len(one) else None
            other_item = other[j] if j < len(other) else None
            if wildcard in (item, other_item):  # the wildcard may end here, or take in the other pattern's item
                reached |= {(i + 1, j), (i, j + 1)}
            elif item is not None and other_item is not None and items_match(item, other_item):
                reached.add((i + 1, j + 1))
    return (len(one), len(other)) in reached
