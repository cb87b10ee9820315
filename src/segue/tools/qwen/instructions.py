"""The instruction files that Qwen Code loads."""

from segue.tools.instructions import Instructions


class QwenInstructions(Instructions):
    """Qwen Code loads both `QWEN.md` and `AGENTS.md`, with their imports."""

    project_files = (("QWEN.md",), ("AGENTS.md",))
    personal_files = (("QWEN.md",),)
    follows_imports = True


INSTRUCTIONS = QwenInstructions
