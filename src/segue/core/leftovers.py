"""Clear the temporary files and folders that a killed command left behind.

While a temporary path is in use, a locked note in Segue's state folder names it. A kill frees the lock, so the next
command knows that the path is abandoned. Nothing is ever deleted merely because its name looks temporary.
"""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.file_lock import try_lock
from segue.core.paths import state_dir
from segue.core.system import is_windows

NOTE_PREFIX = "in-use-"
END_OF_PATH = b"\0"
LONGEST_NOTE = 1 << 16
CLEARING_SECONDS = 10  # how long to wait for another command that is deleting the same path
POLL_SECONDS = 0.01


@contextmanager
def cleared_after_kill(path: Path) -> Iterator[None]:
    """Have the next command delete `path` if this process is killed inside the block.

    If another command is deleting what an earlier kill left at `path`, the block waits for that command.
    Where the state folder is missing or cannot be written, as in a sandbox, the block runs without that promise.
    """
    content = os.fsencode(path.absolute()) + END_OF_PATH
    with ExitStack() as held:
        with suppress(OSError, SegueError):
            descriptor = held.enter_context(_held_note(state_dir() / _note_name(content), CLEARING_SECONDS))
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
            path = _path_in(descriptor, name)
            if path:
                _delete(path)


def _path_in(descriptor: int, note_name: str) -> Path | None:
    """Return the path that a note names. Returns None if the note is incomplete, or belongs to another user."""
    if not is_windows() and os.fstat(descriptor).st_uid != os.geteuid():  # as under sudo, with the user's home
        return None
    content = os.read(descriptor, LONGEST_NOTE)
    is_whole = content.endswith(END_OF_PATH) and _note_name(content) == note_name
    if not is_whole:  # half of a path could name a folder that must stay
        return None
    return Path(os.fsdecode(content.removesuffix(END_OF_PATH)))


@contextmanager
def _held_note(note: Path, seconds: float = 0) -> Iterator[int]:
    """Lock a note, and delete it afterwards. Raises BlockingIOError if another command keeps it beyond `seconds`."""
    deadline = time.monotonic() + seconds
    while (descriptor := _open_locked(note)) is None:
        if time.monotonic() >= deadline:
            raise BlockingIOError
        time.sleep(POLL_SECONDS)
    try:
        yield descriptor
    finally:
        _release(note, descriptor)


def _open_locked(note: Path) -> int | None:
    """Open and lock a note. Returns None if another command holds the note, or has just deleted it."""
    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)
    descriptor = os.open(note, flags, 0o600)
    with ExitStack() as on_failure, suppress(FileNotFoundError):
        on_failure.callback(os.close, descriptor)
        if try_lock(descriptor) and os.path.samestat(os.fstat(descriptor), note.stat()):
            on_failure.pop_all()
            return descriptor
    return None


def _release(note: Path, descriptor: int) -> None:
    """Delete a note and free its lock.

    The note must stop naming its path before the lock is free. Otherwise another command would take the path for
    abandoned, and delete it while its next user is writing.
    """
    if is_windows():  # there, an open file cannot be deleted
        with suppress(OSError):
            os.ftruncate(descriptor, 0)
        os.close(descriptor)
        with suppress(OSError):
            note.unlink()
    else:
        with suppress(OSError):
            note.unlink()
        os.close(descriptor)


def _note_name(content: bytes) -> str:
    """Name a note after its path, so that a retry which uses the same path also holds the same lock."""
    return f"{NOTE_PREFIX}{zlib.crc32(content):08x}"


def _delete(path: Path) -> None:
    import shutil

    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
