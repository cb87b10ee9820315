"""Watch CodeBuddy Code's screen for a usage limit."""

from collections.abc import Sequence
from datetime import datetime

from segue.core import jsonl
from segue.core.coerce import as_text
from segue.core.times import parse_time
from segue.tools.codebuddy.records import RECORDS
from segue.tools.reader import Glance
from segue.tools.store import Ref
from segue.tools.watch import Watch, process_record


class CodeBuddyWatch(Watch):
    """Follows the conversation that `sessions/<pid>.json` names."""

    conversation_flags = (*Watch.conversation_flags, "--fork-session")

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversation on screen."""
        record = process_record(self.tool.store.root / "sessions", pids)
        return self.refs_of([as_text(record.get("sessionId"))])

    def refused_at(self, ref: Ref, glance: Glance) -> datetime | None:
        """Return the time of the last notice of an error, which is stored when the turn has failed."""
        for record in jsonl.tail(ref.path, RECORDS):
            if record.is_notice() and record.detail("error"):
                return parse_time(record.timestamp)
        return None


WATCH = CodeBuddyWatch
