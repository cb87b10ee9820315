"""Resume a Goose conversation in its CLI."""

from segue.tools.host import Host
from segue.tools.store import Ref


class GooseHost(Host):
    """Goose as a running program."""

    def resume_arguments(self, ref: Ref) -> list[str]:
        """Return the arguments that open a conversation."""
        return ["session", "--resume", "--session-id", ref.id]


HOST = GooseHost
