"""Relate the conversations of one repository's worktrees."""

import os
from functools import cache
from pathlib import Path

from segue.conversation.overview import Overview
from segue.core.workcopy import WorkCopy, is_in_task_worktree
from segue.tools.reader import Move


def from_other_worktrees(conversations: list[Overview]) -> list[Overview]:
    """Return the conversations of this repository's other worktrees, except a run's.

    Returns none if this worktree has a conversation of its own, which is any conversation but a copy.
    """
    here = WorkCopy.at()
    if not here.is_git:
        return []
    workcopy_of = cache(_existing_workcopy)
    others = []
    for about in conversations:
        workcopy = workcopy_of(about.workspace)
        if not workcopy or workcopy.main != here.main:
            continue
        if workcopy.root == here.root:
            if not about.copied_from:
                return []
        elif not is_in_task_worktree(workcopy.root):
            others.append(about)
    return others


def same_folder_here(workspace: str) -> str:
    """Return this worktree's counterpart of a folder in another worktree, or this worktree's top if it has none."""
    subfolder = Path(workspace).resolve().relative_to(WorkCopy.at(workspace).root)
    top = WorkCopy.at().root
    return str(top / subfolder if (top / subfolder).is_dir() else top)


def move_between_worktrees(old: str, new: str) -> Move | None:
    """Say how paths change from the workspace `old` to `new`, if those are in two worktrees of one repository."""
    source = _existing_workcopy(old)
    target = WorkCopy.at(new)
    if not source or source.main != target.main or source.root == target.root:
        return None
    if not Path(old).is_relative_to(source.root):  # the conversation knows the worktree through a link
        return None
    return Move(workspace=new, old=str(source.root), new=str(target.root))


def _existing_workcopy(workspace: str | None) -> WorkCopy | None:
    if not workspace or not os.path.isabs(workspace) or not os.path.isdir(workspace):
        return None
    return WorkCopy.at(workspace)
