"""Take the entries out of git. An archive is untrusted, so no path in it ever becomes a path on this machine."""

import os
from pathlib import Path
from typing import NamedTuple

from segue.core.files import make_private_dirs
from segue.history.archive.entry import MAX_SIZE, header_in, short_name
from segue.history.archive.repository import File, Repository, blob_id
from segue.history.archive.unpacked import Unpacked

PLAIN_FILE_MODES = ("100644", "100755")
OWNER_ONLY = 0o600
SHA1_LENGTH = 40


class Skipped(NamedTuple):
    """A file in the archive that was not unpacked, and why."""

    path: str
    reason: str


class Changes(NamedTuple):
    """How many entries the archive has now, and how many were added, updated and removed."""

    entries: int
    added: int
    updated: int
    removed: int
    skipped: list[Skipped]


class _Revision(NamedTuple):
    """An entry's short name, and the id of one version of its content."""

    entry: str
    blob: str


def unpack(repository: Repository) -> Changes:
    """Make the folder of entries match the repository. The caller must hold the repository's lock."""
    folder = repository.folder / "entries"
    make_private_dirs(folder)
    on_disk = _unpacked_files(folder)

    skipped = []
    wanted: dict[_Revision, str] = {}  # the path of each in the archive
    for path, file in repository.everything().items():
        if reason := reason_to_skip(path, file):
            skipped.append(Skipped(path=path, reason=reason))
        elif path.endswith(".jsonl"):
            wanted[_Revision(entry=short_name(path), blob=file.blob)] = path

    missing = [revision for revision in wanted if revision not in on_disk]
    with repository.contents([revision.blob for revision in missing]) as contents:
        for revision, data in zip(missing, contents, strict=True):
            try:
                header = header_in(data)
            except ValueError as error:
                skipped.append(Skipped(path=wanted.pop(revision), reason=str(error)))
                continue
            name = Unpacked(tool=header.tool, id=header.id, entry=revision.entry, blob=revision.blob)
            _write(folder / name.file_name(), data)
    for revision in on_disk.keys() - wanted.keys():
        on_disk[revision].unlink()

    before = {revision.entry for revision in on_disk}
    after = {revision.entry for revision in wanted}
    written = {revision.entry for revision in missing if revision in wanted}
    return Changes(
        entries=len(after),
        added=len(after - before),
        updated=len(written & before),
        removed=len(before - after),
        skipped=skipped,
    )


def repair(path: Path) -> None:
    """Take an entry out of git again if its unpacked file has been damaged. A file with no clone is left as it is."""
    repository = Repository(path.parent.parent)
    if not repository.path.exists() or is_intact(path):
        return
    with repository.locked():
        _write(path, repository.run("cat-file", "blob", Unpacked.of(path.name).blob))


def is_intact(path: Path) -> bool:
    """Say whether an unpacked file has the content of the blob that its name gives."""
    blob = Unpacked.of(path.name).blob
    return blob_id(path.read_bytes(), hash_name(blob)) == blob


def hash_name(blob: str) -> str:
    """Name the hash that made a blob's id."""
    return "sha1" if len(blob) == SHA1_LENGTH else "sha256"


def _unpacked_files(folder: Path) -> dict[_Revision, Path]:
    files = {}
    for path in folder.glob("*,*,*,*.jsonl"):
        name = Unpacked.of(path.name)
        files[_Revision(entry=name.entry, blob=name.blob)] = path
    return files


def reason_to_skip(path: str, file: File) -> str | None:
    """Return why a file in the archive must not be read, or None if it is safe."""
    if file.mode not in PLAIN_FILE_MODES:
        return "it is a link"
    segments = path.replace("\\", "/").split("/")
    if any(segment in ("..", ".", "") for segment in segments):
        return "its name leads out of its folder"
    if file.size > MAX_SIZE:
        return f"it is over the limit of {MAX_SIZE // 1_000_000} MB"
    return None


def _write(path: Path, data: bytes) -> None:
    """Write a private file in one step. It is not synced, which would take minutes for thousands: git has the data."""
    draft = path.with_name("draft")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as file:
        file.write(data)
    draft.replace(path)
