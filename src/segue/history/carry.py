"""Choose the conversation that the user means, and make it ready in another tool."""

import os

from msgspec.structs import replace

from segue.conversation.fidelity import Fidelity
from segue.conversation.overview import Overview, Source
from segue.core.errors import SegueError
from segue.core.paths import Place
from segue.core.wording import counted
from segue.history import lineage
from segue.history.caller import callers, calling_conversation
from segue.history.copying import Copy, Options, copy_found, has_gained_turns, writable
from segue.history.listing import Listing, list_conversations
from segue.history.reading import has_digest
from segue.history.resuming import resume_command
from segue.history.stores import Found, find
from segue.tools.profiles import store_in_use
from segue.tools.registry import tool_named
from segue.tools.tool import Tool

MAX_WARNINGS_OF_A_KIND = 3


def carry(
    to: str,
    id: str | None = None,
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    scrub: bool = False,
    rules: bool = True,
    max_tokens: int | None = None,
) -> Copy:
    """Copy a conversation into the tool `to`, ready to resume.

    Without `id`, use the calling agent's conversation, or else this workspace's newest in another tool. An earlier
    copy is reused if the source has not changed since.
    """
    target = writable(to)
    warnings: list[str] = []
    source = find(id, tool) if id is not None else _calling_conversation(target, tool)

    if not source:
        place = Place(os.getcwd())
        listing = list_conversations(tool=tool, limit=0)
        newest = _newest_in(place, listing, target)
        warnings += _listing_warnings(listing, newest)
        source = find(newest.id, newest.tool)
        if not scrub and not cwd:
            original = _newer_original(source, newest, listing.conversations, target)
            if original:
                return original

    copy = copy_found(source, target, Options(cwd=cwd, scrub=scrub, refresh=True, rules=rules, max_tokens=max_tokens))
    if source.tool.host.is_running(source.ref):
        warnings.append(
            f"{source.tool.label} still has this conversation open. Quit it: the agent may resume by itself "
            "when its limit resets, and two agents would then be editing the same files."
        )
    return replace(copy, warnings=copy.warnings + warnings)


def _calling_conversation(target: Tool, only_tool: str | None) -> Found | None:
    """Return the conversation that this command runs in, unless that conversation is already in `target`."""
    tools = callers()
    if only_tool is not None:
        tools = [tool for tool in tools if store_in_use(tool).name == tool_named(only_tool).name]
    found = calling_conversation(tools)
    if found and found.tool.name == target.name:
        return None  # the target itself is calling, so any other tool's variables were merely inherited
    return found


def _newest_in(place: Place, listing: Listing, target: Tool) -> Overview:
    """Return the newest conversation in `place` that has messages and is not in `target`."""
    for row in listing.conversations:
        if row.tool != target.name and row.ending and place.holds(row.workspace):
            return row
    message = f"No other tool has a conversation in {place.folder}."
    if listing.failures:
        failure = listing.failures[0]
        raise SegueError("list_failed", f"{message} {failure.tool}: {failure.message}", "Give a conversation's id.")
    raise SegueError("not_found", message, f"Run this in the project's folder, or: segue to {target.name} ID")


def _listing_warnings(listing: Listing, chosen: Overview) -> list[str]:
    """Warn of anything that may have hidden a newer conversation than the chosen conversation."""
    unreadable = [
        f"A newer conversation may be this workspace's. {row.unreadable}"
        for row in listing.conversations
        if row.unreadable and row.updated_at > chosen.updated_at
    ]
    unlisted = [f"{failure.tool} could not be listed in full: {failure.message}" for failure in listing.failures]
    shown = unreadable[:MAX_WARNINGS_OF_A_KIND] + unlisted[:MAX_WARNINGS_OF_A_KIND]
    hidden = len(unreadable) + len(unlisted) - len(shown)
    if hidden:
        shown.append(f"Run segue list to see {counted(hidden, 'more problem')}.")
    return shown


def _newer_original(copy: Found, about: Overview, rows: list[Overview], target: Tool) -> Copy | None:
    """Return the original in `target` as the result, if `copy` is an outdated copy of that original.

    That happens when the user continued in the original and never touched the copy. `about` describes the copy.
    """
    record = lineage.of_copy(about.tool, about.id)
    if not record or record.source_tool != target.name:
        return None
    ref = target.store.locate(record.source_id)
    if not ref or has_gained_turns(copy, record):
        return None

    original = Found(target, ref)
    listed = (row for row in rows if (row.tool, row.id) == ref.key and row.workspace == about.workspace)
    original_row = next(listed, None)
    if not original_row or not original_row.workspace:
        return None
    if has_digest(original, record.source_digest):
        return None  # the original has not changed either

    return Copy(
        tool=ref.tool,
        id=ref.id,
        workspace=original_row.workspace,
        reused=True,
        stale=False,
        resume_command=resume_command(original),
        fidelity=Fidelity(),
        source=Source(tool=about.tool, id=about.id),
        title=original_row.title,
        warnings=[f"The {about.tool} conversation is an older copy of this one, so nothing was copied back."],
    )
