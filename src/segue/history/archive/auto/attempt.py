"""Make one automatic push, and record how it went."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.wording import counted
from segue.history.archive.auto import consent
from segue.history.archive.auto.consent import Coverage
from segue.history.archive.auto.trigger import is_on
from segue.history.archive.pulling import archive_pull
from segue.history.archive.pushing import PastPushes, Push, PushOptions, push, worth_archiving
from segue.history.archive.repository import Repository
from segue.history.archive.setup import shown_url
from segue.history.index.catalog import Catalog
from segue.history.stores import Found, chosen_tools

FILE = "auto-outcome.json"
PUSH_BY_HAND = "To see them and send them yourself, run: segue archive push --all --here"


class Outcome(msgspec.Struct, frozen=True):
    """How the latest automatic push went. `AutoArchive` describes the fields."""

    version: int = 1
    tried_at: datetime | None = None
    succeeded_at: datetime | None = None
    error: str | None = None
    left_out: int = 0


class Backlog(NamedTuple):
    """The conversations to push, and how many are left out because their entries were removed from the archive."""

    to_push: list[Found]
    left_out: int


def last_outcome(repository: Repository) -> Outcome:
    """Read the latest outcome. A damaged record counts as none, since the next push replaces it."""
    try:
        return msgspec.json.decode((repository.folder / FILE).read_bytes(), type=Outcome)
    except (OSError, ValueError):
        return Outcome()


def attempt(repository: Repository) -> Push:
    """Push what automatic archiving covers, always scrubbed. Any error is recorded, and then raised."""
    try:
        result, left_out = _push(repository)
    except SegueError as error:
        _record(repository, error.message)
        raise
    except Exception as error:
        _record(repository, f"Segue failed with {type(error).__name__}.")  # the error's text may quote a conversation
        raise
    _record(repository, _describe_failures(result), left_out)
    return result


def unarchived(repository: Repository, catalog: Catalog, covers: Callable[[str | None], bool]) -> Backlog:
    """Return the new and changed conversations of the workspaces that `covers` accepts.

    A conversation whose entry was removed from the remote is skipped, since it may have been removed for a reason.
    """
    past = PastPushes(repository)
    rows = []
    left_out = 0
    for row in catalog.select(None, since=None):
        found = catalog.found[row.key]
        if not covers(row.workspace):
            continue
        if past.was_removed(found):
            left_out += 1
        elif not past.is_unchanged(found):
            rows.append(row)
    return Backlog(to_push=worth_archiving(catalog, rows), left_out=left_out)


def _push(repository: Repository) -> tuple[Push, int]:
    """Push the backlog. Returns the result, and the number of conversations that the backlog left out."""
    coverage = Coverage(repository)
    if repository.url:
        if not coverage.consent.projects:  # without any yes, the remote is not even contacted
            return Push(url=shown_url(repository), scrubbed=True, dry_run=False), 0
        consent.release_sent(repository)
        with suppress(SegueError):  # offline, the entries are still committed on this machine
            archive_pull()

    def check_still_wanted(_: Repository) -> None:
        """Check the answers again, since packing and the wait for the archive's lock may take minutes."""
        withdrawn = coverage.consent.projects.keys() - consent.load(repository).projects.keys()
        if withdrawn or not is_on():
            raise SegueError("cancelled", "Nothing was pushed, because a yes was withdrawn meanwhile.")

    options = PushOptions(scrub=True)
    if repository.url:
        options = PushOptions(scrub=True, confirm=True, check_packed=check_still_wanted, check_waiting=_check_waiting)
    catalog = Catalog(chosen_tools(None))
    backlog = unarchived(repository, catalog, coverage.covers)
    return push(repository, backlog.to_push, options, catalog.failures), backlog.left_out


def _check_waiting(repository: Repository) -> None:
    """Refuse to send a commit that has entries which only the user may send."""
    waiting = repository.unsent()
    if unscrubbed := repository.unscrubbed(waiting):
        count = counted(unscrubbed, "unscrubbed entry", "unscrubbed entries")
        message = f"Nothing is sent automatically, because of {count} waiting to be sent."
        raise SegueError("prompt_refused", message, PUSH_BY_HAND)
    if held := waiting.keys() & consent.load(repository).held:
        count = counted(len(held), "entry", "entries")
        message = f"Nothing is sent automatically, because of {count} left waiting when a yes was withdrawn."
        raise SegueError("prompt_refused", message, PUSH_BY_HAND)


def _describe_failures(result: Push) -> str | None:
    if not result.failures:
        return None
    return f"{counted(len(result.failures), 'conversation')} could not be archived. {result.failures[0].message}"


def _record(repository: Repository, error: str | None, left_out: int = 0) -> None:
    now = datetime.now(UTC)
    succeeded_at = last_outcome(repository).succeeded_at if error else now
    outcome = Outcome(tried_at=now, succeeded_at=succeeded_at, error=error, left_out=left_out)
    with suppress(OSError):  # a full disk must not hide the push's own error
        write_atomically(repository.folder / FILE, [msgspec.json.encode(outcome)])
