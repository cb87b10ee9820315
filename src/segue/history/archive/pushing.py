"""Put conversations into the archive: pack them, ask the user, commit, and send."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable
from typing import IO, NamedTuple

import msgspec

from segue.core import git
from segue.core.errors import SegueError, cause
from segue.core.files import write_atomically
from segue.history.archive.packing import Packed, Packer
from segue.history.archive.repository import Repository, blob_id
from segue.history.archive.setup import current, shown_url
from segue.history.archive.store import Archive
from segue.history.archive.unpacking import unpack
from segue.history.batch import is_echo
from segue.history.index.catalog import Catalog, Row
from segue.history.index.database import key_of
from segue.history.index.fulltext import Progress
from segue.history.reading import overview
from segue.history.stores import Failure, Found, chosen_tools, every_tool, find, scan

MEMO_FILE = "pushed.json"


class Item(msgspec.Struct, frozen=True):
    """An entry that a push adds or updates. `path` is its path in the archive.

    `shortened_by` says how many fewer messages the entry has than before, as after a rewind.
    """

    tool: str
    id: str
    title: str
    path: str
    is_new: bool
    shortened_by: int = 0


class Push(msgspec.Struct):
    """What a push did, or would do.

    - `secrets` counts what was found in the new and changed entries, by kind.
    - `images` counts their images, which cannot be scrubbed.
    - `waiting` counts the entries that were committed earlier and are sent along now.
    - `removed` counts the entries that have gone from the remote.
    - `commit` is None if there was nothing to send.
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
    """How to push. `archive_push` describes most fields.

    Two checks run under the archive's lock, and raise to stop the push: `check_packed` before anything is committed,
    and `check_waiting` before the commit is sent.
    """

    scrub: bool = True
    dry_run: bool = False
    confirm: Callable[[Push], bool] | bool = False
    progress: Progress | None = None
    may_prompt: bool = False
    check_packed: Callable[[Repository], None] | None = None
    check_waiting: Callable[[Repository], None] | None = None


class _PackedAs(NamedTuple):
    """The stamp and scrub setting that a conversation was last packed with, and the entry that this gave."""

    stamp: str
    scrub: bool
    path: str
    blob: str


_Memo = dict[str, _PackedAs]
"""Lets a push skip unchanged conversations without reading them. It is keyed by the conversation's index key."""


class PastPushes:
    """Says what became of the conversations that this machine has pushed, without reading any conversation."""

    def __init__(self, repository: Repository) -> None:
        self._memo = _load_memo(repository)
        self._paths = repository.everything().keys()

    def is_unchanged(self, found: Found) -> bool:
        """Say whether a conversation has been pushed as it is now."""
        last = self._memo.get(_memo_key(found))
        return last is not None and last.stamp == found.ref.stamp

    def was_removed(self, found: Found) -> bool:
        """Say whether a conversation was pushed, and its entry has since been removed from the archive."""
        last = self._memo.get(_memo_key(found))
        return last is not None and last.path not in self._paths

    def is_archived(self, found: Found) -> bool:
        """Say whether the archive has a conversation as it is now."""
        return self.is_unchanged(found) and not self.was_removed(found)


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
    """Add a conversation to the archive, with its secrets scrubbed unless `scrub` is false.

    Without `id`, add every conversation, or only those of `tool` or of the workspace `cwd`. Sending to a remote needs
    `confirm`: either True, or a function that is shown the preview. `may_prompt` lets git ask for a password.
    """
    repository = current(may_prompt)
    options = PushOptions(scrub=scrub, dry_run=dry_run, confirm=confirm, progress=progress, may_prompt=may_prompt)
    if id is None:
        catalog = Catalog(chosen_tools(tool), every_file=True)
        sources = worth_archiving(catalog, catalog.select(cwd, since=None))
        return push(repository, _newest_in_each_workspace(sources), options, catalog.failures)

    wanted = find(id, tool, archived=False)
    files = [found for found in scan([wanted.tool], [], every_file=True) if found.ref.id == wanted.ref.id]
    return push(repository, _newest_in_each_workspace(files), options)


