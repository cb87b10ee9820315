"""Say why `segue open` cannot watch Cline's screen."""

from collections.abc import Sequence

from segue.tools.watch import Additions, Watch


class ClineWatch(Watch):
    """Cline stores a limit, but nothing tells this terminal's conversation from another terminal's."""

    conversation_flags = ("--id",)

    def prepare(self, flags: Sequence[str], workspace: str) -> Additions:
        """Say that no limit can be seen."""
        return Additions(blind_because="it does not record which conversation its screen has open")


WATCH = ClineWatch
