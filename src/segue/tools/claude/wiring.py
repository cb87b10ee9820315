import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict
from segue.tools.edits import Edit
from segue.tools.wiring import Event, Setup, Wiring


class ClaudeWiring(Wiring):
    project_folder = ".claude"
    shares_project_servers = True

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Other tools run Claude Code's hooks as well. They may be guarded by them, but must not get its mail."""
        event = super().parse(name, payload)
        is_borrowed = "cursor_version" in payload or "COPILOT_PROJECT_DIR" in os.environ
        is_subagent = "agent_id" in payload  # which would read the mail and be gone
        return event if event and (event.kind == "before_call" or not (is_borrowed or is_subagent)) else None

    def edits(self, setup: Setup) -> Iterator[Edit]:
        is_moved = os.environ.get("CLAUDE_CONFIG_DIR") or self.store.environment()
        user_servers = (self.store.root if is_moved else Path.home()) / ".claude.json"
        yield from self.hooks(self.folder(setup) / "settings.json", setup)
        yield self.server(setup.project / ".mcp.json" if setup.project else user_servers, setup, type="stdio")

    def has_plugin(self) -> bool:
        plugins = as_dict(_settings(self.store.root / "settings.json").get("enabledPlugins"))
        return any(name.startswith("segue@") and is_on for name, is_on in plugins.items())

    def obstacle(self, setup: Setup | None) -> tuple[str, str] | None:
        if _settings(self.store.root / "settings.json").get("disableAllHooks"):
            return "all hooks are turned off", "Remove disableAllHooks from Claude Code's settings.json."
        return None

    def left_to_do(self, setup: Setup) -> list[str]:
        return ["Claude Code asks once whether to trust this folder and its MCP server."] if setup.project else []


def _settings(path: Path) -> dict[str, Any]:
    return as_dict(json.loads(path.read_bytes())) if path.exists() else {}


WIRING = ClaudeWiring
