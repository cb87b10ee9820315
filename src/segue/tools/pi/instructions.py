"""The instruction files that Pi loads."""

from segue.tools.instructions import Instructions


class PiInstructions(Instructions):
    """Pi loads `AGENTS.md`, or `CLAUDE.md` from a folder that has no `AGENTS.md`."""

    project_files = (("AGENTS.md", "CLAUDE.md"),)
    personal_files = project_files
    reads_above_repository = True


INSTRUCTIONS = PiInstructions
