"""The base class that watches a tool's interactive screen for a usage limit, for `segue open`.

No screen exits at a limit, so the limit is read from the store. A tool's `watch.py` answers three questions: which
conversation does this agent have open, when was it refused, and has the agent given up retrying?
"""

import os
import signal
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from segue.core.coerce import as_dict
from segue.core.jsonl import loads
from segue.tools.reader import Glance
from segue.tools.store import Ref

if TYPE_CHECKING:
    from segue.tools.tool import Tool

LONG_WAIT = timedelta(minutes=5)  # a retry that is further away than this is a wait for a limit to reset
LOOK_AGAIN = timedelta(seconds=1)  # between two searches of a store for a conversation that is not there yet
OPENING_LAG = timedelta(seconds=3)  # how long a conversation may be open before a look finds it


class Additions(NamedTuple):
    """What one launch needs so that it can be watched. It never loosens a permission or replaces a user's setting.

    `blind_because` is set if a limit cannot be seen in this launch.
    """

    flags: Sequence[str] = ()
    variables: Sequence[tuple[str, str]] = ()
    blind_because: str | None = None


class Sighting(NamedTuple):
    """A usage limit that the watched agent has just hit in the conversation `ref`."""

    ref: Ref
    resets_at: datetime | None


class Watch:
    """Watches one launch of a tool. `scratch` is a private folder that is deleted when the agent ends."""

    stop_signal: ClassVar[signal.Signals] = signal.SIGTERM

    conversation_flags: ClassVar[tuple[str, ...]] = ("--resume", "-r", "--continue", "-c", "--session-id")
    """The flags that choose a conversation. They cannot be repeated when Segue reopens the tool."""

    def __init__(self, tool: "Tool", scratch: Path) -> None:
        self.tool = tool
        self.scratch = scratch
        self.started_at = datetime.now(UTC)
        self._looked_at = self.started_at
        self._open_since: dict[str, datetime] = {}
        self._refs: dict[str, Ref] = {}
        self._searched_at: dict[str, datetime] = {}
        self._glances: dict[str, tuple[str, Glance]] = {}

    @staticmethod
    def is_shared_daemon(command: list[str]) -> bool:
        """Say whether a command line is that of the tool's background service, which other terminals may use."""
        return False

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Return what to add to a launch that has the person's `flags`."""
        return Additions()

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversations that the agent has open now.

        `pids` are the agent and its descendants, parents first. The first of them that has a conversation is the
        agent itself. A later process is another agent, which this agent started as a command.
        """
        return []

    def refused_at(self, ref: Ref, glance: Glance) -> datetime | None:
        """Return when the limit that ends this conversation was hit, or None if the agent is going to retry."""
        return glance.updated_at

    def find_limit(self, pids: Sequence[int]) -> Sighting | None:
        """Return the usage limit that the agent has hit, if there is such a limit.

        A limit that a conversation already had when this agent opened it does not count.
        """
        for ref in self._note_open_conversations(pids):
            glance = self.glance(ref)
            if glance.parent or not glance.ending or glance.ending.kind != "usage_limit":
                continue
            refused_at = self.refused_at(ref, glance)
            if refused_at and refused_at >= self._open_since[ref.id]:
                return Sighting(ref, glance.ending.resets_at)
        return None

    def _note_open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the open conversations, and note the earliest time at which the agent can have opened each."""
        look_began_at = datetime.now(UTC)
        refs = self.open_conversations(pids)
        if refs:  # there may be none for a moment, while the tool rewrites its record
            earliest_opening = max(self.started_at, self._looked_at - OPENING_LAG)
            self._open_since = {ref.id: self._open_since.get(ref.id, earliest_opening) for ref in refs}
        self._looked_at = look_began_at
        return refs

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation, reading it only if it has changed. An unreadable conversation has no ending."""
        stamp, glance = self._glances.get(ref.id, (None, Glance()))
        if stamp != ref.stamp:
            try:
                glance = self.tool.reader.glance(ref)
            except ValueError:  # its first record is still being written
                glance = Glance()
            self._glances[ref.id] = (ref.stamp, glance)
        return glance

    def refs_of(self, conversation_ids: Iterable[str]) -> list[Ref]:
        """Find conversations that are one file each. Ids that are empty or not yet in the store are skipped."""
        refs = [self._current_ref(conversation_id) for conversation_id in conversation_ids if conversation_id]
        return [ref for ref in refs if ref]

    def _current_ref(self, conversation_id: str) -> Ref | None:
        """Find a conversation. This runs several times a second, so the store is searched as seldom as possible."""
        known = self._refs.get(conversation_id)
        if known and os.path.exists(known.path):
            return self.tool.store.file_ref(conversation_id, known.path, os.stat(known.path))

        now = datetime.now(UTC)
        searched_at = self._searched_at.get(conversation_id)
        if searched_at and now - searched_at < LOOK_AGAIN:
            return None
        self._searched_at[conversation_id] = now
        found = self.tool.store.locate(conversation_id)
        if found:
            self._refs[conversation_id] = found
        return found


class NoWatch(Watch):
    """Stands in for the watch of a tool that has no `watch.py`."""

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Say that no limit can be seen."""
        return Additions(blind_because="it keeps no record of a limit that Segue knows")


def process_record(folder: Path, pids: Sequence[int]) -> dict[str, Any]:
    """Read `<pid>.json` in `folder`, for the first of `pids` that has such a file. Empty if none has."""
    for pid in pids:
        try:
            return as_dict(loads((folder / f"{pid}.json").read_bytes()))
        except OSError:
            continue
    return {}


def has_flag(flags: Sequence[str], *names: str) -> bool:
    """Say whether any of `names` is among the flags, alone or as in `--name=value`."""
    return any(flag.partition("=")[0] in names for flag in flags)
