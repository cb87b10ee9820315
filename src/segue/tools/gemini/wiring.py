from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from segue.tools.edits import Hook
from segue.tools.plugin import Forms
from segue.tools.wiring import TIMEOUT, Kind, Setup, Wiring


class GeminiWiring(Wiring):
    events: ClassVar[dict[str, Kind]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before_call",
        "AfterTool": "after_call",
        "SessionEnd": "end",
    }
    heard = ("prompt", "after_call")  # context given at the start makes the next resume drop the first prompt
    shell_calls = ("run_shell_command",)
    write_calls = ("write_file", "replace")
    forms = Forms(read_only={"tools": ["read_file", "grep_search", "glob", "list_directory"]})
    project_folder = ".gemini"

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        return {"decision": "deny", "reason": reason}

    def hooks(self, path: Path, setup: Setup, timeout: int = TIMEOUT) -> Iterator[Hook]:
        return super().hooks(path, setup, timeout * 1000)

    def left_to_do(self, setup: Setup) -> list[str]:
        return ["Gemini CLI runs a project's hooks only once you have trusted the folder."] if setup.project else []


WIRING = GeminiWiring
