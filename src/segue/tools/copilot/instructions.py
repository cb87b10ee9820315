"""The instruction files that Copilot CLI loads."""

from segue.tools.instructions import Instructions


class CopilotInstructions(Instructions):
    """Copilot CLI loads the project files of most other tools, as well as its own."""

    project_files = (
        (".github/copilot-instructions.md",),
        ("AGENTS.md",),
        ("CLAUDE.md",),
        ("GEMINI.md",),
        (".claude/rules/**/*.md",),
    )
    personal_files = (("copilot-instructions.md",),)
    follows_imports = True


INSTRUCTIONS = CopilotInstructions
