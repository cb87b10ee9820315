"""Read a repository's `[context]` table. It is public, so it holds only an alias and a flag."""

import re
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.settings import Settings, project_settings
from segue.core.workcopy import WorkCopy

ALIAS_HINT = "Use up to 64 letters, digits, hyphens and underscores, as in team-context."


class ContextPolicy(NamedTuple):
    """The alias of the repository's connection, and whether work must pause when context is unavailable."""

    connection: str
    required: bool


def context_policy(settings: Settings) -> ContextPolicy | None:
    """Return the policy in `settings`, or None if they have no `[context]` table."""
    section = settings.section("context", {"connection": str, "required": bool})
    if not section.values:
        return None
    if "connection" not in section.values:
        raise section.invalid("required", "has no connection beside it", 'Add one, as in: connection = "team-context"')
    try:
        alias = alias_of(section.values["connection"])
    except SegueError:
        raise section.invalid("connection", "is not an alias", ALIAS_HINT) from None
    return ContextPolicy(connection=alias, required=section.values.get("required", False))


def policy_of(workcopy: WorkCopy) -> ContextPolicy | None:
    """Return the working copy's policy, or None if it uses no context."""
    return context_policy(project_settings(workcopy))


def alias_of(typed: str) -> str:
    """Check an alias and return it in lower case, because it names a folder.

    The error does not repeat the text, in case the user typed an account's name.
    """
    alias = typed.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", alias):
        raise SegueError("usage", "That is not a connection's alias.", ALIAS_HINT)
    return alias


def chosen_alias(workcopy: WorkCopy, typed: str | None) -> str:
    """Return the alias that the user typed, or else the repository's alias."""
    if typed is not None:
        return alias_of(typed)
    policy = policy_of(workcopy)
    if not policy:
        raise SegueError("usage", "This repository names no connection.", "Give --connection ALIAS.")
    return policy.connection
