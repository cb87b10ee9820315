"""Where Segue's instructions for Antigravity go."""

from pathlib import Path

from segue.tools.wiring import Instructions


class AntigravityWiring(Instructions):
    """Antigravity gets instructions only."""

    def user_file(self) -> Path:
        """Return the file of instructions that Antigravity reads in every project."""
        return Path.home() / ".gemini/GEMINI.md"


WIRING = AntigravityWiring
