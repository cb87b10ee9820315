"""Install Segue's hooks, MCP server and skills in Qwen Code."""

from pathlib import Path
from typing import Any

from segue.core.system import is_windows
from segue.tools.plugin import SHARED_SKILLS, Forms
from segue.tools.wiring import Event, Setup, Wiring


class QwenWiring(Wiring):
    """Qwen Code's hooks have the same names and payloads as Claude Code's."""

    heard = ("prompt", "after_call")  # context given at the start is not stored, so mail would be gone on a resume
    shell_calls = ("run_shell_command",)
    windows_hook_shell = "powershell"
    write_calls = ("write_file", "edit", "notebook_edit")
    always_ends = False  # a headless run sends no end event
    forms = Forms(
        read_only={"tools": ["read_file", "grep_search", "glob"]},
        other_commands=("commands/{}.md", "commands/{}.toml"),
        shared_skills=(SHARED_SKILLS,),
    )
    project_folder = ".qwen"

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Read a hook's payload. The prompt event also fires after each result, with no prompt, and is then ignored."""
        has_prompt = payload.get("submitted_prompt") or payload.get("prompt")
        if name == "UserPromptSubmit" and not has_prompt:
            return None
        return super().parse(name, payload)

    def handler(self, event: str, setup: Setup) -> dict[str, object]:
        """On Windows, name the hook's shell. Qwen Code would otherwise choose by the terminal that it started in."""
        handler = super().handler(event, setup)
        if is_windows() and not setup.project:
            handler["shell"] = self.windows_hook_shell
        return handler

    def folder(self, setup: Setup) -> Path:
        """Return the folder for settings. The user's settings stay in Qwen Code's home even if its store moves."""
        return super().folder(setup) if setup.project else self.store.default_root()


WIRING = QwenWiring
