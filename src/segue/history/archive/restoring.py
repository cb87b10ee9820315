"""Copy an archived conversation into a tool."""

import os

from segue.core import git
from segue.core.errors import SegueError
from segue.core.ids import MAX_CANDIDATES
from segue.core.wording import list_names
from segue.history.archive.reader import header_of
from segue.history.archive.setup import current
from segue.history.archive.store import Archive
from segue.history.archive.unpacked import Unpacked
from segue.history.copying import Copy, Options, copy_found, writable
from segue.history.stores import Found, matching, scan, team_entries
from segue.history.team.address import team_address
from segue.tools.tool import Tool


def archive_restore(
    id: str,
    to: str | None = None,
    *,
    cwd: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    refresh: bool = False,
) -> Copy:
    """Copy an archived conversation into the tool `to`, as `copy` does. `id` may also be an entry's name.

    Without `to`, use the tool that the conversation ran in.
    The workspace is `cwd`, or else a local clone of the conversation's repository. Paths are rewritten to fit it.
    An entry that has not been pulled is fetched, if the team index has it.
    """
    if not team_address():
        current()  # raises if there is no archive
    target = writable(to) if to is not None else None
    source = _find_entry(id, cwd)
    return copy_found(source, target or own_tool(source), Options(cwd=cwd, dry_run=dry_run, refresh=refresh))


def own_tool(entry: Found) -> Tool:
    """Return the tool that an archived conversation ran in, or raise if Segue cannot write to that tool here."""
    try:
        return writable(entry.ref.tool)
    except SegueError as error:
        hint = f"Choose another tool: segue archive restore {entry.ref.id} --to TOOL"
        raise SegueError(error.code, error.message, hint) from None


def _find_entry(wanted: str, cwd: str | os.PathLike[str] | None) -> Found:
    """Find the only entry that matches. If one id has several entries, prefer the entry of this repository."""
    matches = matching(wanted, scan([Archive()], failures=[])) or team_entries(wanted)
    if not matches:
        hint = "Run segue archive pull, then segue archive list."
        raise SegueError("not_found", f"The archive has no conversation with the id {wanted}.", hint)

    keys = {found.ref.key for found in matches}
    if len(matches) > 1 and len(keys) == 1:
        matches = _from_repository_of(os.fspath(cwd or "."), matches) or matches
    if len(matches) > 1:
        names = list_names([_describe(found) for found in matches], MAX_CANDIDATES)
        raise SegueError("ambiguous", f"{wanted} could be the entry {names}.", "Give one of those names.")
    return matches[0]


def _from_repository_of(folder: str, entries: list[Found]) -> list[Found]:
    repository = git.repository_of(folder)
    if not repository:
        return []
    kept = []
    for found in entries:
        header, _ = header_of(found.ref)
        if header.repository == repository:
            kept.append(found)
    return kept


def _describe(found: Found) -> str:
    name = Unpacked.of(found.ref.path).entry
    try:
        header, _ = header_of(found.ref)
    except (OSError, ValueError):  # one damaged file must not hide the other candidates
        return f"{name} ({found.ref.id})"
    return f"{name} ({found.ref.id} in {header.workspace})"
