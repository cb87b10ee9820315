"""Choose the conversation that the user means, and have it ready in another tool."""

import os

from msgspec.structs import replace

from segue.conversation.fidelity import Fidelity
from segue.conversation.overview import Overview, Source
from segue.core.errors import SegueError
from segue.core.paths import Place
from segue.history import lineage
from segue.history.caller import callers, calling_conversation
from segue.history.copying import Copy, Options, copy_found, has_gained_turns, writable
from segue.history.listing import list_conversations
from segue.history.reading import digest_of, messages
from segue.history.resuming import resume_command
from segue.history.stores import Found, find
from segue.tools.reader import Reading
from segue.tools.registry import plain_tool
from segue.tools.tool import Tool


def carry(
    to: str,
    id: str | None = None,
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    scrub: bool = False,
) -> Copy:
    """An up-to-date copy in `to` of: `id`, else the calling conversation, else this workspace's newest elsewhere."""
    target = writable(to)
    warnings: list[str] = []
    source = find(id, tool) if id is not None else _calling(target, tool)
    if not source:
        rows, row = _newest_here(target, tool, warnings)
        source = find(row.id, row.tool)
        if not (scrub or cwd) and (original := _outrun_by(source, row, rows, target)):
            return original
    copy = copy_found(source, target, Options(cwd, scrub, refresh=True))
    if source.tool.host.is_running(source.ref):
        warnings.append(
            f"{source.tool.label} still has this conversation open. Quit it: an agent may carry on by itself "
            "when its limit resets, and two would then be editing the same files."
        )
    return replace(copy, warnings=[*copy.warnings, *warnings])


def _calling(target: Tool, only: str | None) -> Found | None:
    """If the caller is the target itself, any other tool's variables are merely inherited."""
    found = calling_conversation([tool for tool in callers() if only is None or tool.name == plain_tool(only).name])
    return found if found and found.tool.name != target.name else None


def _newest_here(target: Tool, only: str | None, warnings: list[str]) -> tuple[list[Overview], Overview]:
    place = Place(os.getcwd())
    rows, failures = list_conversations(tool=only, limit=0)
    row = next((row for row in rows if row.tool != target.name and row.ending and place.holds(row.workspace)), None)
    if not row:
        message = f"No other tool has a conversation in {place.folder}."
        if failures:
            raise SegueError("list_failed", f"{message} {failures[0].tool}: {failures[0].message}", "Give an id.")
        raise SegueError("not_found", message, f"Run this in the project's folder, or: segue to {target.name} ID")
    newer = [each for each in rows if each.unreadable and each.updated_at > row.updated_at]
    warnings += [f"A newer conversation may be this workspace's. {each.unreadable}" for each in newer[:3]]
    warnings += [f"{each.tool} could not be listed in full: {each.message}" for each in failures[:3]]
    return rows, row


def _outrun_by(copy: Found, about: Overview, rows: list[Overview], target: Tool) -> Copy | None:
    """The original in `target`, if the user went on there and never touched its copy, which is then out of date."""
    record = lineage.of_copy(about.tool, about.id)
    ref = target.store.locate(record.source_id) if record and record.source_tool == target.name else None
    if not (record and ref) or has_gained_turns(copy, record):
        return None
    original = Found(target, ref)
    row = next((each for each in rows if each[:2] == ref.key and each.workspace == about.workspace), None)
    if not (row and row.workspace) or digest_of(messages(original, Reading())) == record.source_digest:
        return None
    warning = f"The {about.tool} conversation is an older copy of this one, so nothing was copied back."
    command, source = resume_command(original), Source(about.tool, about.id)
    return Copy(
        ref.tool, ref.id, row.workspace, True, False, command, Fidelity(), source, row.title, warnings=[warning]
    )
