"""Recognise WorkBuddy as the caller."""

from collections.abc import Mapping

from segue.tools.codebuddy.host import CodeBuddyHost
from segue.tools.store import Ref


class WorkBuddyHost(CodeBuddyHost):
    """WorkBuddy as a running program."""

    def resume_arguments(self, ref: Ref) -> None:
        """Return None, because a conversation is opened from the sidebar."""
        return

    def is_caller(self, environ: Mapping[str, str]) -> bool:
        """Say whether the calling conversation is in WorkBuddy's store. CodeBuddy Code sets the same variable."""
        conversation_id = self.calling_id(environ)
        return conversation_id is not None and self.store.locate(conversation_id) is not None


HOST = WorkBuddyHost
