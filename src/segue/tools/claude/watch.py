"""Watch Claude Code's screen for a usage limit."""

from collections.abc import Sequence
from datetime import datetime

from segue.core import jsonl
from segue.core.coerce import as_text
from segue.core.times import parse_time
from segue.tools.claude.records import RECORDS
from segue.tools.reader import Glance
from segue.tools.store import Ref
from segue.tools.watch import Watch, process_record


class ClaudeWatch(Watch):
    """Follows the conversation that `sessions/<pid>.json` names. An error is stored only after the last retry."""

    conversation_flags = (*Watch.conversation_flags, "--fork-session", "--from-pr", "--worktree", "-w")

    @staticmethod
    def is_shared_daemon(command: list[str]) -> bool:
        """Recognise `claude daemon`, which runs the background agents of every terminal."""
        return "daemon" in command[1:3] and any("claude" in word for word in command[:2])

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversation on screen. Claude Code rewrites its record after `/clear` and `/resume`."""
        record = process_record(self.tool.store.root / "sessions", pids)
        return self.refs_of([as_text(record.get("sessionId"))])

    def refused_at(self, ref: Ref, glance: Glance) -> datetime | None:
        """Return the time of the last error. The last message may be later, such as a `/model` after an old limit."""
        for record in jsonl.tail(ref.path, RECORDS):
            if record.is_api_error_message and not record.is_sidechain:
                return parse_time(record.timestamp)
        return None


WATCH = ClaudeWatch