def check_consent(repository: Repository, options: PushOptions) -> None:
    """Raise `prompt_refused` if a push would reach a remote and there is no way to get the user's consent."""
    if repository.url and not options.dry_run and options.confirm is False:
        hint = "Preview it with --dry-run, then add --yes."
        raise SegueError("prompt_refused", f"Pushing to {shown_url(repository)} needs your confirmation.", hint)


def push(
    repository: Repository, sources: list[Found], options: PushOptions, failures: list[Failure] | None = None
) -> Push:
    """Pack `sources`, commit them and send them. `failures` are earlier failures to include in the result."""
    check_consent(repository, options)
    result = Push(
        url=shown_url(repository), scrubbed=options.scrub, dry_run=options.dry_run, failures=list(failures or [])
    )
    if waiting := repository.unsent():
        result.waiting = len(waiting)
        result.waiting_unscrubbed = repository.unscrubbed(waiting)

    # An archived conversation is in the archive already, and may be someone else's.
    sources = [found for found in sources if not isinstance(found.tool, Archive)]
    if options.dry_run:
        _Packing(repository, options, result, spool=None).pack_all(sources)
        return result

    try:
        with tempfile.TemporaryFile(dir=repository.folder) as spool:
            packing = _Packing(repository, options, result, spool)
            packing.pack_all(sources)
            sends_something = repository.url and (packing.blobs or result.waiting)
            if sends_something and callable(options.confirm) and not options.confirm(result):
                raise SegueError("cancelled", "Nothing was pushed.")
            with repository.locked():
                if options.check_packed:
                    options.check_packed(repository)
                _commit(repository, spool, packing.blobs)
                _add_to_memo(repository, packing.packed_as)
                _send(repository, result, options)
    except OSError as error:
        hint = "Nothing was committed. Check the disk's space and permissions."
        raise SegueError("write_failed", f"Cannot write the archive: {cause(error)}", hint) from None
    return result


def _newest_in_each_workspace(files: list[Found]) -> list[Found]:
    """Of the files that share an id, keep the newest in each workspace, since each workspace gets one entry."""
    file_counts = Counter(found.ref.key for found in files)
    kept = [found for found in files if file_counts[found.ref.key] == 1]
    sharing = [found for found in files if file_counts[found.ref.key] > 1]
    newest = {}
    for found in sorted(sharing, key=lambda found: (found.ref.modified, found.ref.size, found.ref.path)):
        try:
            newest[found.ref.key, overview(found, None).workspace] = found
        except SegueError:
            kept.append(found)  # packing reports it as a failure
    return [*kept, *newest.values()]


def worth_archiving(catalog: Catalog, rows: list[Row]) -> list[Found]:
    """Return the conversations of these rows, except empty conversations and untouched copies."""
    sources = [catalog.found[row.key] for row in rows if row.ending or row.unreadable]
    copies = catalog.sources
    if not (sources and copies):
        return sources
    everything = {found.ref.key for found in scan(every_tool(), failures=[])}
    return [found for found in sources if not (found.ref.key in copies and is_echo(found, everything))]


