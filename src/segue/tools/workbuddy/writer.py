"""Write a copy for WorkBuddy: a CodeBuddy file, and a row for the sidebar."""

import time
from pathlib import Path

from segue.tools.codebuddy.store import location_of
from segue.tools.codebuddy.writer import CodeBuddyWriter
from segue.tools.store import Ref
from segue.tools.workbuddy.sidebar import open_sidebar
from segue.tools.workbuddy.store import DATABASE
from segue.tools.writer import Draft


class WorkBuddyWriter(CodeBuddyWriter):
    """Adds copies to WorkBuddy's store, and removes them.

    The file is written before its row is committed and removed after it, so the sidebar never lists a missing file.
    """

    def check(self) -> None:
        """Raise an error if the sidebar could not list a copy."""
        with open_sidebar(self.store.root, write=False) as sidebar:
            sidebar.check()

    def path(self, draft: Draft) -> Path:
        """Return where a copy's file belongs. WorkBuddy writes a Windows drive letter in lower case."""
        drive, separator, rest = draft.workspace.partition(":\\")
        if separator:
            draft = draft._replace(workspace=drive.lower() + separator + rest)
        return super().path(draft)

    def write(self, draft: Draft) -> list[str]:
        """Write the file and its row, and return a reminder to restart WorkBuddy."""
        path = self.path(draft)
        with open_sidebar(self.store.root) as sidebar:
            sidebar.add(draft.id, draft.title, draft.workspace)
            if path.exists():
                # An earlier copy was deleted in the sidebar. It may have gained turns first, so it is kept.
                path.rename(path.with_suffix(f".deleted-{time.time_ns()}"))
            super().write(draft)
        return ["Restart WorkBuddy to see the copy in its sidebar."]

    def delete(self, ref: Ref) -> None:
        """Remove a conversation's row, and then its files."""
        root = location_of(ref).root
        if (root / DATABASE).exists():
            with open_sidebar(root) as sidebar:
                sidebar.remove(ref.id)
        super().delete(ref)


WRITER = WorkBuddyWriter
