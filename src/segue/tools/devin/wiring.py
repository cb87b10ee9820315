"""Where Segue's instructions for Devin CLI go."""

from pathlib import Path

from segue.tools.wiring import Instructions


class DevinWiring(Instructions):
    """Devin CLI gets instructions only."""

    def user_file(self) -> Path:
        """Return the file of instructions that Devin reads in every project."""
        return Path.home() / ".config/devin/AGENTS.md"


WIRING = DevinWiring