class _Packing:
    """Packs the new and changed conversations of one push, and counts them in `result`.

    Their entries go to the file `spool` as input for `git fast-import`, so nothing enters the repository before the
    user has agreed. `blobs` has the id that git will give each entry, by path.
    """

    def __init__(self, repository: Repository, options: PushOptions, result: Push, spool: IO[bytes] | None) -> None:
        self._repository = repository
        self._options = options
        self._result = result
        self._spool = spool
        self._archived = {path: file.blob for path, file in repository.everything().items()}
        self._hash_name = repository.run("rev-parse", "--show-object-format").decode().strip()
        self._packer = Packer(repository.author, options.scrub, list(self._archived))
        self._secrets: Counter[str] = Counter()
        self._memo = _load_memo(repository)
        self.packed_as: _Memo = {}
        self.blobs: dict[str, str] = {}

    def pack_all(self, sources: list[Found]) -> None:
        progress = self._options.progress
        for done, found in enumerate(sources):
            if progress:
                progress(done, len(sources))
            self._pack(found)
        if progress:
            progress(len(sources), len(sources))
        self._result.secrets = dict(self._secrets.most_common())

    def _pack(self, found: Found) -> None:
        ref = found.ref
        key = _memo_key(found)
        if self._is_up_to_date(self._memo.get(key), ref.stamp):
            self._result.unchanged += 1
            return
        try:
            packed = self._packer.pack(found)
            blob = blob_id(packed.data, self._hash_name)
            shortened_by = self._shortening(ref.id, packed, blob)
        except SegueError as error:
            self._result.failures.append(Failure(tool=ref.tool, id=ref.id, code=error.code, message=error.message))
            return

        self.packed_as[key] = _PackedAs(stamp=ref.stamp, scrub=self._options.scrub, path=packed.path, blob=blob)
        if self._archived.get(packed.path) == blob:
            self._result.unchanged += 1
        else:
            self._add(found, packed, blob, shortened_by)

    def _shortening(self, conversation_id: str, packed: Packed, blob: str) -> int:
        """Return how many fewer messages an entry would have than it has now.

        Raises `unreadable` if the conversation is shorter because it is damaged, or has merely lost its end.
        """
        archived_blob = self._archived.get(packed.path)
        if archived_blob in (None, blob):
            return 0
        _, _, archived = self._repository.run("cat-file", "blob", str(archived_blob)).partition(b"\n")
        _, _, current = packed.data.partition(b"\n")
        missing = archived.count(b"\n") - current.count(b"\n")
        if missing <= 0:
            return 0
        if packed.is_damaged or archived.startswith(current):
            fault = "is damaged" if packed.is_damaged else "has lost its end"
            raise SegueError("unreadable", f"{conversation_id} {fault}, so its longer entry in the archive is kept.")
        return missing

    def _add(self, found: Found, packed: Packed, blob: str, shortened_by: int) -> None:
        self.blobs[packed.path] = blob
        is_new = packed.path not in self._archived
        item = Item(
            tool=found.ref.tool,
            id=found.ref.id,
            title=packed.title,
            path=packed.path,
            is_new=is_new,
            shortened_by=shortened_by,
        )
        self._result.entries.append(item)
        self._result.images += packed.images
        self._secrets += packed.secrets
        if self._spool:
            self._spool.writelines([b"blob\ndata %d\n" % len(packed.data), packed.data, b"\n"])

    def _is_up_to_date(self, last: _PackedAs | None, stamp: str) -> bool:
        if not last or last.stamp != stamp or last.scrub != self._options.scrub:
            return False
        return self._archived.get(last.path) == last.blob


def _memo_key(found: Found) -> str:
    return key_of(found).decode(errors="replace")


def _load_memo(repository: Repository) -> _Memo:
    """Load the memo, which is only a cache. Without it, everything is packed again and found unchanged."""
    try:
        return msgspec.json.decode((repository.folder / MEMO_FILE).read_bytes(), type=_Memo)
    except (OSError, ValueError):
        return {}


def _add_to_memo(repository: Repository, packed_as: _Memo) -> None:
    """Add to the memo as it is now, since another push may have changed it. The caller must hold the archive's lock."""
    memo = _load_memo(repository) | packed_as
    write_atomically(repository.folder / MEMO_FILE, [msgspec.json.encode(memo)])


def _commit(repository: Repository, spool: IO[bytes], blobs: dict[str, str]) -> None:
    """Import the spooled entries, and add them to the unsent commit."""
    if not blobs:
        return
    spool.write(b"done\n")
    spool.seek(0)
    try:
        repository.run("fast-import", "--quiet", "--done", "--depth=0", stdin=spool)
        repository.stage(blobs)
    except git.GitError as error:
        raise OSError(error.message) from None  # reported as `write_failed`


def _send(repository: Repository, result: Push, options: PushOptions) -> None:
    """Send the unsent commit. The entries are unpacked even if that fails, so that they can be searched."""
    try:
        if options.check_waiting:
            options.check_waiting(repository)
        result.commit = repository.send() if repository.unsent() else None
    except git.GitError as error:
        message = f"The commit is kept on this machine, but could not be sent: {error.message}"
        raise SegueError("push_failed", message, "The next push sends it.") from None
    finally:
        result.removed = unpack(repository).removed
