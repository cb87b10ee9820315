"""Suggest `segue moved` when a command finds nothing in a workspace."""

import os


def move_hints(cwd: str | None) -> list[str]:
    """Return a warning if the workspace `cwd` has no conversations because it has probably moved, or is no folder."""
    if cwd is None:
        return []
    if not os.path.exists(os.path.expanduser(cwd)):
        return [f"There is no folder {cwd}. --cwd takes a path, such as ~/code/shop."]
    from segue.history.moves.guessing import move_suggestion  # imported here, because most searches never need it

    suggestion = move_suggestion(cwd)
    return [suggestion] if suggestion else []
