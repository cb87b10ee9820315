"""The instruction files that Cline loads."""

from segue.tools.instructions import Instructions


class ClineInstructions(Instructions):
    """Cline loads `AGENTS.md` and its own rules. `.clinerules` is either a file or a folder of them."""

    project_files = (("AGENTS.md",), (".clinerules/*.md", ".clinerules"), (".cline/rules/*.md",))
    personal_files = (("rules/*.md",),)


INSTRUCTIONS = ClineInstructions
