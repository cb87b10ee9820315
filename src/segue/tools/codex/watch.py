"""Watch Codex's screen for a usage limit."""

import os
import subprocess
from collections.abc import Sequence
from datetime import datetime

from segue.core import jsonl
from segue.core.process_tree import open_files
from segue.core.system import startable
from segue.core.times import parse_time
from segue.tools.codex.ending import CLOSING_EVENTS
from segue.tools.codex.program import TIMEOUT
from segue.tools.codex.records import RECORDS
from segue.tools.codex.store import NAME_PREFIX_LENGTH, UUID_LENGTH
from segue.tools.reader import Glance
from segue.tools.store import Ref
from segue.tools.watch import Additions, Watch, has_flag

NO_DAEMON = "--no-daemon"


class CodexWatch(Watch):
    """Follows the rollouts that Codex's process has open.

    By default a daemon that all terminals share runs the turns. Then nothing says which thread is this terminal's,
    and a turn would go on after the screen was ended. So Codex is started without the daemon.
    """

    conversation_flags = ("resume", "fork", "--last", "--all")

    @staticmethod
    def is_shared_daemon(command: list[str]) -> bool:
        """Recognise an app server that is a daemon or listens on a socket."""
        return "app-server" in command and has_flag(command, "daemon", "--listen")

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Turn the daemon off, in a version that has a daemon."""
        if has_flag(flags, "--remote"):
            return Additions(blind_because="it runs on another server")
        if has_flag(flags, NO_DAEMON) or not self._knows_flag(NO_DAEMON):
            return Additions()
        return Additions(flags=[NO_DAEMON])

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the threads that Codex is writing. After `/new`, the earlier thread is still among them."""
        for pid in pids:
            rollouts = [path for path in open_files(pid) if os.path.basename(path).startswith("rollout-")]
            if rollouts:
                return [self._ref_of(path) for path in rollouts]
        return []

    def refused_at(self, ref: Ref, glance: Glance) -> datetime | None:
        """Return when the last turn closed. Merely opening a thread adds later records."""
        for record in jsonl.tail(ref.path, RECORDS):
            kind, payload = record.unwrapped()
            if kind == "event_msg" and payload.type in CLOSING_EVENTS:
                return parse_time(record.timestamp)
        return None

    def _ref_of(self, path: str) -> Ref:
        thread = os.path.basename(path)[NAME_PREFIX_LENGTH:][:UUID_LENGTH]
        return self.tool.store.file_ref(thread, path, os.stat(path))

    def _knows_flag(self, flag: str) -> bool:
        """Say whether the program's help names a flag. Codex refuses to start with an unknown flag."""
        command = [self.tool.program_path() or self.tool.name, "--help"]
        try:
            finished = subprocess.run(startable(command), input=b"", capture_output=True, timeout=TIMEOUT)
        except (OSError, subprocess.TimeoutExpired):
            return False
        return flag.encode() in finished.stdout


WATCH = CodexWatch
