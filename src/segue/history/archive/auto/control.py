"""Turn automatic archiving on and off, and report its state."""

import os
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from segue.core.errors import SegueError, cause
from segue.core.files import write_atomically
from segue.history.archive.auto import consent
from segue.history.archive.auto.attempt import attempt, last_outcome, unarchived
from segue.history.archive.auto.consent import Coverage, project_at
from segue.history.archive.auto.trigger import archive_soon, is_on, requested_at, switch_file
from segue.history.archive.auto.worker import only_pusher
from segue.history.archive.pushing import Push, PushOptions, push
from segue.history.archive.repository import LOCK_SECONDS, Repository
from segue.history.archive.setup import archive_init, current, has_archive, shown_url
from segue.history.index.catalog import Catalog
from segue.history.stores import chosen_tools

Folder = str | os.PathLike[str] | None
SWITCH_VERSION = b"1\n"


class AutoArchive(NamedTuple):
    """The state of automatic archiving. `url` is None for a private archive, which takes every project.

    - `projects` are the folders that may be pushed to `url`, and `covers_here` says whether this project is archived.
    - `waiting` counts the entries that are committed on this machine but not yet sent.
    - `tried_at` is the time of the latest push, and `error` says what went wrong in it.
    - `succeeded_at` is the time of the latest push that had no error.
    - `left_out` counts the conversations that are not pushed again, because their entries were removed from `url`.
    """

    enabled: bool
    url: str | None = None
    projects: tuple[str, ...] = ()
    covers_here: bool = False
    waiting: int = 0
    tried_at: datetime | None = None
    succeeded_at: datetime | None = None
    error: str | None = None
    left_out: int = 0


def archive_auto(*, cwd: Folder = None) -> AutoArchive:
    """Report the state of automatic archiving. A fault in the archive is given as the `error`, and is not raised."""
    if not is_on():
        return AutoArchive(enabled=False)
    try:
        repository = current()
        coverage = Coverage(repository)
        outcome = last_outcome(repository)
        return AutoArchive(
            enabled=True,
            url=shown_url(repository),
            projects=tuple(coverage.consent.projects),
            covers_here=coverage.covers(os.path.abspath(cwd or ".")),
            waiting=len(repository.unsent()),
            tried_at=outcome.tried_at,
            succeeded_at=outcome.succeeded_at,
            error=outcome.error,
            left_out=outcome.left_out,
        )
    except SegueError as error:
        return AutoArchive(enabled=True, error=error.message)


def archive_auto_on(*, confirm: Callable[[Push], bool] | bool = False, cwd: Folder = None) -> AutoArchive:
    """Archive conversations in the background from now on, beginning with those that are not archived yet.

    If there is no archive, a private archive is made. A remote gets only the projects that the user has approved.
    `confirm` approves the project around `cwd`: it is True, or a function that is shown the first push's preview.
    """
    if not has_archive():
        archive_init()
    repository = current()
    folder = os.path.abspath(cwd or ".")
    if repository.url and not Coverage(repository).covers(folder):
        is_approved = confirm(_preview(repository, folder)) if callable(confirm) else confirm
        if is_approved:
            consent.give(repository, project_at(folder).main)
    try:
        write_atomically(switch_file(), [SWITCH_VERSION])
        archive_soon(at_once=True)
    except OSError as error:
        hint = "Check the disk's space and permissions."
        raise SegueError("write_failed", f"Cannot start automatic archiving: {cause(error)}", hint) from None
    return archive_auto(cwd=cwd)


def archive_auto_off(*, here: bool = False, cwd: Folder = None) -> AutoArchive:
    """Stop archiving automatically, and withdraw every project's yes for the current remote.

    With `here`, only withdraw the yes of the project around `cwd`. What is already in the archive stays there.
    """
    if here:
        repository = current()
        if not repository.url:
            message = "Your archive is private, so it takes every project."
            raise SegueError("usage", message, "To stop archiving them all, run: segue archive auto off")
        consent.withdraw(repository, project_at(cwd or ".").main)
        return archive_auto(cwd=cwd)

    switch_file().unlink(missing_ok=True)
    if has_archive():
        consent.withdraw(current(), project=None)
    return archive_auto(cwd=cwd)


def archive_auto_run() -> Push:
    """Make an automatic push now, and wait for it. Raises `usage` if automatic archiving is off."""
    request = requested_at()
    if request is None:
        raise SegueError("usage", "Automatic archiving is off.", "Run: segue archive auto on")
    try:
        with only_pusher(wait_seconds=LOCK_SECONDS):
            return attempt(current())
    finally:
        if requested_at() != request:  # a hook's worker found the lock taken, and left its request
            archive_soon(at_once=True)


def _preview(repository: Repository, folder: str) -> Push:
    """Return what the first automatic push of the project around `folder` would send."""
    coverage = Coverage(repository, also=project_at(folder).main)
    catalog = Catalog(chosen_tools(None))
    backlog = unarchived(repository, catalog, coverage.covers)
    return push(repository, backlog.to_push, PushOptions(dry_run=True))
