"""Who is who in the mail. Names are free-form, and a tool's own is the default."""

import os

from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.tools.registry import ENTRIES

EVERYONE = "all"
PERSON = "user"
VARIABLE = "SEGUE_AGENT"
MAX_LENGTH = 64


def agent_name(given: str | None, tool: str | None = None, may_be_all: bool = False) -> str:
    """`given`, else the name in SEGUE_AGENT, else that of `tool` or the calling one, else "user"."""
    if given is None and not (given := os.environ.get(VARIABLE) or tool):
        from segue.history.caller import calling_tool

        given = caller.name if (caller := calling_tool()) else PERSON
    name = one_line(well_formed(given)).casefold()
    if not name or len(name) > MAX_LENGTH or (name == EVERYONE and not may_be_all):
        raise SegueError("usage", f"{given!r} cannot be an agent's name.", f"Give 1 to {MAX_LENGTH} characters.")
    return next((entry.hooks_of or entry.name for entry in ENTRIES if name in (entry.name, *entry.aliases)), name)
