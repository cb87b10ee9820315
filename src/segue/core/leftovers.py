"""Clear the temporary files and folders that a killed command left behind.

While a temporary path is in use, a locked note in Segue's state folder names it. A kill frees the lock, so the next
command knows that the path is abandoned. Nothing is ever deleted merely because its name looks temporary.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.file_lock import try_lock
from segue.core.paths import state_dir

NOTE_PREFIX = "in-use-"
END_OF_PATH = b"\0"
LONGEST_NOTE = 1 << 16


@contextmanager
def cleared_after_kill(path: Path) -> Iterator[None]:
    """Have the next command delete `path` if this process is killed inside the block.

    Where the state folder is missing or cannot be written, as in a sandbox, the block runs without that promise.
    """
    content = os.fsencode(path.absolute()) + END_OF_PATH
    with ExitStack() as held:
        with suppress(OSError, SegueError):
            descriptor = held.enter_context(_held_note(state_dir() / _note_name(content)))
            os.write(descriptor, content)
        yield


@contextmanager
def scratch_folder(prefix: str, parent: Path | None = None) -> Iterator[Path]:
    """Yield a new private folder that is deleted afterwards. By default, it is among the system's temporary files."""
    import tempfile

    folder = tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
    with cleared_after_kill(Path(folder.name)), folder:
        yield Path(folder.name)


def clear_leftovers() -> None:
    """Delete every noted path whose command has died. This never fails, and costs one listing if there are none."""
    try:
        folder = state_dir()
        notes = [name for name in os.listdir(folder) if name.startswith(NOTE_PREFIX)]
    except (OSError, SegueError):
        return
    for name in notes:
        with suppress(OSError), _held_note(folder / name) as descriptor:
            content = os.read(descriptor, LONGEST_NOTE)
            if _note_name(content) == name:  # half of a path could name a folder that must stay
                _delete(Path(os.fsdecode(content.removesuffix(END_OF_PATH))))


@contextmanager
def _held_note(note: Path) -> Iterator[int]:
    """Lock a note, and delete it afterwards. Raises BlockingIOError if another command has the note."""
    descriptor = os.open(note, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
    is_ours = False
    try:
        is_ours = try_lock(descriptor) and os.path.samestat(os.fstat(descriptor), note.stat())
        if not is_ours:
            raise BlockingIOError
        yield descriptor
    finally:
        os.close(descriptor)
        if is_ours:
            with suppress(OSError):
                note.unlink()


def _note_name(content: bytes) -> str:
    """Name a note after its path, so that a retry which uses the same path also holds the same lock."""
    return f"{NOTE_PREFIX}{zlib.crc32(content):08x}"


def _delete(path: Path) -> None:
    import shutil

    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
