"""A worktree's environment as it is saved, and the variables that a command in that worktree gets."""

import filecmp
import os
import shlex
from pathlib import Path

import msgspec

from segue.core.files import write_atomically
from segue.work.environment.copying import move_paths
from segue.work.environment.layout import Layout

VERSION = 1
RECORD = "environment.json"
SCRIPT = "activate"
# Variables that may name the user's checkout or virtualenv
PATH_VARIABLES = ("PATH", "PYTHONPATH", "MYPYPATH", "NODE_PATH", "VIRTUAL_ENV", "UV_PROJECT", "UV_PROJECT_ENVIRONMENT")
UV_FILES = ("pyproject.toml", "uv.lock")


class Environment(msgspec.Struct):
    """What was made for one worktree. It is saved, because a run may be resumed from another shell."""

    version: int = VERSION
    moves: dict[str, str] = {}  # where each of the user's folders has its counterpart
    virtualenvs: list[str] = []  # the copies
    active: str | None = None  # the copy that commands get without naming it
    python_path: list[str] = []  # folders that Python must search first

    def variables(self, layout: Layout) -> dict[str, str]:
        """Return the variables to set for a command in the worktree."""
        variables = {}
        for name in PATH_VARIABLES:
            entries = os.environ.get(name, "").split(os.pathsep)
            moved = [self._moved(entry) for entry in entries]
            if moved != entries:
                variables[name] = os.pathsep.join(moved)

        if self.active:
            variables["VIRTUAL_ENV"] = self.active
            _put_first(variables, "PATH", [os.path.join(self.active, "bin")])
        if self.python_path:
            _put_first(variables, "PYTHONPATH", self.python_path)
        if self.virtualenvs and _has_users_dependencies(layout):
            # `uv run` would build the project again because its files are newer, and that needs the network.
            variables["UV_NO_SYNC"] = "1"
        return variables

    def _moved(self, entry: str) -> str:
        """Return the worktree's counterpart of a folder, if there is one. A folder of untracked programs stays."""
        moved = move_paths(entry, self.moves) if self.moves else entry
        return moved if os.path.exists(moved) else entry


def load(folder: Path) -> Environment | None:
    """Read the environment that is saved in `folder`, or return None if none can be read."""
    try:
        environment = msgspec.json.decode((folder / RECORD).read_bytes(), type=Environment)
    except (OSError, msgspec.DecodeError):
        return None
    return environment if environment.version == VERSION else None


def save(folder: Path, environment: Environment) -> None:
    """Save the environment in `folder`."""
    write_atomically(folder / RECORD, [msgspec.json.encode(environment)])


def write_script(folder: Path, variables: dict[str, str]) -> Path:
    """Write a script that sets `variables` in a shell that Segue did not start, and return its path."""
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()]
    write_atomically(folder / SCRIPT, [os.fsencode(line) for line in lines])
    return folder / SCRIPT


def _put_first(variables: dict[str, str], name: str, folders: list[str]) -> None:
    current = variables.get(name, os.environ.get(name, ""))
    entries = [*folders, *filter(None, current.split(os.pathsep))]
    variables[name] = os.pathsep.join(dict.fromkeys(entries))


def _has_users_dependencies(layout: Layout) -> bool:
    """Say whether the worktree asks uv for the same packages as the checkout does."""
    names = [str(file) for file in layout.files if file.name in UV_FILES]
    same, _, _ = filecmp.cmpfiles(layout.checkout, layout.worktree, names, shallow=False)
    return bool(names) and len(same) == len(names)
