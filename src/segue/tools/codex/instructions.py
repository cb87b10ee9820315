"""The instruction files that Codex loads."""

from segue.tools.instructions import Instructions


class CodexInstructions(Instructions):
    """Codex loads `AGENTS.md`, unless an override lies beside it."""

    project_files = (("AGENTS.override.md", "AGENTS.md"),)
    personal_files = project_files


INSTRUCTIONS = CodexInstructions
