"""Remove a copy that Segue made, and nothing else."""

import os
from typing import NamedTuple

from segue.conversation.overview import Source
from segue.core.errors import SegueError
from segue.history import lineage
from segue.history.copying import copy_lock, has_gained_turns
from segue.history.stores import Found, find
from segue.history.threads.family import Links
from segue.history.threads.pruned import Pruned
from segue.history.threads.subagents import Subagents


class Removed(NamedTuple):
    """The copy that was deleted, and the conversation that it had been copied from."""

    tool: str
    id: str
    source: Source


def rollback(id: str, *, tool: str | None = None, force: bool = False) -> Removed:
    """Delete a copy that Segue made from its tool's store. The source is not touched.

    A copy that has gained turns, or that is open in its tool, is deleted only with `force`.
    """
    target, ref = find(id, tool)
    record = lineage.of_copy(ref.tool, ref.id)
    if not record:
        hint = f"If you want it gone, delete it in {target.label}."
        raise SegueError("not_a_copy", f"{ref.id} is not a copy that Segue made.", hint)

    if isinstance(target, Pruned):
        return _remove_pruned(Found(target, ref), record, force)

    with copy_lock(target, record.family):
        # Look again, because the command that wrote the copy may have held the lock until now.
        record = lineage.of_copy(target.name, ref.id) or record
        current = target.store.locate(ref.id)
        if current:
            if not force:
                _require_unused(Found(target, current), record)
            target.writer.delete(current)
        _forget_unless_copied(record)
    return Removed(tool=target.name, id=ref.id, source=record.source)


def _remove_pruned(saved: Found, record: lineage.Record, force: bool) -> Removed:
    """Delete what `prune` saved of a copy and of its sub-agents."""
    if not force:
        _require_unused(saved, record)
    for subagent in Subagents().of(saved):
        os.unlink(subagent.ref.path)
    os.unlink(saved.ref.path)
    _forget_unless_copied(record)
    return Removed(tool=record.tool, id=record.id, source=record.source)


def _forget_unless_copied(record: lineage.Record) -> None:
    """Forget a deleted copy, unless its record still ties later copies to their thread."""
    if not Links.load().copies_of(Source(tool=record.tool, id=record.id)):
        lineage.forget(record)


def _require_unused(copy: Found, record: lineage.Record) -> None:
    hint = "Add --force to delete it anyway."
    if has_gained_turns(copy, record):
        raise SegueError("copy_changed", f"The copy {record.id} has gained turns, or cannot be read.", hint)
    if copy.tool.host.is_running(copy.ref):
        raise SegueError("copy_busy", f"The copy {record.id} is open in {copy.tool.label}.", hint)
