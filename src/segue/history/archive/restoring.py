"""Copy an archived conversation into a tool."""

import os

from segue.core import git
from segue.core.errors import SegueError
from segue.history.archive.reader import header_of
from segue.history.archive.setup import current
from segue.history.archive.store import Archive, Unpacked
from segue.history.copying import Copy, Options, copy_found, writable
from segue.history.stores import Found, matching, scan


def archive_restore(
    id: str, to: str, *, cwd: str | os.PathLike[str] | None = None, dry_run: bool = False, refresh: bool = False
) -> Copy:
    """Like `copy`, by an id or an entry's name. It goes to the local clone, with its paths made to fit."""
    current()
    target = writable(to)
    return copy_found(_entry(id, cwd), target, Options(cwd, dry_run=dry_run, refresh=refresh))


def _entry(wanted: str, cwd: str | os.PathLike[str] | None) -> Found:
    matches = matching(wanted, scan([Archive()], []))
    if not matches:
        hint = "Run segue archive pull, then segue archive list."
        raise SegueError("not_found", f"The archive has no conversation with the id {wanted}.", hint)
    if len(matches) > 1 and len({each.ref.key for each in matches}) == 1:
        here = git.repository_of(os.fspath(cwd or "."))
        matches = [each for each in matches if here and header_of(each.ref)[0].repository == here] or matches
    if len(matches) > 1:
        names = (
            f"{Unpacked.of(each.ref.path).entry} ({each.ref.id} in {header_of(each.ref)[0].workspace})"
            for each in matches[:10]
        )
        raise SegueError("ambiguous", f"{wanted} could be the entry {', '.join(names)}.", "Give one of those names.")
    return matches[0]
