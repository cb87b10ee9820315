"""Which files and projects a checkout and its worktree have."""

import os
from functools import cached_property
from pathlib import Path, PurePosixPath

from segue.core.git import git, split_entries
from segue.core.workcopy import FOLDER
from segue.work.worktree import Worktree

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
NODE_MANIFESTS = ("package.json",)


class Layout:
    """The user's checkout and one of its worktrees. Each list of files is read once, so make a new layout to reread."""

    def __init__(self, worktree: Worktree) -> None:
        workcopy = worktree.workcopy
        self.checkout = workcopy.root
        self.worktree = worktree.path
        self._git_in_worktree = worktree.git
        # If the user works in a linked worktree, an editable install may still lead to the main one.
        self.checkouts = list(dict.fromkeys([workcopy.root, workcopy.main]))

    @cached_property
    def files(self) -> list[PurePosixPath]:
        """The files that git tracks in either place. A file that the builder deleted is thus still listed."""
        in_checkout = split_entries(git(self.checkout, "ls-files", "-z"))
        in_worktree = split_entries(self._git_in_worktree("ls-files", "-z"))
        return [PurePosixPath(name) for name in sorted({*in_checkout, *in_worktree})]

    def projects(self, manifests: tuple[str, ...]) -> list[PurePosixPath]:
        """Return the root, and each folder that has one of `manifests`, as relative paths."""
        folders = [file.parent for file in self.files if file.name in manifests and "node_modules" not in file.parts]
        return list(dict.fromkeys([PurePosixPath(), *folders]))

    def has_file_named(self, names: tuple[str, ...]) -> bool:
        """Say whether any tracked file has one of these names."""
        return any(file.name in names for file in self.files)

    def has_python(self) -> bool:
        """Say whether the repository has any Python code."""
        return any(file.suffix == ".py" for file in self.files)

    def twin_of(self, path: str | Path) -> Path | None:
        """Return the worktree's counterpart of a path in the user's checkout, or None for any other path."""
        real = Path(os.path.realpath(path))
        if real.is_relative_to(self.worktree):
            return None
        for checkout in self.checkouts:
            if real.is_relative_to(checkout):
                relative = real.relative_to(checkout)
                is_segues_or_gits = relative.parts[:1] in [(FOLDER,), (".git",)]
                return None if is_segues_or_gits else self.worktree / relative
        return None
