"""The instruction files that OpenCode loads."""

from pathlib import Path

from segue.tools.instructions import Instructions
from segue.tools.opencode.store import OpenCodeStore


class OpenCodeInstructions(Instructions):
    """OpenCode loads `AGENTS.md`. Only version 1 falls back to `CLAUDE.md`, so Segue does not count on that."""

    store: OpenCodeStore
    personal_files = (("AGENTS.md",),)

    def personal_folder(self) -> Path:
        """Return the folder of the settings, which is not the store."""
        return self.store.product.settings_folder()


INSTRUCTIONS = OpenCodeInstructions
