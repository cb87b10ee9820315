"""The instruction files that Claude Code loads."""

from pathlib import Path

from segue.tools.claude.writer import project_folder
from segue.tools.instructions import Instructions


class ClaudeInstructions(Instructions):
    """Claude Code loads `CLAUDE.md` with its imports, its folders of rules, and the index of its memory."""

    project_files = (("CLAUDE.md",), (".claude/CLAUDE.md",), (".claude/rules/**/*.md",), ("CLAUDE.local.md",))
    personal_files = (("CLAUDE.md",), ("rules/**/*.md",))
    follows_imports = True
    reads_above_repository = True

    def memory_files(self, repository: Path) -> list[Path]:
        """Return the index of the memory. The agent reads the files that the index names only when it needs them."""
        return [self.store.root / "projects" / project_folder(str(repository)) / "memory" / "MEMORY.md"]


INSTRUCTIONS = ClaudeInstructions
