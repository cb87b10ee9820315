"""Suggest `segue moved` when a command finds nothing in a workspace."""


def move_hints(cwd: str | None) -> list[str]:
    """Return a warning if the workspace `cwd` has no conversations because it has probably moved."""
    if cwd is None:
        return []
    from segue.history.moves.guessing import move_suggestion  # imported here, because most searches never need it

    suggestion = move_suggestion(cwd)
    return [suggestion] if suggestion else []
