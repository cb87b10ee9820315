"""Watch Grok Build's screen for a usage limit."""

from collections.abc import Sequence

from segue.tools.grok.host import open_on_screens
from segue.tools.store import Ref
from segue.tools.watch import Watch


class GrokWatch(Watch):
    """Follows the conversations in `active_sessions.json`. A turn's end is stored only after its last retry."""

    conversation_flags = (*Watch.conversation_flags, "-s", "--fork-session")

    def open_conversations(self, pids: Sequence[int]) -> list[Ref]:
        """Return the conversations that the agent's screen has open."""
        marks = open_on_screens(self.tool.store.root)
        for pid in pids:
            if conversation_ids := [open_id for owner, open_id in marks if owner == pid]:
                return self.refs_of(conversation_ids)
        return []


WATCH = GrokWatch
