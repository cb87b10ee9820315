"""Choose the folder on this machine that an archived conversation is restored into."""

import os
from collections.abc import Iterator
from pathlib import PurePosixPath

from segue.core import git
from segue.core.errors import SegueError
from segue.core.paths import real_workspace
from segue.history.archive.entry import Header
from segue.history.archive.reader import header_of
from segue.history.listing import list_conversations
from segue.history.moves.record import Moves
from segue.tools.reader import Move
from segue.tools.store import Ref


def choose_move(ref: Ref, cwd: str | None) -> Move:
    """Choose the workspace for an entry's copy, and say how the paths in the entry must change.

    In a clone of the entry's repository, every path in the repository moves to that clone. Anywhere else, only the
    paths under the recorded workspace move.
    """
    header, _ = header_of(ref)
    workspace = cwd or _local_workspace(header, Moves.load().workspace_of(ref.key, header.workspace))
    recorded = header.workspace or ""

    top = git.top_level(workspace)
    if top and header.repository and git.repository_of(top) == header.repository:
        recorded_top = recorded
        if header.subfolder:
            recorded_top = recorded[: -len(f"/{header.subfolder}")]  # by length, as the separator may be a backslash
        return Move(workspace=workspace, old=recorded_top, new=top)
    return Move(workspace=workspace, old=recorded, new=workspace)


def _local_workspace(header: Header, last_known: str | None) -> str:
    """Find the entry's subfolder in a clone of its repository. Without a repository, use the `last_known` folder.

    That is the folder which the entry records, unless `segue moved` has named another.
    """
    recorded = os.path.expanduser(last_known or "")
    if header.repository:
        for folder in _folders_to_try(recorded):
            if git.repository_of(folder) != header.repository:
                continue
            if top := git.top_level(folder):
                return _subfolder_or_top(top, header.subfolder)
        missing = f"clone of {header.repository}"
    elif _is_local_folder(recorded):
        return real_workspace(recorded)
    else:
        missing = f"folder {last_known}"

    hint = "Run this in a clone of its repository, or name a folder with --cwd."
    raise SegueError("invalid_workspace", f"Cannot restore {header.id}: no {missing} was found here.", hint)


def _folders_to_try(recorded: str) -> Iterator[str]:
    """Yield the current folder, the recorded folder, and then every folder that a local conversation has run in."""
    yield os.getcwd()
    known = [row.workspace for row in list_conversations(limit=0).conversations]
    for folder in dict.fromkeys([recorded, *known]):
        if folder and _is_local_folder(folder):
            yield folder


def _subfolder_or_top(top: str, subfolder: str) -> str:
    """Return the subfolder if it exists inside the clone. An entry is untrusted, and may name a path outside."""
    folder = os.path.realpath(os.path.join(top, *PurePosixPath(subfolder).parts))
    is_inside = folder.startswith(top + os.sep)
    return folder if is_inside and os.path.isdir(folder) else top


def _is_local_folder(path: str) -> bool:
    return os.path.isabs(path) and os.path.isdir(path)
