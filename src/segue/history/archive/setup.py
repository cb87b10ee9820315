"""Choose the user's archive."""

import hashlib
import os
import re
import shlex
import shutil
from typing import NamedTuple

from segue.core import git
from segue.core.errors import SegueError
from segue.core.files import make_private_dirs, write_atomically
from segue.core.settings import project_settings
from segue.core.workcopy import WorkCopy
from segue.history.archive.repository import NETWORK_SECONDS, SETTINGS, Repository
from segue.history.archive.store import archives_dir, current_folder
from segue.history.archive.unpacking import Skipped, unpack

FOLDER_NAME_LENGTH = 16
UNSAFE_URL_STARTS = ("-", "ext::", "fd::")  # git would take these as an option or a command to run


class ArchiveInfo(NamedTuple):
    """The archive in use.

    `url` is None for the private local archive. `suggested` is a URL that this repository's settings name.
    """

    url: str | None
    path: str
    entries: int
    skipped: list[Skipped]
    suggested: str | None


def archive_init(url: str | None = None, *, may_prompt: bool = False) -> ArchiveInfo:
    """Use the git repository at `url` as the archive from now on. Without `url`, use a private local archive.

    An earlier archive stays on disk. `may_prompt` lets git ask for a password.
    """
    suggested = None if url else suggestion()
    if url is not None:
        url = checked_url(url)
    name = _folder_name(url)
    repository = Repository(archives_dir() / name, may_prompt)
    with repository.locked():
        if not repository.path.exists():
            _create(repository, url)
        elif url:  # the same repository, perhaps by another protocol
            repository.run("config", "remote.origin.url", url)
        repository.follow_a_real_branch()
        changes = unpack(repository)
        write_atomically(archives_dir() / "current", [name.encode()])
    return ArchiveInfo(
        url=shown_url(repository),
        path=str(repository.path),
        entries=changes.entries,
        skipped=changes.skipped,
        suggested=suggested,
    )


def current(may_prompt: bool = False) -> Repository:
    """Return the archive in use, or raise `no_archive`."""
    if folder := current_folder():
        repository = Repository(folder, may_prompt)
        if repository.path.exists():
            return repository
    hint = "Run segue archive init for a private archive, or segue archive init URL for a team's."
    if url := suggestion():
        hint = f"This repository suggests an archive. If you trust it, run: segue archive init {shlex.quote(url)}"
    raise SegueError("no_archive", "You have no archive yet.", hint)


def has_archive() -> bool:
    """Say whether an archive is in use, so that `current` will not raise."""
    folder = current_folder()
    return folder is not None and Repository(folder).path.exists()


def suggestion() -> str | None:
    """Return the archive URL in this repository's settings.

    The URL is only ever shown, because a cloned repository must not decide where private conversations go.
    """
    section = project_settings(WorkCopy.at()).section("archive", {"url": str})
    return section.values.get("url")


def shown_url(repository: Repository) -> str | None:
    """Return the remote's URL without any login or password in it."""
    if not repository.url:
        return None
    return re.sub(r"://[^/]+@", "://", repository.url)


def checked_url(url: str) -> str:
    """Refuse a URL that is blank or unsafe, and make a local path absolute."""
    if not url.strip() or url.startswith(UNSAFE_URL_STARTS):
        hint = "Give a URL or a path that git clone accepts."
        raise SegueError("usage", f"{url!r} is not the URL of a repository.", hint)
    path = os.path.expanduser(url)
    return os.path.realpath(path) if os.path.exists(path) else url


def _folder_name(url: str | None) -> str:
    """Name an archive's folder. Every URL of one repository gives the same name."""
    if not url:
        return "local"
    return hashlib.sha256(git.identity(url).encode()).hexdigest()[:FOLDER_NAME_LENGTH]


def _create(repository: Repository, url: str | None) -> None:
    """Clone or create the repository under another name, and rename it once it is complete."""
    make_private_dirs(repository.folder)
    draft = repository.folder / "draft.git"
    shutil.rmtree(draft, ignore_errors=True)
    if url:
        options = ["--quiet", "--bare", "--no-local", "--origin=origin"]
        command = ["-c", "init.defaultBranch=main", "clone", *options, "--", url, str(draft)]
        git.git(repository.folder, *command, timeout=NETWORK_SECONDS, may_prompt=repository.may_prompt)
    else:
        git.git(repository.folder, "init", "--quiet", "--bare", "--initial-branch=main", str(draft))
    for name, value in SETTINGS.items():
        git.git(draft, "--git-dir=.", "config", name, value)
    draft.rename(repository.path)
