"""Where Segue's instructions for VS Code's chat go."""

from collections.abc import Iterator

from segue.tools.edits import Edit, OwnFile
from segue.tools.wiring import PLUGIN, Instructions, Setup

FOR_EVERY_FILE = '---\napplyTo: "**"\n---\n'


class VsCodeWiring(Instructions):
    """VS Code's chat gets instructions only."""

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield Segue's block for a project's `AGENTS.md`, or else a file among the user's instructions."""
        if setup.project:
            yield from super().edits(setup)
            return
        text = (PLUGIN / "instructions.md").read_text(encoding="utf-8")
        yield OwnFile(self.store.root / "prompts/segue.instructions.md", FOR_EVERY_FILE + text)


WIRING = VsCodeWiring
