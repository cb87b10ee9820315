from pathlib import Path
from typing import Any

from segue.tools.plugin import Forms
from segue.tools.wiring import Event, Setup, Wiring


class QwenWiring(Wiring):
    heard = ("prompt", "after_call")  # context given at the start is not stored, so mail would be gone on a resume
    shell_calls = ("run_shell_command",)
    write_calls = ("write_file", "edit", "notebook_edit")
    always_ends = False  # not in headless runs
    forms = Forms(read_only={"tools": ["read_file", "grep_search", "glob"]})
    project_folder = ".qwen"

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        is_repeat = name == "UserPromptSubmit" and not (payload.get("submitted_prompt") or payload.get("prompt"))
        return None if is_repeat else super().parse(name, payload)  # it fires after every tool result too

    def folder(self, setup: Setup) -> Path:
        return super().folder(setup) if setup.project else self.store.default_root()


WIRING = QwenWiring
