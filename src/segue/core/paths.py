"""Segue's own folders, and what counts as one workspace."""

import os
import sys
from functools import cache
from pathlib import Path

from segue.core.errors import SegueError

XDG = {"config": ".config", "state": ".local/state", "data": ".local/share", "cache": ".cache"}


def user_dir(kind: str, application: str, roaming: bool = False) -> Path:
    """An application's config, state, data or cache folder."""
    if sys.platform == "linux":  # importing platformdirs would be a tenth of a search
        named = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
        return Path(named, application) if os.path.isabs(named) else Path.home() / XDG[kind] / application
    import platformdirs

    return Path(getattr(platformdirs.PlatformDirs(application, appauthor=False, roaming=roaming), f"user_{kind}_dir"))


def config_dir() -> Path:
    return user_dir("config", "segue")


def state_dir() -> Path:
    return user_dir("state", "segue")


def data_dir() -> Path:
    return user_dir("data", "segue")


def cache_dir() -> Path:
    return user_dir("cache", "segue")


def is_repository(folder: Path) -> bool:
    """An empty `.git` is none: Codex's sandbox puts one in each writable folder, /tmp too, while a command runs."""
    git = folder / ".git"
    return os.path.exists(git / "HEAD") or (os.path.isfile(git) and os.path.getsize(git) > 0)


def real_workspace(path: str | os.PathLike[str]) -> str:
    """The real path of a folder that a copy is to run in."""
    given = os.path.expanduser(path)
    if not os.path.isabs(given):
        raise SegueError("invalid_workspace", f"The workspace {given} is a relative path.", "Give its full path.")
    if not os.path.isdir(given):
        hint = "Name a folder that exists with --cwd."
        raise SegueError("invalid_workspace", f"The workspace {given} is not a folder on this machine.", hint)
    return os.path.realpath(given)


def workspace_key(path: str) -> str:
    """Equal for two spellings of one folder: through a link, with either slash, or in another letter case."""
    path = path.replace("\0", "")
    if path[1:2] == ":" and sys.platform != "win32":  # recorded on Windows, so not a path to resolve here
        return path.replace("\\", "/").rstrip("/").lower()
    real = os.path.normcase(os.path.realpath(path))
    return real.lower() if sys.platform == "darwin" else real


class Place:
    """The workspaces that count as "here": a folder, and those above it within its git working copy."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        start = Path(os.path.expanduser(folder)).resolve()
        chain = [start, *start.parents]
        top = next(filter(is_repository, chain), start)
        if top == Path.home().resolve():  # a repository of dotfiles does not make one project of the home folder
            top = start
        self.folder = str(start)
        self._keys = {workspace_key(str(each)) for each in chain[: chain.index(top) + 1]}
        self._key = cache(workspace_key)

    def holds(self, workspace: str | None) -> bool:
        return workspace is not None and self._key(workspace) in self._keys
