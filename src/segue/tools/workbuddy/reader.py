"""Read WorkBuddy's conversations."""

from segue.tools.codebuddy.reader import CodeBuddyReader
from segue.tools.reader import Glance
from segue.tools.store import Ref
from segue.tools.workbuddy.store import WorkBuddyStore


class WorkBuddyReader(CodeBuddyReader):
    """Reads CodeBuddy's files, and adds what the sidebar's database knows."""

    store: WorkBuddyStore

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation. The sidebar's title wins over the file's, and its workspace is a fallback."""
        from_file = super().glance(ref)
        row = self.store.row(ref)
        return from_file._replace(
            title=row.title or from_file.title,
            workspace=from_file.workspace or row.workspace or None,
        )


READER = WorkBuddyReader
