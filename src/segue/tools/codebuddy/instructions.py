"""The instruction files that CodeBuddy Code loads."""

from segue.tools.instructions import Instructions


class CodeBuddyInstructions(Instructions):
    """CodeBuddy Code loads `CODEBUDDY.md` with its imports, or `AGENTS.md` from a folder that has none."""

    project_files = (("CODEBUDDY.md", "AGENTS.md"),)
    personal_files = (("CODEBUDDY.md",),)
    follows_imports = True


INSTRUCTIONS = CodeBuddyInstructions
