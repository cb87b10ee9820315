"""Where Segue's instructions for Goose go."""

from pathlib import Path

from segue.tools.goose.store import goose_folder
from segue.tools.wiring import Instructions


class GooseWiring(Instructions):
    """Goose gets instructions only."""

    def user_file(self) -> Path:
        """Return the file of instructions that Goose reads in every project."""
        return goose_folder("config") / ".goosehints"


WIRING = GooseWiring
