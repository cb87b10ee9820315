"""The system calls that lock an open file."""

import sys
from pathlib import Path


def try_lock(descriptor: int) -> bool:
    """Lock an open file if nobody else has, and say whether that worked.

    This makes the system call itself, since importing a locking library takes longer than a hook may.
    """
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def is_held(path: Path) -> bool:
    """Say whether another program has locked the file at `path`. A file that cannot be opened counts as free."""
    try:
        with open(path, "rb") as file:
            if sys.platform == "win32":
                return not try_lock(file.fileno())
            import fcntl

            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # shared, so that two who ask do not see each other
    except BlockingIOError:
        return True
    except OSError:
        return False
    return False
