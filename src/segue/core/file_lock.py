"""The system call that locks an open file."""

import sys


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
