"""Watch OpenCode's screen for a usage limit."""

import signal
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from segue.core.coerce import as_dict
from segue.core.sqlite import read_only
from segue.core.times import parse_time
from segue.tools.opencode.launch_settings import add_plugin, inherited_settings, launch_variables
from segue.tools.opencode.program import Program
from segue.tools.opencode.session import opened
from segue.tools.opencode.store import OpenCodeStore, listed
from segue.tools.reader import Glance
from segue.tools.store import Ref
from segue.tools.watch import LONG_WAIT, Additions, Sighting, Watch, has_flag, process_record

STANDALONE = "--standalone"


class OpenCodeWatch(Watch):
    """Follows the conversations that `watch.js` reports, because all terminals share one database."""

    stop_signal = signal.SIGINT  # after any other signal, version 2's next service resumes the turn
    conversation_flags = ("--session", "-s", "--continue", "-c", "--fork")

    @staticmethod
    def is_shared_daemon(command: list[str]) -> bool:
        """Recognise version 2's background service."""
        return "serve" in command and "--service" in command

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Add the plugin. Version 2 also gets a server of its own, because the shared service would keep working."""
        if has_flag(flags, "--server"):
            return Additions(blind_because="it runs on another server")
        if has_flag(flags, "--pure"):
            return Additions(blind_because="--pure turns its plugins off")

        settings = inherited_settings(self._store.product)
        add_plugin(settings, "segue-open", Path(__file__).with_name("watch.js"), self.scratch)
        variables = list(launch_variables(self._store.product, settings).items())
        program = Program(self.tool.program_path() or self.tool.name, self._store)
        if has_flag(flags, STANDALONE) or program.is_version_1:
            return Additions(variables=variables)
        return Additions(flags=[STANDALONE], variables=variables)

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversations in which this process has taken a turn."""
        conversation_ids = list(process_record(self.scratch, pids))
        if not conversation_ids:
            return []
        path = str(self._store.database)
        refs = []
        with read_only(path) as database:
            for conversation_id in conversation_ids:
                entry = listed(database, [], only=conversation_id).get(conversation_id)
                if entry:
                    refs.append(Ref(self.tool.name, conversation_id, path, entry.stamp, entry.updated / 1000))
        return refs

    def refused_at(self, ref: Ref, glance: Glance) -> datetime | None:
        """Return the time of the last failure, unless version 2 is about to retry."""
        with opened(ref, Counter()) as session:
            for row in session.rows(reversed(session.row_ids)):
                times = as_dict(row.data.get("time"))
                failed_at = parse_time(times.get("completed") or times.get("created"))
                if row.data.get("error"):
                    return failed_at
                if row.data.get("retry"):
                    retry_at = parse_time(as_dict(row.data["retry"]).get("at"))
                    return failed_at if _is_far_away(retry_at) else None
        return None

    def find_limit(self, pids: Sequence[int]) -> Sighting | None:
        """Also count version 1's long wait for a retry as a limit. Only the plugin sees that wait."""
        retries = process_record(self.scratch, pids)
        waits = {conversation_id: parse_time(at) for conversation_id, at in retries.items()}
        if any(map(_is_far_away, waits.values())):
            for ref in self.open_conversations(pids):
                if _is_far_away(waits.get(ref.id)) and not self.glance(ref).parent:
                    return Sighting(ref, waits[ref.id])
        return super().find_limit(pids)

    @property
    def _store(self) -> OpenCodeStore:
        store = self.tool.store
        assert isinstance(store, OpenCodeStore)
        return store


def _is_far_away(retry_at: datetime | None) -> bool:
    return retry_at is not None and retry_at - datetime.now(UTC) > LONG_WAIT


WATCH = OpenCodeWatch
