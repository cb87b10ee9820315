"""Follow Claude Code in and out of plan mode.

Three kinds of record name the mode: a prompt, a `permission-mode` record, and an attachment that tells the model of a
change. The mode belongs to the whole conversation and survives a rewind, so file order counts, not the branch.
"""

from collections import deque

from segue.core.coerce import as_dict, as_text
from segue.tools.claude.records import Record

ATTACHMENTS = {"plan_mode": True, "plan_mode_reentry": True, "plan_mode_exit": False}


class ModeLog:
    """The places in a file that say whether plan mode is on."""

    def __init__(self) -> None:
        self._entries: deque[tuple[int, bool]] = deque()  # by offset

    def note(self, offset: int, record: Record) -> None:
        """Take in the next record of the file."""
        if record.is_sidechain:
            return
        if record.permission_mode:
            self._entries.append((offset, record.permission_mode == "plan"))
        elif record.attachment and (kind := as_text(as_dict(record.attachment).get("type"))) in ATTACHMENTS:
            self._entries.append((offset, ATTACHMENTS[kind]))

    def take_until(self, offset: float) -> bool | None:
        """Return the last mode that is named before `offset`, or None if none is named since the previous call."""
        plan_mode = None
        while self._entries and self._entries[0][0] < offset:
            _, plan_mode = self._entries.popleft()
        return plan_mode
