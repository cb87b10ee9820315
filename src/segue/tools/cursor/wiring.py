from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from segue.core.coerce import as_list
from segue.tools.edits import Edit, Hook, Member, OwnFile
from segue.tools.plugin import PLUGIN, Forms
from segue.tools.wiring import TIMEOUT, Event, Kind, Setup, Wiring


class CursorWiring(Wiring):
    events: ClassVar[dict[str, Kind]] = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before_call",
        "postToolUse": "after_call",
        "sessionEnd": "end",
    }
    heard = ("start", "after_call")
    shell_calls = ("Shell",)
    write_calls = ("Write", "StrReplace")
    always_ends = False
    forms = Forms(commands="commands/{}.md", read_only={"readonly": True})
    is_verified = False

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        cwd = payload.get("cwd") or next(iter(as_list(payload.get("workspace_roots"))), None)
        payload = payload | {"session_id": payload.get("conversation_id") or payload.get("session_id"), "cwd": cwd}
        if name == "beforeShellExecution":
            return super().parse("preToolUse", payload | {"tool_name": "Shell", "tool_input": payload})
        return super().parse(name, payload)

    def context(self, name: str, text: str) -> dict[str, Any]:
        return {"additional_context": text}

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def folder(self, setup: Setup) -> Path:
        return (setup.project or Path.home()) / ".cursor"

    def edits(self, setup: Setup) -> Iterator[Edit]:
        folder = self.folder(setup)
        yield Member(folder / "hooks.json", ("version",), 1, is_default=True)
        for name in self.events:
            yield Hook(
                folder / "hooks.json", ("hooks", name), {"command": self.command(name, setup), "timeout": TIMEOUT}
            )
        yield self.server(folder / "mcp.json", setup)

    def plugin_files(self, setup: Setup) -> Iterator[OwnFile]:
        yield from super().plugin_files(setup)
        if setup.project:  # the user's own rules are not files
            yield OwnFile(self.folder(setup) / "rules/segue.mdc", (PLUGIN / "rule.mdc").read_text(encoding="utf-8"))


WIRING = CursorWiring
