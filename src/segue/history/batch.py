"""Copy many conversations."""

import os
from collections.abc import Callable, Container
from typing import NamedTuple

from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.core.paths import real_workspace
from segue.history import lineage
from segue.history.copying import Copy, Options, copy_found, has_gained_turns, writable
from segue.history.listing import list_conversations
from segue.history.stores import Failure, Found, every_tool, scan


class Batch(NamedTuple):
    """The copies that `copy_all` made or reused, and the conversations that it could not copy."""

    copies: list[Copy]
    failures: list[Failure]


def copy_all(
    to: str,
    *,
    tool: str | None = None,
    within: str | os.PathLike[str] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    scrub: bool = False,
    dry_run: bool = False,
    refresh: bool = False,
    rules: bool = True,
    max_tokens: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Batch:
    """Copy the conversations of every other tool into the tool `to`, oldest first.

    `tool` and `within` narrow the sources to one tool or one workspace. `progress(done, total)` is called after each
    conversation. A conversation that fails is named in `failures`, and the rest are still copied.
    """
    target = writable(to)
    workspace = None if cwd is None else real_workspace(cwd)
    options = Options(cwd=workspace, scrub=scrub, dry_run=dry_run, refresh=refresh, rules=rules, max_tokens=max_tokens)

    listed, failures = list_conversations(tool=tool, cwd=within, limit=0)
    rows = [row for row in reversed(listed) if _may_have_messages(row)]
    if not tool:
        rows = [row for row in rows if row.tool != target.name]

    everything = {found.ref.key: found for found in scan(every_tool(), failures=[])}
    copies = []
    for done, row in enumerate(rows, start=1):
        source = everything.get((row.tool, row.id))
        try:
            if source and not is_echo(source, everything):
                copies.append(copy_found(source, target, options))
        except SegueError as error:
            failures.append(Failure(tool=row.tool, id=row.id, code=error.code, message=error.message))
        if progress:
            progress(done, len(rows))
    return Batch(copies=copies, failures=failures)


def is_echo(found: Found, everything: Container[tuple[str, str]]) -> bool:
    """Say whether a conversation is an untouched copy of a source that is among the keys in `everything`.

    Copying such copies too would double the number of conversations on every round.
    """
    record = lineage.of_copy(found.ref.tool, found.ref.id)
    if not record or record.source not in everything:
        return False
    return not has_gained_turns(found, record)


def _may_have_messages(row: Overview) -> bool:
    """An empty conversation has no ending. An unreadable conversation is tried, so that its failure is reported."""
    return bool(row.ending or row.unreadable)
