"""Find the team index's address. Only the user names it: a repository's files never do."""

import os

from segue.core.settings import user_settings

VARIABLE = "SEGUE_TEAM_INDEX"


def team_address() -> str | None:
    """Return the database's connection string from the environment or the user's settings, or None if it is not set."""
    if address := os.environ.get(VARIABLE, "").strip():
        return address
    section = user_settings().section("team", {"index": str})
    return section.values.get("index", "").strip() or None
