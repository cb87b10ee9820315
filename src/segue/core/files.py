"""Owner-only files that appear whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from segue.core.leftovers import cleared_after_kill

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700


def make_private_dirs(folder: Path) -> list[Path]:
    """Create `folder` and its missing parents, owner-only. Returns the folders created, innermost first."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    for path in reversed(missing):
        path.mkdir(mode=PRIVATE_FOLDER, exist_ok=True)
    return missing


def private_file(path: Path) -> Path:
    """Create `path` owner-only if it is missing, before a library would create it readable by all. Returns `path`."""
    if not path.exists():
        make_private_dirs(path.parent)
        path.touch(mode=PRIVATE_FILE)
    return path


def write_atomically(path: Path, chunks: Iterable[bytes], draft: Path | None = None) -> None:
    """Write or replace `path`, by writing a draft and renaming it. A failure removes what this call created.

    The caller holds a lock on `path`. So the draft's name can be fixed. The next command clears a draft left by a kill.
    """
    draft = draft or path.with_name(f".{path.name}.draft")
    new_folders = make_private_dirs(path.parent)
    try:
        with cleared_after_kill(draft):
            draft.unlink(missing_ok=True)
            with open(draft, "xb", opener=_open_private) as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink(missing_ok=True)
            for folder in new_folders:
                folder.rmdir()
        raise


def write_new(path: Path, chunks: Iterable[bytes], draft: Path | None = None) -> None:
    """Write a new file atomically. Raises FileExistsError if something is already at `path`."""
    if os.path.lexists(path):
        raise FileExistsError(f"{path} is in the way")
    write_atomically(path, chunks, draft)


def write_new_folder(folder: Path, files: Mapping[str, Iterable[bytes]], draft: Path) -> None:
    """Write a new folder whose files appear together, by filling the folder `draft` and renaming it.

    `files` has each file's content, by the file's path inside the folder. The caller holds a lock on `folder`.
    """
    import shutil

    with cleared_after_kill(draft):
        shutil.rmtree(draft, ignore_errors=True)  # a killed write may have left it
        try:
            for name, chunks in files.items():
                write_new(draft / name, chunks)
            make_private_dirs(folder.parent)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, PRIVATE_FILE)
