"""The instruction files that Kimi Code loads."""

from segue.tools.instructions import Instructions


class KimiInstructions(Instructions):
    """Kimi Code loads `AGENTS.md`, from a folder itself and from `.kimi-code` in that folder."""

    project_files = ((".kimi-code/AGENTS.md",), ("AGENTS.md", "agents.md"))
    personal_files = (("AGENTS.md",),)


INSTRUCTIONS = KimiInstructions
