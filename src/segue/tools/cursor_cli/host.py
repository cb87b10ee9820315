"""Recognise Cursor's command-line agent as the caller, and resume its chats."""

from segue.tools.cursor_cli.store import EDITOR_SESSIONS, folder_of
from segue.tools.host import Host
from segue.tools.store import Ref


class CursorCliHost(Host):
    """Cursor's command-line agent as a running program."""

    id_variable = "CURSOR_CONVERSATION_ID"
    marker = "CURSOR_AGENT"
    other_variables = ("CURSOR_PROJECT_DIR", "CURSOR_VERSION", "CURSOR_REQUEST_ID")
    plan_flags = ("--mode", "plan")

    def resume_arguments(self, ref: Ref) -> list[str] | None:
        """Return the arguments that open a chat, or None for a chat that an editor drove.

        The program looks only under `chats`, and silently starts an empty chat for an id that is not there.
        """
        if folder_of(ref) == EDITOR_SESSIONS:
            return None
        return ["--resume", ref.id]


HOST = CursorCliHost
