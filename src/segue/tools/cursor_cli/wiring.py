"""Install Segue in Cursor's command-line agent, which reads the editor's files."""

from segue.tools.cursor.wiring import CursorWiring


class CursorCliWiring(CursorWiring):
    """The same files as the editor's, so the two tools share one set of hooks."""

    @property
    def name(self) -> str:
        """The name that hooks and mail use for both tools."""
        return "cursor"


WIRING = CursorCliWiring
