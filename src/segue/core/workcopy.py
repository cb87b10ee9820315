"""The working copy that a folder is in, found without starting git."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.paths import is_repository

PROJECT_FILE = "segue.toml"
FOLDER, WORKTREES = ".segue", "worktrees"


class WorkCopy(NamedTuple):
    """`main` is the repository's main worktree, where the others find what they share."""

    root: Path
    main: Path
    is_git: bool

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None = None) -> "WorkCopy":
        start = Path(os.path.expanduser(folder or ".")).resolve()
        chain = (start, *start.parents)
        if root := next(filter(is_repository, chain), None):
            return cls(root, _main_worktree(root), True)
        root = next((each for each in chain if os.path.exists(each / PROJECT_FILE)), start)
        return cls(root, root, False)

    def owner(self) -> "WorkCopy":
        """For a task's worktree, the user's working copy: the lease is there, and settings that no builder edits."""
        above = self.root.parent
        return WorkCopy.at(above.parent.parent) if above.parts[-2:] == (FOLDER, WORKTREES) else self

    def settings_file(self) -> Path:
        """A worktree uses the main one's until the file is committed."""
        own = self.root / PROJECT_FILE
        return own if own.exists() else self.main / PROJECT_FILE

    def is_set_up(self) -> bool:
        return self.settings_file().exists()

    def require_git(self) -> None:
        if not self.is_git:
            raise SegueError("invalid_workspace", f"{self.root} is not in a git repository.", "Run this in one.")

    def require_set_up(self) -> None:
        if not self.is_set_up():
            raise SegueError("not_initialized", f"{self.root} has no {PROJECT_FILE}.", "Run segue init --apply there.")


def state_file(root: Path, name: str, create: bool = False) -> Path:
    """A path in `.segue/`, which keeps itself out of git. A link is refused, since a clone may bring one."""
    folder = root / FOLDER
    for path in (folder, (folder / name).parent, folder / name, folder / ".gitignore"):
        if path.is_symlink():
            raise SegueError("unsafe_path", f"{path} is a link.", "Remove it.")
    if create:
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / name).parent.mkdir(mode=0o700, exist_ok=True)
        if not ((ignore := folder / ".gitignore").exists() and ignore.stat().st_size):  # a kill can leave it empty
            ignore.write_text("*\n")
    return folder / name


def _main_worktree(root: Path) -> Path:
    with suppress(OSError, ValueError):
        own = root / (root / ".git").read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        common = (own / (own / "commondir").read_text(encoding="utf-8").strip()).resolve()
        return common.parent if common.name == ".git" else common  # a bare repository has no main worktree
    return root
