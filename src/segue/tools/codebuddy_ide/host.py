"""CodeBuddy IDE as a running program."""

from segue.tools.host import Host
from segue.tools.store import Ref


class CodeBuddyIdeHost(Host):
    """No variable is known to show that the IDE is the caller."""

    def resume_arguments(self, ref: Ref) -> None:
        """Return None, because a conversation is opened from the IDE's history."""
        return


HOST = CodeBuddyIdeHost
