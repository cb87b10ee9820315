"""Fetch other people's entries, and list what the archive has."""

from datetime import datetime
from typing import NamedTuple

from segue.conversation.overview import Overview
from segue.core import git
from segue.core.errors import SegueError
from segue.history.archive.repository import Repository
from segue.history.archive.setup import current
from segue.history.archive.store import Archive
from segue.history.archive.unpacked import Unpacked
from segue.history.archive.unpacking import Changes, unpack
from segue.history.index.catalog import Catalog

BRIEF_SECONDS = 10


class Archived(NamedTuple):
    """One archived conversation. `entry` is a name that tells apart two entries with the same id."""

    entry: str
    tool: str
    id: str
    title: str
    author: str | None
    repository: str | None
    workspace: str | None
    started_at: datetime
    updated_at: datetime
    parent: str | None


def archive_pull(*, may_prompt: bool = False) -> Changes:
    """Fetch the archive from its remote. `search`, `read` and the picker then include the new conversations."""
    repository = current(may_prompt)
    with repository.locked():
        fetch_archive(repository)
        return unpack(repository)


def fetch_archive(repository: Repository) -> None:
    """Bring the clone up to date with its remote, or raise `pull_failed`. The caller must hold the clone's lock."""
    try:
        repository.fetch()
    except git.GitError as error:
        hint = "What was pulled before is still here. Try again when the remote can be reached."
        raise SegueError("pull_failed", f"Cannot fetch the archive: {error.message}", hint) from None


def pull_briefly() -> list[str]:
    """Fetch the archive for a command that can do without it, and give up soon. Returns a warning if that fails."""
    repository = current()
    if not repository.url:
        return []
    repository.lock_seconds = BRIEF_SECONDS
    repository.network_seconds = BRIEF_SECONDS
    try:
        with repository.locked():
            repository.fetch()
            unpack(repository)
    except SegueError as error:
        return [f"The archive could not be fetched, so it may have newer turns: {error.message}"]
    return []


def archive_list(*, author: str | None = None, repo: str | None = None) -> list[Archived]:
    """List the archive's conversations, newest first.

    `author` and `repo` may be part of a name, in any letter case. `repo` may also be a URL.
    """
    current()  # raises if there is no archive
    catalog = Catalog([Archive()])
    entries = []
    for row in sorted(catalog.rows.values(), key=lambda row: row.updated_at, reverse=True):
        about = catalog.overview(row)
        if author and author.casefold() not in (about.author or "").casefold():
            continue
        if repo and not _is_from_repository(about, repo):
            continue
        name = Unpacked.of(catalog.found[row.key].ref.path).entry
        entries.append(_archived(name, about))
    return entries


def _is_from_repository(about: Overview, name_or_url: str) -> bool:
    if not about.repository:
        return False
    return name_or_url.lower() in about.repository or git.identity(name_or_url) == about.repository


def _archived(name: str, about: Overview) -> Archived:
    return Archived(
        entry=name,
        tool=about.tool,
        id=about.id,
        title=about.title,
        author=about.author,
        repository=about.repository,
        workspace=about.workspace,
        started_at=about.started_at,
        updated_at=about.updated_at,
        parent=about.parent,
    )
