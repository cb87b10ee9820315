"""Watch Qwen Code's screen for a usage limit."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from segue.core import jsonl
from segue.core.coerce import as_dict, as_text
from segue.core.times import parse_time
from segue.tools.qwen.records import RECORDS, TOO_MANY_REQUESTS
from segue.tools.qwen.store import MAX_DEPTH
from segue.tools.reader import Glance
from segue.tools.store import Ref, files
from segue.tools.watch import LONG_WAIT, Watch

# Qwen Code does not retry a quota that is used up until a stated time, or its own free quota.
FINAL_WORDS = re.compile(r"will reset|reset at|free allocated quota exceeded", re.IGNORECASE)
LONGEST_ORDINARY_PAUSE = timedelta(seconds=40)
LONGEST_THROTTLED_PAUSE = LONG_WAIT + timedelta(seconds=30)


class QwenWatch(Watch):
    """Follows the conversation whose `<id>.runtime.json` names one of the agent's processes.

    `sessions/<pid>.json` would say the same, but it also holds a token, so it is not opened.
    """

    conversation_flags = (*Watch.conversation_flags, "--fork-session")

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversations that the agent has opened since it started."""
        ids_by_pid: dict[object, list[str]] = {}
        for _, path, stat in files(self.tool.store.root / "projects", ".runtime.json", MAX_DEPTH, []):
            if stat.st_mtime >= self.started_at.timestamp():
                with open(path, "rb") as file:
                    record = as_dict(jsonl.loads(file.read()))
                ids_by_pid.setdefault(record.get("pid"), []).append(as_text(record.get("session_id")))
        for pid in pids:
            if pid in ids_by_pid:
                return self.refs_of(ids_by_pid[pid])
        return []

    def refused_at(self, ref: Ref, glance: Glance) -> datetime | None:
        """Return the time of the last refusal, once it is clear that no retry is near."""
        for record in jsonl.tail(ref.path, RECORDS):
            event = as_dict(record.payload("uiEvent"))
            if event.get("status_code") == TOO_MANY_REQUESTS:
                refused_at = parse_time(record.timestamp)
                silence = _silence_needed(as_text(event.get("error_message")))
                return refused_at if refused_at and datetime.now(UTC) - refused_at >= silence else None
        return None


def _silence_needed(message: str) -> timedelta:
    """Return how long Qwen Code must stay silent after a refusal before that refusal counts as a limit.

    It stores every refusal, but neither the end of a turn nor when it will retry. It obeys a wait of any length.
    """
    if "quota" not in message.lower():
        return LONGEST_THROTTLED_PAUSE
    if FINAL_WORDS.search(message):
        return timedelta(0)
    return LONGEST_ORDINARY_PAUSE


WATCH = QwenWatch
