"""Guess that a project without conversations was renamed or moved. A guess is only ever suggested."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from segue.conversation.overview import Overview
from segue.core import git
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy, is_in_task_worktree
from segue.history.listing import list_conversations
from segue.history.reading import messages, start_state
from segue.history.stores import find
from segue.tools.reader import Reading

MAX_FOLDERS_CHECKED = 5


def move_suggestion(cwd: str | os.PathLike[str] = ".") -> str | None:
    """Return a sentence that suggests `segue moved`, if the project around `cwd` has probably moved.

    Returns None if the project has any conversation.
    """
    root = WorkCopy.at(cwd).root
    if not root.is_dir() or list_conversations(cwd=cwd, limit=1).conversations:
        return None

    conversations = list_conversations(limit=0).conversations
    for about in _newest_of_missing_folders(conversations, root)[:MAX_FOLDERS_CHECKED]:
        old = _project_folder(Path(about.workspace or ""), root)
        if _has_moved(about, old, root):
            where = "" if root == Path.cwd() else f" in {root}"
            command = f"segue moved {shlex.quote(str(old))}"
            return f"{old} has conversations, but is gone. If this project was there, run{where}: {command}"
    return None


def _newest_of_missing_folders(conversations: list[Overview], root: Path) -> list[Overview]:
    """Return the newest conversation of each workspace that is gone. Those that resemble `root` come first."""
    newest: dict[Path, Overview] = {}
    for about in conversations:
        if about.workspace and os.path.isabs(about.workspace):
            newest.setdefault(Path(about.workspace), about)
    missing = {folder for folder in newest if not os.path.exists(folder) and not is_in_task_worktree(folder)}
    tops = [folder for folder in newest if folder in missing and missing.isdisjoint(folder.parents)]
    tops.sort(key=lambda folder: (folder.name != root.name, folder.parent != root.parent))
    return [newest[folder] for folder in tops]


def _project_folder(workspace: Path, root: Path) -> Path:
    """Return the missing folder that may have become `root`. The conversation may have run in a subfolder of it."""
    for folder in (workspace, *workspace.parents):
        resembles_root = folder.name == root.name or folder.parent == root.parent
        if resembles_root and not os.path.exists(folder):
            return folder
    return workspace


def _has_moved(about: Overview, old: Path, root: Path) -> bool:
    """Say whether the missing folder `old`, in which a conversation ran, has probably become `root`."""
    if old.name == root.name:
        return True
    if commit := _start_commit(about):
        return git.commit_of(root, commit) is not None
    # A rename keeps the files' dates, while a new project beside a deleted project has only newer files.
    return old.parent == root.parent and _has_file_older_than(root, about.updated_at.timestamp())


def _start_commit(about: Overview) -> str | None:
    with suppress(SegueError):
        found = find(about.id, about.tool)
        reading = Reading()
        next(messages(found, reading), None)  # a tool records the commit before the first message
        state = start_state(found, reading)
        return state.commit if state else None
    return None


def _has_file_older_than(folder: Path, time: float) -> bool:
    with suppress(OSError):
        return any(path.lstat().st_mtime <= time for path in folder.iterdir())
    return False
