"""The instruction files that Goose loads."""

from pathlib import Path

from segue.tools.goose.store import goose_folder
from segue.tools.instructions import Instructions


class GooseInstructions(Instructions):
    """Goose loads both `.goosehints` and `AGENTS.md`, with their imports."""

    project_files = ((".goosehints",), ("AGENTS.md",))
    personal_files = project_files
    follows_imports = True

    def personal_folder(self) -> Path:
        """Return Goose's folder of settings, which is apart from its store."""
        return goose_folder("config")


INSTRUCTIONS = GooseInstructions
