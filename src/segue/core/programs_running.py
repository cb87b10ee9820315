"""Find the running processes of a program, by its name."""

import os
from typing import NamedTuple

from segue.core.paths import Place
from segue.core.system import is_windows

INTERPRETERS = ("node", "bun", "sh", "bash")


class Running(NamedTuple):
    """A process: its command line, and its current folder where the system shows that."""

    words: list[str]
    folder: str | None


def processes_of(program: str) -> list[Running] | None:
    """Return the processes that run `program`, or None on Windows, where a launcher hides the program's name."""
    if is_windows():
        return None
    import psutil  # slow to import, and seldom needed

    processes = []
    for process in psutil.process_iter(["cmdline", "cwd"]):
        words = process.info["cmdline"] or []
        if _program_name(words) == program.lower():
            processes.append(Running(words=words, folder=process.info["cwd"]))
    return processes


def may_be_running(program: str, workspace: str | None) -> bool:
    """Say whether `program` may be running in `workspace`. What cannot be seen counts as running."""
    processes = processes_of(program)
    if processes is None:
        return True
    return any(not (process.folder and workspace) or Place(process.folder).holds(workspace) for process in processes)


def _program_name(words: list[str]) -> str:
    """Return the name of the program in a command line, looking past an interpreter and its flags."""
    for word in words:
        name = os.path.basename(word).lstrip(".").partition(".")[0].lower()
        if name not in INTERPRETERS and not word.startswith("-"):
            return name
    return ""
