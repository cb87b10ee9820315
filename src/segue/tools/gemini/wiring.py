"""Install Segue's hooks, MCP server and skills in Gemini CLI."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from segue.tools.edits import Hook
from segue.tools.plugin import SHARED_SKILLS, Forms
from segue.tools.wiring import TIMEOUT, Kind, Setup, Wiring


class GeminiWiring(Wiring):
    """Gemini CLI's hooks are like Claude Code's, but have other event names and another way to deny a call."""

    events: ClassVar[dict[str, Kind]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before_call",
        "AfterTool": "after_call",
        "SessionEnd": "end",
    }
    heard = ("prompt", "after_call")  # context given at the start makes the next resume drop the first prompt
    shell_calls = ("run_shell_command",)
    has_powershell_on_windows = True
    windows_hook_shell = "powershell"
    write_calls = ("write_file", "replace")
    forms = Forms(
        read_only={"tools": ["read_file", "grep_search", "glob", "list_directory"]},
        other_commands=("commands/{}.toml",),
        shared_skills=(SHARED_SKILLS,),
    )
    project_folder = ".gemini"

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        """Return the hook output that refuses a call."""
        return {"decision": "deny", "reason": reason}

    def hooks(self, path: Path, setup: Setup, timeout: int = TIMEOUT) -> Iterator[Hook]:
        """Return the hooks to install, with their timeout in milliseconds as Gemini CLI expects."""
        return super().hooks(path, setup, timeout * 1000)

    def left_to_do(self, setup: Setup) -> list[str]:
        """Remind the user to trust the folder after a project install."""
        if setup.project:
            return ["Gemini CLI runs a project's hooks only once you have trusted the folder."]
        return []


WIRING = GeminiWiring
