"""Say why `segue open` cannot watch Kimi Code's screen."""

from collections.abc import Sequence

from segue.tools.watch import Additions, Watch


class KimiWatch(Watch):
    """Kimi Code stores a limit, but nothing tells this terminal's conversation from another terminal's."""

    conversation_flags = (*Watch.conversation_flags, "--session", "-S")

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Say that no limit can be seen."""
        return Additions(blind_because="it does not record which conversation its screen has open")


WATCH = KimiWatch
