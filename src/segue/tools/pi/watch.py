"""Watch Pi's screen for a usage limit."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from segue.core.coerce import as_text
from segue.tools.store import Ref
from segue.tools.watch import Additions, Sighting, Watch, process_record


class PiWatch(Watch):
    """Follows what `watch.js` reports, because Pi's files do not say which process has a conversation open."""

    conversation_flags = (*Watch.conversation_flags, "--session", "--fork")
    extension = Path(__file__).with_name("watch.js")

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Load the extension, beside the user's own extensions."""
        own_copy = self.scratch / "segue-open.js"
        shutil.copyfile(self.extension, own_copy)
        return Additions(flags=["--extension", str(own_copy)])

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversation on screen."""
        record = process_record(self.scratch, pids)
        return self.refs_of([as_text(record.get("sessionId"))])

    def find_limit(self, pids: Sequence[int]) -> Sighting | None:
        """Look for a limit only between turns, because Pi also stores the errors that it is going to retry."""
        if not process_record(self.scratch, pids).get("isSettled"):
            return None
        return super().find_limit(pids)


WATCH = PiWatch
