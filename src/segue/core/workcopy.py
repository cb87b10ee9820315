"""The working copy that a folder is in, found without starting git."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.paths import is_repository

PROJECT_FILE = "segue.toml"
FOLDER = ".segue"
WORKTREES = "worktrees"


class WorkCopy(NamedTuple):
    """A checkout, or a plain project folder. `main` is the main worktree, where the others find what they share."""

    root: Path
    main: Path
    is_git: bool

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None = None) -> "WorkCopy":
        """Find the working copy around a folder. Outside git, that is the nearest folder with a segue.toml."""
        start = Path(os.path.expanduser(folder or ".")).resolve()
        upwards = (start, *start.parents)
        for path in upwards:
            if is_repository(path):
                return cls(root=path, main=_main_worktree(path), is_git=True)
        for path in upwards:
            if os.path.exists(path / PROJECT_FILE):
                return cls(root=path, main=path, is_git=False)
        return cls(root=start, main=start, is_git=False)

    def owner(self) -> "WorkCopy":
        """Return the user's working copy if this is a task's worktree, or else this working copy.

        The lease is in the user's working copy, and so are the settings that no builder can edit.
        """
        parent = self.root.parent
        is_task_worktree = parent.parts[-2:] == (FOLDER, WORKTREES)
        return WorkCopy.at(parent.parent.parent) if is_task_worktree else self

    def settings_file(self) -> Path:
        """Return the path of segue.toml. A worktree without its own uses the main worktree's."""
        own = self.root / PROJECT_FILE
        return own if own.exists() else self.main / PROJECT_FILE

    def is_set_up(self) -> bool:
        """Say whether this working copy has a segue.toml."""
        return self.settings_file().exists()

    def require_git(self) -> None:
        """Raise `invalid_workspace` unless this is a git repository."""
        if not self.is_git:
            raise SegueError(
                "invalid_workspace", f"{self.root} is not in a git repository.", "Run this in a repository."
            )

    def require_set_up(self) -> None:
        """Raise `not_initialized` unless this working copy has a segue.toml."""
        if not self.is_set_up():
            raise SegueError("not_initialized", f"{self.root} has no {PROJECT_FILE}.", "Run segue init --apply there.")


def is_in_task_worktree(folder: Path) -> bool:
    """Say whether a folder is in a worktree that Segue made for a run. The folder need not exist any more."""
    return any(parent.parts[-2:] == (FOLDER, WORKTREES) for parent in folder.parents)


def state_file(root: Path, name: str, create: bool = False) -> Path:
    """Return a path in `.segue/`. With `create`, also make its folder, which keeps itself out of git.

    A link on the way is refused, since a clone may bring one.
    """
    folder = root / FOLDER
    file = folder / name
    ignore_file = folder / ".gitignore"
    for path in (folder, file.parent, file, ignore_file):
        if path.is_symlink():
            raise SegueError("unsafe_path", f"{path} is a link.", "Remove it.")
    if create:
        folder.mkdir(mode=0o700, exist_ok=True)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        if not ignore_file.exists() or ignore_file.stat().st_size == 0:  # a kill can leave it empty
            ignore_file.write_text("*\n")
    return file


def _main_worktree(root: Path) -> Path:
    """Follow a linked worktree's `.git` file to the main worktree. Any other working copy is its own main."""
    with suppress(OSError, ValueError):
        pointer = (root / ".git").read_text(encoding="utf-8")
        git_folder = root / pointer.removeprefix("gitdir:").strip()
        common_path = (git_folder / "commondir").read_text(encoding="utf-8").strip()
        common = (git_folder / common_path).resolve()
        return common.parent if common.name == ".git" else common  # a bare repository has no main worktree
    return root
