"""Recognise Cursor's editor as the caller."""

from collections.abc import Sequence

from segue.tools.cursor_cli.host import CursorCliHost
from segue.tools.store import Ref


class CursorHost(CursorCliHost):
    """The editor as a running program. Its agent sets the same variables as the command-line agent."""

    def resume_arguments(self, ref: Ref) -> None:
        """Return None, because a chat is opened from the editor's list."""
        return

    def launch_arguments(
        self, ref: Ref | None, prompt: str | None = None, plan_mode: bool = False, flags: Sequence[str] = ()
    ) -> None:
        """Return None, because no command starts a chat in the editor either."""
        return


HOST = CursorHost
