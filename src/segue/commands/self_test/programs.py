"""Find the real program behind a command, and the folders that the program needs in order to run."""

import os
import subprocess
from pathlib import Path

from segue.commands.self_test.outcome import Skip
from segue.core.system import find_program

MANAGER_SECONDS = 20
# Each of these prints the real program for `MANAGER which NAME`.
VERSION_MANAGERS = ("mise", "asdf", "volta", "nodenv", "pyenv")


def real_program(name: str) -> Path | None:
    """Return the file that the command `name` runs, or None if the command is not on the PATH.

    A version manager's shim needs the real home, so the manager is asked for the program behind the shim.
    Raises Skip if no manager answers, or if the program is a snap.
    """
    found = find_program(name)
    if not found:
        return None
    command = Path(found)
    program = command.resolve()
    if program.name == "snap":
        raise Skip(f"{name} is a snap, and a snap ignores a throwaway home")
    is_shim = command.parent.name == "shims" or program.name == "volta-shim"
    if not is_shim:
        return program

    # A manager's name is in its folder, as in ~/.asdf/shims, or the shim is a link to the manager itself.
    folder_names = {part.lstrip(".") for part in command.parts}
    for manager in VERSION_MANAGERS:
        if manager in folder_names or program.name.startswith(manager):
            answer = _ask_manager(manager, name)
            if answer and answer != program:
                return answer
    raise Skip(f"{name} is a version manager's shim; put the folder of the real program first on the PATH")


def _ask_manager(manager: str, name: str) -> Path | None:
    try:
        done = subprocess.run([manager, "which", name], input=b"", capture_output=True, timeout=MANAGER_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    answer = Path(os.fsdecode(done.stdout).strip())
    if done.returncode or not answer.is_file():
        return None
    return answer.resolve()


def installation_of(program: Path) -> list[Path]:
    """Return the paths that may hold a program's own files: the program, its folder, and its package."""
    paths = [program, program.parent]
    if program.parent.name == "bin":
        paths.append(program.parent.parent)
    # npm puts a package's dependencies beside the package.
    paths += [folder for folder in program.parents if folder.name == "node_modules"]
    return paths
