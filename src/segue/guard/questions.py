"""What the guard has to ask git. Most commands need no question, and so no process."""

from segue.guard.shell import UNKNOWN


def ask_git(cwd: str, *arguments: str) -> str | None:
    from segue.core.git import try_git

    if UNKNOWN in cwd + "".join(arguments):
        return None
    return try_git(cwd, "-c", "core.fsmonitor=false", *arguments, timeout=2)
