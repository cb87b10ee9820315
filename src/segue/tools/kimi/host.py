"""Resume Kimi Code's conversations."""

from segue.tools.host import Host
from segue.tools.store import Ref


class KimiHost(Host):
    """Kimi Code as a running program. It sets no variable for its commands, and its screen takes no first prompt."""

    plan_flags = ("--plan",)

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that open a conversation."""
        return ["--session", ref.id]


HOST = KimiHost
