"""The instruction files that OpenCode loads."""

from pathlib import Path

from segue.tools.instructions import Instructions
from segue.tools.opencode.settings import settings_folder


class OpenCodeInstructions(Instructions):
    """OpenCode loads `AGENTS.md`. Only version 1 falls back to `CLAUDE.md`, so Segue does not count on that."""

    personal_files = (("AGENTS.md",),)

    def personal_folder(self) -> Path:
        """Return the folder of the settings, which is not the store."""
        return settings_folder()


INSTRUCTIONS = OpenCodeInstructions
