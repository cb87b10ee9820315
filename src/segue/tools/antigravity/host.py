"""Resume an Antigravity conversation in its CLI, `agy`."""

from segue.tools.antigravity.store import CLI, folder_of
from segue.tools.host import Host
from segue.tools.store import Ref


class AntigravityHost(Host):
    """Antigravity, as a program that a person works in."""

    def resume_arguments(self, ref: Ref) -> list[str] | None:
        """Return the arguments that resume a conversation of the CLI.

        Return None for a conversation of the desktop application or the IDE, because `agy` cannot see those.
        """
        return ["--conversation", ref.id] if folder_of(ref).name == CLI else None


HOST = AntigravityHost
