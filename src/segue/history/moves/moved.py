"""Give the conversations of a project's old folder to the current folder."""

import os
from pathlib import Path
from typing import NamedTuple

from segue.conversation.overview import Overview
from segue.core.errors import SegueError
from segue.core.paths import real_workspace, workspace_key
from segue.history.archive.auto.control import archive_auto
from segue.history.archive.store import Archive
from segue.history.index.catalog import Catalog
from segue.history.moves import record
from segue.history.moves.record import Moves, Relocation
from segue.history.stores import Failure, chosen_tools
from segue.history.threads.pruned import Pruned


class ProjectMove(NamedTuple):
    """A project's move from the folder `old` to `new`. The `conversations` have their new workspaces."""

    old: str
    new: str
    applied: bool
    conversations: list[Overview]
    warnings: list[str]
    failures: list[Failure]


def moved(
    old_path: str | os.PathLike[str], *, cwd: str | os.PathLike[str] | None = None, apply: bool = False
) -> ProjectMove:
    """Make the conversations of the folder `old_path` belong to `cwd`, which is the current folder by default.

    A conversation in a subfolder goes to the same subfolder. Without `apply`, only return a preview.
    """
    if not os.fspath(old_path).strip():
        raise SegueError("usage", "The old path is empty.", "Give the folder that this project was in.")
    old = os.path.realpath(os.path.expanduser(old_path))
    new = real_workspace(os.getcwd() if cwd is None else cwd)
    if workspace_key(old) == workspace_key(new):
        message = f"{old_path} is this folder, so its conversations already belong here."
        raise SegueError("usage", message, "Run this in the project's new folder, and give its old path.")

    catalog = Catalog([*chosen_tools(None), Pruned(), Archive()])
    earlier = Moves.load()
    relocations = []
    conversations = []
    for row in sorted(catalog.select(None, since=None), key=lambda row: row.updated_at, reverse=True):
        about = catalog.overview(row)
        if about.archived:
            if about.repository:  # this entry already belongs to every clone of its repository
                continue
            about = about._replace(workspace=about.workspace and os.path.expanduser(about.workspace))
        if relocation := _relocation(about, old, new, earlier):
            relocations.append(relocation)
            conversations.append(about._replace(workspace=relocation.workspace))

    warnings = []
    if relocations and os.path.isdir(old):
        warnings.append(f"{old} still exists. Its conversations will no longer be listed there.")
    if relocations:
        warnings += _push_warnings(new)
    if apply and relocations:
        record.save(relocations)
    return ProjectMove(
        old=old, new=new, applied=apply, conversations=conversations, warnings=warnings, failures=catalog.failures
    )


def _push_warnings(folder: str) -> list[str]:
    """Warn if the conversations that move to `folder` will then be sent to a remote without a question."""
    auto = archive_auto(cwd=folder)
    if not (auto.url and auto.covers_here):
        return []
    return [f"This project is archived automatically, so the moved conversations will be pushed to {auto.url} too."]


def _relocation(about: Overview, old: str, new: str, earlier: Moves) -> Relocation | None:
    """Return a conversation's move from `old` to `new`, or None if the conversation did not move with that folder."""
    if not about.workspace:
        return None
    subfolder = _path_inside(about.workspace, old)
    if subfolder is None:
        return None
    workspace = str(Path(new, subfolder))
    has_stayed = os.path.isdir(about.workspace) and not os.path.isdir(workspace)
    if has_stayed:  # such as another project, if `old` is a parent folder
        return None

    last_move = earlier.relocations.get((about.tool, about.id))
    recorded = last_move.recorded if last_move and last_move.workspace == about.workspace else about.workspace
    return Relocation(tool=about.tool, id=about.id, recorded=recorded, workspace=workspace, subfolder=subfolder)


def _path_inside(workspace: str, folder: str) -> str | None:
    """Return a workspace's path inside `folder`: "" for the folder itself, and None if the workspace is outside."""
    if not os.path.isabs(workspace) or "\0" in workspace:  # no real path has a NUL, but a damaged record may
        return None
    folder_key = Path(workspace_key(folder))
    if not Path(workspace_key(workspace)).is_relative_to(folder_key):
        return None
    parts = Path(os.path.realpath(workspace)).parts  # not those of the key, which may be in lower case
    return os.sep.join(parts[len(folder_key.parts) :])
