"""Put conversations into the archive: pack them, ask, commit, send."""

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import IO

import msgspec

from segue.core import git
from segue.core.errors import SegueError, cause
from segue.core.files import write_atomically
from segue.history.archive.packing import Packer
from segue.history.archive.repository import Repository
from segue.history.archive.setup import current, shown_url
from segue.history.archive.store import Archive
from segue.history.archive.unpacking import unpack
from segue.history.batch import is_echo
from segue.history.index.catalog import Catalog
from segue.history.index.database import key_of
from segue.history.index.fulltext import Progress
from segue.history.stores import Failure, Found, chosen_tools, every_tool, find, scan


class Item(msgspec.Struct, frozen=True):
    tool: str
    id: str
    title: str
    path: str
    is_new: bool


class Push(msgspec.Struct):
    """`secrets` counts what was found in the new and changed entries, by kind. `images` cannot be scrubbed.

    `waiting` entries were committed earlier, and are sent along. `removed` ones have gone from the remote.
    `commit` is None if nothing was to be done.
    """

    url: str | None
    scrubbed: bool
    dry_run: bool
    entries: list[Item] = []
    unchanged: int = 0
    waiting: int = 0
    waiting_unscrubbed: int = 0
    removed: int = 0
    secrets: dict[str, int] = {}
    images: int = 0
    failures: list[Failure] = []
    commit: str | None = None


class PushOptions(msgspec.Struct, frozen=True):
    scrub: bool = True
    dry_run: bool = False
    confirm: Callable[[Push], bool] | bool = False
    progress: Progress | None = None
    may_prompt: bool = False


def archive_push(
    id: str | None = None,
    *,
    tool: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    scrub: bool = True,
    dry_run: bool = False,
    confirm: Callable[[Push], bool] | bool = False,
    progress: Progress | None = None,
    may_prompt: bool = False,
) -> Push:
    """Archive one conversation, or with no `id` all (of `tool`, in the workspace `cwd`).

    Sending to a remote needs `confirm`: True, or a function that is shown the preview. `may_prompt` lets git ask
    for a password.
    """
    repository = current(may_prompt)
    options = PushOptions(scrub, dry_run, confirm, progress, may_prompt)
    if id is not None:
        wanted = find(id, tool, archived=False)
        return push(repository, [each for each in scan([wanted.tool], []) if each.ref.id == wanted.ref.id], options)
    catalog = Catalog(chosen_tools(tool))
    rows = [row for row in catalog.select(cwd, None) if row.ending or row.unreadable]
    everything = {found.ref.key for found in scan(every_tool(), [])} if catalog.sources else set()
    sources = [catalog.found[row.key] for row in rows]
    sources = [each for each in sources if each.ref.key not in catalog.sources or not is_echo(each, everything)]
    return push(repository, sources, options, catalog.failures)


def check_consent(repository: Repository, options: PushOptions) -> None:
    if repository.url and not options.dry_run and options.confirm is False:
        hint = "Look at it with --dry-run, then add --yes."
        raise SegueError("prompt_refused", f"Pushing to {shown_url(repository)} needs your confirmation.", hint)


def push(
    repository: Repository, sources: list[Found], options: PushOptions, failures: list[Failure] | None = None
) -> Push:
    check_consent(repository, options)
    result = Push(shown_url(repository), options.scrub, options.dry_run, failures=list(failures or []))
    if waiting := repository.unsent():
        result.waiting, result.waiting_unscrubbed = len(waiting), repository.unscrubbed(waiting)
    sources = [each for each in sources if not isinstance(each.tool, Archive)]  # those are there, and may be another's
    if options.dry_run:
        _pack(repository, sources, options, result, None)
        return result
    try:
        with tempfile.TemporaryFile(dir=repository.folder) as spool:
            blobs, memo = _pack(repository, sources, options, result, spool)
            asks = repository.url and (blobs or result.waiting)
            if asks and callable(options.confirm) and not options.confirm(result):
                raise SegueError("cancelled", "Nothing was pushed.")
            with repository.locked():
                _commit(repository, spool, blobs)
                write_atomically(repository.folder / "pushed.json", [msgspec.json.encode(memo)])
                _send(repository, result)
    except OSError as error:
        hint = "Nothing was committed. Check the disk's space and permissions."
        raise SegueError("write_failed", f"Cannot write the archive: {cause(error)}", hint) from None
    return result


Memo = dict[str, tuple[str, bool, str, str]]
"""By conversation: the stamp and scrub setting that it was last packed with, and the entry's path and blob."""


def _pack(
    repository: Repository, sources: list[Found], options: PushOptions, result: Push, spool: IO[bytes] | None
) -> tuple[dict[str, str], Memo]:
    """Write the new and changed entries to `spool` for git, and return their blobs by path."""
    there = {path: file.blob for path, file in repository.everything().items()}
    algorithm = repository.run("rev-parse", "--show-object-format").decode().strip()
    packer, memo = Packer(repository.author, options.scrub, list(there)), _memo(repository)
    blobs: dict[str, str] = {}
    secrets: Counter[str] = Counter()
    for done, found in enumerate(sources):
        if options.progress:
            options.progress(done, len(sources))
        key, state = key_of(found).decode(errors="replace"), (found.ref.stamp, options.scrub)
        if key in memo and memo[key][:2] == state and there.get(memo[key][2]) == memo[key][3]:
            result.unchanged += 1
            continue
        try:
            packed = packer.pack(found)
        except SegueError as error:
            result.failures.append(Failure(found.ref.tool, found.ref.id, error.code, error.message))
            continue
        blob = hashlib.new(algorithm, b"blob %d\0%b" % (len(packed.data), packed.data)).hexdigest()
        memo[key] = (*state, packed.path, blob)
        if there.get(packed.path) == blob:
            result.unchanged += 1
            continue
        blobs[packed.path] = blob
        result.entries.append(Item(found.ref.tool, found.ref.id, packed.title, packed.path, packed.path not in there))
        result.images += packed.images
        secrets += packed.secrets
        if spool:
            spool.writelines([b"blob\ndata %d\n" % len(packed.data), packed.data, b"\n"])
    if options.progress:
        options.progress(len(sources), len(sources))
    result.secrets = dict(secrets.most_common())
    return blobs, memo


def _memo(repository: Repository) -> Memo:
    """Only a cache: without it, everything is packed again and found unchanged."""
    with suppress(OSError, ValueError):
        return msgspec.json.decode((repository.folder / "pushed.json").read_bytes(), type=Memo)
    return {}


def _commit(repository: Repository, spool: IO[bytes], blobs: dict[str, str]) -> None:
    if blobs:
        spool.write(b"done\n")
        spool.seek(0)
        try:
            repository.run("fast-import", "--quiet", "--done", "--depth=0", stdin=spool)
            repository.stage(blobs)
        except git.GitError as error:
            raise OSError(error.message) from None


def _send(repository: Repository, result: Push) -> None:
    try:
        result.commit = repository.send() if repository.unsent() else None
    except git.GitError as error:
        message = f"The commit is kept on this machine, but could not be sent: {error.message}"
        raise SegueError("push_failed", message, "The next push sends it.") from None
    finally:
        result.removed = unpack(repository).removed
