"""Define the filters that choose conversations for a list or a search."""

import os
import posixpath
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.paths import is_repository
from segue.core.periods import parse_since, parse_until
from segue.history.index.tokens import Term, parse
from segue.tools.registry import tool_named


class Filters(NamedTuple):
    """What a conversation must have to be chosen. A filter that is None chooses every conversation.

    `since` and `until` bound the time of the last message, and `until` itself is outside. `branch` is a whole name.
    `model` is part of a model's name, in lower case. `file` is a run of whole folder and file names, such as
    `src/cart.py` or `src`, that the path of a file which was read or edited must have.
    """

    tool: str | None = None
    cwd: str | os.PathLike[str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    branch: str | None = None
    file: str | None = None
    model: str | None = None


def checked_filters(
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    branch: str | None = None,
    file: str | os.PathLike[str] | None = None,
    model: str | None = None,
) -> Filters:
    """Turn filters as people type them into `Filters`. Raises `usage`, or `no_adapter` for an unknown tool."""
    for name, value in {"branch": branch, "file": file, "model": model}.items():
        if value is not None and not os.fspath(value).strip():
            raise SegueError("usage", f"The {name} to filter by is empty.", f"Name a {name}, or leave the filter out.")
    start = parse_since(since) if since is not None else None
    end = parse_until(until) if until is not None else None
    if start and end and end < start:
        raise SegueError("usage", f"Nothing can be both since {since} and until {until}.", "Swap the two.")
    return Filters(
        tool=tool_named(tool).name if tool is not None else None,
        cwd=cwd,
        since=start,
        until=end,
        branch=branch.removeprefix("refs/heads/") if branch is not None else None,
        file=_file_filter(os.fspath(file)) if file is not None else None,
        model=model.lower() if model is not None else None,
    )


def checked_limit(limit: int) -> int | None:
    """Turn a limit into the end of a slice, so that 0 becomes None. A negative limit is a usage error."""
    if limit < 0:
        raise SegueError("usage", "The limit cannot be negative.", "Give 0 for all.")
    return limit or None


def unwanted_terms(without: Sequence[str]) -> list[Term]:
    """Parse the words that a conversation must not have. Each is written as in a query."""
    queries = [without] if isinstance(without, str) else without
    return [term for query in queries for term in parse(query)]


def _file_filter(typed: str) -> str:
    """Return a path from the top of its repository, so that it also matches in worktrees and teammates' clones.

    A relative path that does not exist here is kept as it is, since it may be in any project.
    """
    path = os.path.expanduser(typed)
    if os.path.isabs(path) or os.path.lexists(path):
        whole_path = Path(os.path.abspath(path))
        top = next(filter(is_repository, whole_path.parents), None)
        path = str(whole_path.relative_to(top) if top else whole_path)
    return posixpath.normpath(path.replace("\\", "/")).strip("/")
