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
    """Return the name under which an agent sends and receives mail.

    That is `given`, or else SEGUE_AGENT, `tool`, the calling tool, or "user". A tool's aliases all give one name.
    """
    if given is None:
        given = os.environ.get(VARIABLE) or tool or _caller_name()
    name = one_line(well_formed(given)).casefold()
    is_reserved = name == EVERYONE and not may_be_all
    if not name or len(name) > MAX_LENGTH or is_reserved:
        raise SegueError("usage", f"{given!r} cannot be an agent's name.", f"Give 1 to {MAX_LENGTH} characters.")

    for entry in ENTRIES:
        if name == entry.name or name in entry.aliases:
            return entry.hooks_of or entry.name  # hooks deliver the mail, so tools that share hooks share a name
    return name


def _caller_name() -> str:
    from segue.history.caller import calling_tool

    caller = calling_tool()
    return caller.name if caller else PERSON
