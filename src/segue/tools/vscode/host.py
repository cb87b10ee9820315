"""VS Code's chat, as a program that a person works in."""

from segue.tools.host import Host
from segue.tools.store import Ref


class VsCodeHost(Host):
    """The editor, which no command opens at a given chat."""

    def resume_arguments(self, ref: Ref) -> None:
        """Return None, because a chat is opened from the editor's list."""
        return


HOST = VsCodeHost
