"""The instruction files that Gemini CLI loads."""

from segue.tools.instructions import Instructions


class GeminiInstructions(Instructions):
    """Gemini CLI loads `GEMINI.md` with its imports, but not `AGENTS.md`."""

    project_files = (("GEMINI.md",),)
    personal_files = project_files
    follows_imports = True


INSTRUCTIONS = GeminiInstructions
