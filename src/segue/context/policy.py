"""What a repository says about context: a connection's alias, and whether work depends on it. Nothing else."""

import re
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.settings import Settings, project_settings
from segue.core.workcopy import WorkCopy

ALIAS_HINT = "Use up to 64 letters, digits, hyphens and underscores, as in team-context."


class ContextPolicy(NamedTuple):
    connection: str
    required: bool


def context_policy(settings: Settings) -> ContextPolicy | None:
    section = settings.section("context", {"connection": str, "required": bool})
    if not section.values:
        return None
    if "connection" not in section.values:
        raise section.invalid("required", "has no connection beside it", 'Add one, as in: connection = "team-context"')
    try:
        return ContextPolicy(alias_of(section.values["connection"]), section.values.get("required", False))
    except SegueError:
        raise section.invalid("connection", "is not an alias", ALIAS_HINT) from None


def policy_of(workcopy: WorkCopy) -> ContextPolicy | None:
    return context_policy(project_settings(workcopy))


def alias_of(typed: str) -> str:
    """It names a folder, so letter case does not count. The error leaves it out, in case it was an account."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", alias := typed.strip().lower()):
        raise SegueError("usage", "That is not a connection's alias.", ALIAS_HINT)
    return alias


def chosen_alias(workcopy: WorkCopy, typed: str | None) -> str:
    """The one that was typed, or else the repository's."""
    if typed is not None:
        return alias_of(typed)
    if policy := policy_of(workcopy):
        return policy.connection
    raise SegueError("usage", "This repository names no connection.", "Give --connection ALIAS.")
