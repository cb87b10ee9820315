"""Watch Gemini CLI's screen for a usage limit.

Gemini CLI stores nothing at a limit, and no hook fires. Only its telemetry shows the refusal. So Segue has the
telemetry written to a private file, unless the user has telemetry settings of their own.
"""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segue.core import jsonc
from segue.core.coerce import as_dict, as_text
from segue.core.jsonl import loads
from segue.core.times import parse_time
from segue.tools.store import Ref
from segue.tools.watch import LONG_WAIT, Additions, Sighting, Watch

if TYPE_CHECKING:
    from segue.tools.tool import Tool

VARIABLE_PREFIX = "GEMINI_TELEMETRY_"
SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/GeminiCli", "win32": "C:/ProgramData/gemini-cli"}
END_OF_RECORD = b"\n}\n"  # the file is indented JSON objects, one after another
MAX_FILE_BYTES = 16 << 20

REQUEST = "gemini_cli.api_request"
ERROR = "gemini_cli.api_error"
TOO_MANY_REQUESTS = 429
# Gemini CLI retries any other refusal, unless it is told to wait for more than five minutes.
FINAL_WORDS = re.compile(r"PerDay|Daily|QUOTA_EXHAUSTED|INSUFFICIENT_G1_CREDITS|exhausted your capacity|spending cap")
WAIT_WORDS = re.compile(r'(?:retryDelay[\\":\s]+|Please retry in )(?P<seconds>\d{1,9})(?:\.\d+)?s')


class GeminiWatch(Watch):
    """Follows the requests of the conversation on screen, in Gemini CLI's telemetry."""

    def __init__(self, tool: "Tool", scratch: Path) -> None:
        super().__init__(tool, scratch)
        self._file = scratch / "telemetry.json"
        self._bytes_read = 0
        self._last_event: dict[str, Any] = {}

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Send the telemetry to a file in the scratch folder, and nowhere else."""
        if self._has_own_telemetry(workspace):
            return Additions(blind_because="only its telemetry shows a limit, and you have your own settings for that")
        self._file.touch()
        values = {"ENABLED": "true", "TARGET": "local", "LOG_PROMPTS": "false", "OUTFILE": str(self._file)}
        return Additions(variables=[(VARIABLE_PREFIX + name, value) for name, value in values.items()])

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversation that made the last request."""
        return self.refs_of([as_text(self._last_event.get("session.id"))])

    def find_limit(self, pids: Sequence[int]) -> Sighting | None:
        """Return a limit if the last request was refused for good."""
        for event in self._new_events():
            is_on_screen = event.get("interactive") and event.get("role", "main") == "main"
            if is_on_screen and event.get("event.name") in (REQUEST, ERROR):
                self._last_event = event
        if self._last_event.get("status_code") != TOO_MANY_REQUESTS:
            return None

        message = as_text(self._last_event.get("error.message"))
        worded_wait = WAIT_WORDS.search(message)
        wait = timedelta(seconds=int(worded_wait["seconds"])) if worded_wait else timedelta(0)
        if wait <= LONG_WAIT and not FINAL_WORDS.search(message):
            return None

        # A daily quota may come with a wait of a few seconds, which says nothing about its reset.
        refused_at = parse_time(self._last_event.get("event.timestamp"))
        resets_at = refused_at + wait if refused_at and wait > LONG_WAIT else None
        refs = self.open_conversations(pids)
        return Sighting(refs[0], resets_at) if refs else None

    def _new_events(self) -> Iterator[dict[str, Any]]:
        """Yield the attributes of each whole record that was added since the last call."""
        with self._file.open("r+b") as file:
            file.seek(self._bytes_read)
            *records, unfinished = file.read().split(END_OF_RECORD)
            self._bytes_read = file.tell() - len(unfinished)
            if self._bytes_read > MAX_FILE_BYTES and not unfinished:  # it grows by 100 KB with every request
                self._bytes_read = file.truncate(0)
        for record in records:
            yield as_dict(as_dict(loads(record + END_OF_RECORD)).get("attributes"))

    def _has_own_telemetry(self, workspace: str) -> bool:
        """Say whether the environment or any layer of Gemini CLI's settings mentions telemetry."""
        if any(name.startswith(VARIABLE_PREFIX) for name in os.environ):
            return True
        system_folder = Path(SYSTEM_FOLDERS.get(sys.platform, "/etc/gemini-cli"))
        settings_files = [
            self.tool.store.root / "settings.json",
            Path(workspace, ".gemini", "settings.json"),
            Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or system_folder / "settings.json"),
            Path(os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system_folder / "system-defaults.json"),
        ]
        for path in settings_files:
            with suppress(OSError, ValueError):  # Gemini CLI reports broken settings itself
                if as_dict(jsonc.parse(path.read_text(encoding="utf-8")).value).get("telemetry"):
                    return True
        return False


WATCH = GeminiWatch
