"""Segue's own folders, and what counts as one workspace."""

import os
from functools import cache
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.system import composed, is_linux, is_macos, is_windows, without_long_prefix

XDG = {"config": ".config", "state": ".local/state", "data": ".local/share", "cache": ".cache"}


def user_dir(kind: str, application: str, roaming: bool = False) -> Path:
    """Return an application's folder of one `kind`: config, state, data or cache."""
    if is_linux():  # importing platformdirs would be a tenth of a search
        named = os.environ.get(f"XDG_{kind.upper()}_HOME", "")
        if os.path.isabs(named):
            return Path(named, application)
        return Path.home() / XDG[kind] / application
    named = os.environ.get("APPDATA" if roaming else "LOCALAPPDATA", "")
    if is_windows() and os.path.isabs(named):  # platformdirs ignores these variables, which the tools obey
        return Path(named, application, "Cache" if kind == "cache" else "")
    import platformdirs

    folders = platformdirs.PlatformDirs(application, appauthor=False, roaming=roaming)
    return Path(getattr(folders, f"user_{kind}_dir"))


def config_dir() -> Path:
    """Return the folder of the user's own settings for Segue."""
    return user_dir("config", "segue")


def state_dir() -> Path:
    """Return the folder for Segue's locks, logs and records of this machine."""
    return user_dir("state", "segue")


def data_dir() -> Path:
    """Return the folder for what Segue keeps for the user, such as the archive."""
    return user_dir("data", "segue")


def cache_dir() -> Path:
    """Return the folder for what Segue can rebuild, such as the search index."""
    return user_dir("cache", "segue")


def is_repository(folder: Path) -> bool:
    """Say whether `folder` is the top of a git working copy.

    An empty `.git` does not count: Codex's sandbox puts one in each writable folder, /tmp too, while a command runs.
    """
    dot_git = folder / ".git"
    if os.path.exists(dot_git / "HEAD"):
        return True
    return os.path.isfile(dot_git) and os.path.getsize(dot_git) > 0  # a linked worktree or a submodule


def real_workspace(path: str | os.PathLike[str]) -> str:
    """Return the real path of a folder that a copy is to run in. Raises `invalid_workspace` if there is none."""
    given = os.path.expanduser(path)
    if not os.path.isabs(given):
        raise SegueError("invalid_workspace", f"The workspace {given} is a relative path.", "Give its full path.")
    if not os.path.isdir(given):
        hint = "Name a folder that exists with --cwd."
        raise SegueError("invalid_workspace", f"The workspace {given} is not a folder on this machine.", hint)
    return os.path.realpath(given)


def workspace_key(path: str) -> str:
    """Return a key that is equal for all spellings of a folder: through a link, with either slash, in another case."""
    path = without_long_prefix(path.replace("\0", ""))
    has_drive_letter = path[1:2] == ":"
    if has_drive_letter and not is_windows():  # recorded on Windows, so not a path to resolve here
        return path.replace("\\", "/").rstrip("/").lower()
    real = os.path.normcase(os.path.realpath(path))
    return composed(real).lower() if is_macos() else real


def is_other_project(old: str, new: str) -> bool:
    """Say whether paths under the workspace `old` must be rewritten for the workspace `new`.

    They need not be if one folder is above the other in one working copy, or if `old` is the whole home folder.
    """
    if old == new or workspace_key(old) == workspace_key(str(Path.home())):
        return False
    return not (Place(new, may_be_gone=True).holds(old) or Place(workspace_key(old), may_be_gone=True).holds(new))


class Place:
    """The workspaces that count as "here": a folder, and those above it within its git working copy.

    A folder that does not exist may be a typing error, so it stands only for itself, unless `may_be_gone` is set.
    """

    def __init__(self, folder: str | os.PathLike[str], may_be_gone: bool = False) -> None:
        start = Path(os.path.expanduser(folder)).resolve()
        upwards = [start, *start.parents]
        top = next(filter(is_repository, upwards), start)
        if top == Path.home().resolve():  # a repository of dotfiles does not make one project of the home folder
            top = start
        if not (may_be_gone or os.path.exists(start)):
            top = start

        self.folder = str(start)
        self.folders = upwards[: upwards.index(top) + 1]
        self._keys = {workspace_key(str(path)) for path in self.folders}
        self._key_of = cache(workspace_key)  # many conversations share a workspace, and a key costs system calls

    def holds(self, workspace: str | None) -> bool:
        """Say whether a conversation in `workspace` belongs here."""
        return workspace is not None and self._key_of(workspace) in self._keys
