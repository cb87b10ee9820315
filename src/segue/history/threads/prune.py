"""Remove superseded copies from their tools, after saving them.

Each copy is saved, read back, and only then removed. A kill at any point leaves the copy in its tool's store, in the
store of pruned copies, or in both.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from segue.conversation.overview import Overview, Source
from segue.core.errors import SegueError
from segue.core.locks import locked
from segue.core.paths import Place, state_dir
from segue.core.programs_running import may_be_running
from segue.history.copying import copy_lock
from segue.history.stores import Found, find
from segue.history.threads.family import Links
from segue.history.threads.members import member_of
from segue.history.threads.pruned import pruned_dir
from segue.history.threads.saving import require_readable, save
from segue.history.threads.state import ThreadState
from segue.history.threads.subagents import Subagents
from segue.tools.registry import tool_named

LOCK_SECONDS = 10


class PrunedCopy(NamedTuple):
    """A superseded copy. `has_own_turns` says that it was worked in. `reason` says why it was kept, if it was."""

    tool: str
    id: str
    title: str
    thread: str
    has_own_turns: bool
    reason: str | None = None


class Pruning(NamedTuple):
    """The copies that were removed, or would be without `applied`, and those that must stay for now.

    `saved_in` is the folder that holds the removed copies.
    """

    applied: bool
    removed: list[PrunedCopy]
    kept: list[PrunedCopy]
    saved_in: str


def prune(
    id: str | None = None, *, tool: str | None = None, cwd: str | os.PathLike[str] | None = None, apply: bool = False
) -> Pruning:
    """Remove superseded copies that Segue made from their tools. Without `apply`, only return a preview.

    Each copy is first saved in Segue's data folder, where it stays searchable and part of its thread. An original, a
    copy that is open, and a copy with turns that no later copy has are never removed.

    `id` narrows this to one conversation's thread, `tool` to one tool's copies, and `cwd` to one workspace's.
    """
    only_tool = tool_named(tool).name if tool is not None else None
    place = Place(cwd) if cwd is not None else None
    removed = []
    kept = []
    with _pruning_lock() if apply else nullcontext():
        links = Links.load()
        subagents = Subagents()
        for state, copy in _superseded_copies(links, id):
            about = state.about[copy]
            if only_tool not in (None, copy.tool) or (place and not place.holds(about.workspace)):
                continue
            entry = PrunedCopy(
                tool=copy.tool,
                id=copy.id,
                title=about.title,
                thread=links.original_of(copy).id,
                has_own_turns=state.has_gained_turns(copy),
            )
            try:
                _require_closed(state.found[copy], about)
                if apply:
                    _save_and_remove(state.found[copy], about, links.records[copy].family, subagents)
                else:
                    require_readable(state.found[copy])
            except SegueError as error:
                kept.append(entry._replace(reason=error.message))
            else:
                removed.append(entry)
    return Pruning(applied=apply, removed=removed, kept=kept, saved_in=str(pruned_dir()))


def _pruning_lock() -> AbstractContextManager[int]:
    busy = SegueError("copy_busy", "Another command is pruning.", "Try again when it has finished.")
    return locked(state_dir() / "locks" / "prune.lock", LOCK_SECONDS, busy)


def _superseded_copies(links: Links, id: str | None) -> Iterator[tuple[ThreadState, Source]]:
    """Yield each copy that no branch of its thread is now in, with that thread's state."""
    members = [member_of(find(id))] if id is not None else list(links.records)
    for original in dict.fromkeys(links.original_of(member) for member in members):
        state = ThreadState(original, links)
        current = {branch.current for branch in state.branches}
        for member in state.found:
            if member in links.records and member not in current and not state.is_pruned(member):
                yield state, member


def _save_and_remove(copy: Found, about: Overview, family: str, subagents: Subagents) -> None:
    with copy_lock(copy.tool, family):
        for conversation in (*subagents.of(copy), copy):
            save(conversation)

        # Saving takes time, in which the person may have gone back to the copy.
        _require_closed(copy, about)
        now = copy.tool.store.locate(copy.ref.id)
        if not now or now.stamp != copy.ref.stamp:
            raise SegueError("copy_changed", "It changed while it was being saved.", "Try again.")
        copy.tool.writer.delete(now)


def _require_closed(copy: Found, about: Overview) -> None:
    host = copy.tool.host
    if host.calling_id(os.environ) == copy.ref.id or host.is_running(copy.ref):
        raise SegueError("copy_busy", f"It is open in {copy.tool.label}.", "Quit it first.")
    if not host.knows_what_is_open() and may_be_running(copy.tool.program or copy.tool.name, about.workspace):
        message = f"{copy.tool.label} may be running, and does not say which conversation it has open."
        raise SegueError("copy_busy", message, "Quit it first.")
