"""What to look for and where, as the user typed it."""

import os
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError, suggestion

IN_FILES, BEYOND_FILES = ("code", "docs", "secrets", "agent"), ("git", "issues", "ci")
NAMES: dict[str, tuple[str, ...]] = {name: (name,) for name in IN_FILES + BEYOND_FILES}
NAMES |= {"infra": ("ci",), "session": ("git", "issues"), "audit": ("secrets",)}


class Scope(NamedTuple):
    groups: set[str]
    paths: list[Path]

    def has(self, name: str) -> bool:
        return not self.paths or any(map(Path(name).is_relative_to, self.paths))


def scope_of(typed: str | None, folder: Path, root: Path, files_only: bool) -> Scope:
    """Once it is narrowed to some files, the groups that are not about files run only if they are named."""
    groups: set[str] = set()
    paths = []
    words = [word.strip() for word in (typed or "").split(",") if word.strip()]
    for word in words:
        if word.lower() in NAMES:
            groups.update(NAMES[word.lower()])
        elif word.lower() != "all":
            paths.append(_path(word, folder, root))
    if not groups or "all" in map(str.lower, words):
        groups.update(IN_FILES, () if paths or files_only else BEYOND_FILES)
    return Scope(groups, paths)


def _path(word: str, folder: Path, root: Path) -> Path:
    paths = (base / os.path.expanduser(word.replace("\\", "/")) for base in (folder, root))
    if (path := next(filter(os.path.exists, paths), None)) and path.resolve().is_relative_to(root):
        return path.resolve().relative_to(root)
    message = f"{word} is neither a group of probes nor a path in the repository."
    raise SegueError("usage", message, suggestion(word, ["all", *IN_FILES, *BEYOND_FILES]))
