"""Run the commit hooks of the user's own checkout on the files of a worktree.

A builder can edit a hook or its settings like any other file. So a hook's program is always taken from the user's
checkout, and the user's settings stand in the worktree for as long as the hooks run.
"""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segue.core.git import git, try_git
from segue.work.worktree import Worktree

# Where pre-commit, husky, lefthook, lint-staged, commitlint and others keep what their hooks do.
HOOK_SETTINGS = re.compile(
    r"(^|/)(\.pre-commit-config\.ya?ml|\.?prek\.toml|\.overcommit\.yml|\.(husky|lefthook|lefthook-local|githooks)/.*"
    r"|\.?lefthook(-local)?\.\w+|\.(husky|lintstaged|commitlint)rc(\.\w+)?|(husky|lint-staged|commitlint)\.config\.\w+)$"
)
PACKAGE_FILE = "package.json"
PACKAGE_KEYS = ("husky", "lint-staged", "commitlint", "pre-commit", "gitHooks")  # the same settings, in package.json


class GitHooks:
    """The hooks that `git commit` would run in the checkout at `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def folder(self) -> Path:
        """Return the hooks' folder. A relative `core.hooksPath` means the user's checkout, never a worktree."""
        printed = git(self.root, "rev-parse", "--git-path", "hooks").rstrip(b"\n")
        return Path(os.path.normpath(self.root / os.fsdecode(printed)))

    def installed(self) -> dict[str, Path]:
        """Return the program of each hook that git would run, by the hook's name."""
        programs = [path for path in sorted(self.folder().glob("*")) if path.is_file() and os.access(path, os.X_OK)]
        return {path.name: path for path in programs if path.suffix != ".sample"}

    def fingerprint(self) -> str:
        """Return text that changes when a hook does. Worktrees share `.git/hooks`, so a builder could write there."""
        digest = hashlib.sha256()
        for path in self.installed().values():
            digest.update(os.fsencode(path) + b"\0" + path.read_bytes())
        return digest.hexdigest()

    def command(self, name: str, worktree: Worktree, arguments: Iterable[str]) -> str | None:
        """Return the shell command that runs a hook in `worktree` as git would, or None if there is no such hook."""
        program = self.installed().get(name)
        if not program:
            return None
        variables = {"GIT_DIR": worktree.git_dir, "GIT_INDEX_FILE": worktree.git_dir / "index", "GIT_EDITOR": ":"}
        assignments = [f"{variable}={shlex.quote(str(value))}" for variable, value in variables.items()]
        return " ".join([*assignments, shlex.join([str(program), *arguments])])

    def changed_between(self, old: str, new: str) -> list[str]:
        """Return the hooks, and the files with their settings, that differ between two commits or trees."""
        listing = git(self.root, "diff-tree", "-r", "-z", "--no-renames", "--name-only", old, new)
        folder = self.folder()
        # A hook in .git/hooks is often a link to a tracked script.
        programs = {path.resolve() for path in self.installed().values()}
        changed = []
        for path in filter(None, os.fsdecode(listing).split("\0")):
            file = self.root / path
            is_hook = file in programs or (folder != self.root and file.is_relative_to(folder))
            if is_hook or HOOK_SETTINGS.search(path) or self._package_settings_differ(path, old, new):
                changed.append(path)
        return changed

    @contextmanager
    def users_settings_in(self, worktree: Worktree, tree: str) -> Iterator[None]:
        """Give the worktree, whose index has `tree`, the user's hook settings. Put its own back afterwards."""
        users_head = git(self.root, "rev-parse", "HEAD").decode().strip()
        committed = self.changed_between(users_head, tree)
        worktree.undo(committed, users_head)

        # The user's settings may also be uncommitted, or ignored by git.
        names = {path.name for folder in (self.root, worktree.path) for path in folder.iterdir()}
        replaced = {}
        for name in filter(HOOK_SETTINGS.search, names):
            users_content = _content(self.root / name)
            own_content = _content(worktree.path / name)
            if users_content != own_content:
                replaced[name] = own_content
                _replace(worktree.path / name, users_content)
        worktree.stage_edits()  # pre-commit refuses to run while its settings are unstaged
        try:
            yield
        finally:
            for name, own_content in replaced.items():
                _replace(worktree.path / name, own_content)
            now = worktree.git("write-tree")
            swapped = {*committed, *replaced}.intersection(worktree.changed(tree, now))
            worktree.undo(sorted(swapped), tree)

    def _package_settings_differ(self, path: str, old: str, new: str) -> bool:
        if os.path.basename(path) != PACKAGE_FILE:
            return False
        return self._package_settings(f"{old}:{path}") != self._package_settings(f"{new}:{path}")

    def _package_settings(self, blob: str) -> dict[str, object]:
        with suppress(ValueError, TypeError):  # no hook can read its settings from such a file either
            package = json.loads((try_git(self.root, "cat-file", "blob", blob) or "").removeprefix("\ufeff"))
            return {key: package[key] for key in PACKAGE_KEYS if key in package}
        return {}


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _replace(path: Path, content: bytes | None) -> None:
    path.unlink(missing_ok=True)  # first, so that nothing is written through a link
    if content is not None:
        path.write_bytes(content)
