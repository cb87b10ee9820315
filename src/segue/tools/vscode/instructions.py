"""The instruction files that VS Code's chat loads."""

from segue.tools.instructions import Instructions


class VsCodeInstructions(Instructions):
    """The chat loads these two files with every request. Its other instruction files apply only to some paths."""

    project_files = ((".github/copilot-instructions.md",), ("AGENTS.md",))


INSTRUCTIONS = VsCodeInstructions
