"""Restore a thread that is not on this machine, by fetching only its newest entry from the team's archive."""

from contextlib import suppress

from segue.core.errors import SegueError
from segue.history.archive.store import Archive
from segue.history.choosing import Chooser
from segue.history.stores import Found, find
from segue.history.team.address import team_address
from segue.history.threads.from_archive import Start, restore_entry
from segue.tools.registry import tool_named


def start_from_team(id: str, tool: str | None, chooser: Chooser) -> Start | None:
    """Restore the newest turns of the thread that `id` belongs to.

    Returns None if the user has no team index, or if the index has no such conversation.
    """
    if not team_address():
        return None
    from segue.history.team.fetching import fetch_newest_in_thread

    tool_name = tool_named(tool).base_name if tool is not None else None
    ref = fetch_newest_in_thread(id, tool_name)
    if not ref:
        return None
    with suppress(SegueError):  # the newest turns may have been archived from this machine
        return Start(find(ref.id, ref.tool, archived=False))
    return restore_entry(Found(Archive(), ref), chooser)
