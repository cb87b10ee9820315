"""Recognise Cursor's editor as the caller."""

from segue.tools.cursor_cli.host import CursorCliHost
from segue.tools.store import Ref


class CursorHost(CursorCliHost):
    """The editor as a running program. Its agent sets the same variables as the command-line agent."""

    def resume_arguments(self, ref: Ref) -> None:
        """Return None, because a chat is opened from the editor's list."""
        return


HOST = CursorHost
