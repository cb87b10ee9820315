"""Connect Segue to Claude Code: hooks go in `settings.json`, and the MCP server in `.claude.json` or `.mcp.json`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segue.core.coerce import as_dict
from segue.core.system import is_windows
from segue.tools.edits import Edit
from segue.tools.hook_command import needs_quotes
from segue.tools.wiring import Event, Setup, Wiring

if TYPE_CHECKING:
    from segue.tools.mcp_settings import ServerTable


class ClaudeWiring(Wiring):
    """Claude Code's hooks and MCP server. The base class already speaks its payloads."""

    shell_calls = ("Bash", "PowerShell")
    project_folder = ".claude"
    shares_project_servers = True

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Turn a hook's payload into an event.

        Other tools and sub-agents run Claude Code's hooks too. The guard applies to them, but their other events
        are dropped, because they would take mail that is meant for the main Claude Code agent.
        """
        event = super().parse(name, payload)
        if not event or event.kind == "before_call":
            return event
        is_other_tool = "cursor_version" in payload or "COPILOT_PROJECT_DIR" in os.environ
        is_subagent = "agent_id" in payload
        if is_other_tool or is_subagent:
            return None
        return event

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the hooks and the MCP server to install."""
        yield from self.hooks(self.folder(setup) / "settings.json", setup)
        yield self.server(self._servers_file(setup), setup, type="stdio")

    def handler(self, event: str, setup: Setup) -> dict[str, object]:
        """Return a shell command, or else a program and its arguments, which Claude Code runs with no shell.

        On Windows, Claude Code's shell is Git Bash if that is installed, and PowerShell if not. No quotes suit both.
        """
        program, *arguments = self.hook_words(event, setup)
        if is_windows() and needs_quotes(program):
            return {"command": program, "args": arguments}
        return super().handler(event, setup)

    def has_plugin(self) -> bool:
        """Say whether Segue's plugin is enabled in the user's settings."""
        plugins = as_dict(self._user_settings().get("enabledPlugins"))
        return any(name.startswith("segue@") and is_enabled for name, is_enabled in plugins.items())

    def obstacle(self, setup: Setup | None) -> tuple[str, str] | None:
        """Return the problem and its fix if the user has turned all hooks off."""
        if self._user_settings().get("disableAllHooks"):
            return "all hooks are turned off", "Remove disableAllHooks from Claude Code's settings.json."
        return None

    def left_to_do(self, setup: Setup) -> list[str]:
        """Tell the user about the trust question that follows an install into a project."""
        if setup.project:
            return ["Claude Code asks once whether to trust this folder and its MCP server."]
        return []

    def server_tables(self, project: Path) -> "list[ServerTable]":
        """Add the servers that the user keeps for this project alone, where `claude mcp add` puts them by default."""
        users, projects = super().server_tables(project)
        local = users._replace(keys=("projects", project.as_posix(), "mcpServers"))
        return [users, projects, local]

    def _servers_file(self, setup: Setup) -> Path:
        """Return the file that lists MCP servers. The user's is in the home folder, unless the store was moved."""
        if setup.project:
            return setup.project / ".mcp.json"
        inherits_folder = os.environ.get("CLAUDE_CONFIG_DIR") and not self.store.is_profile
        is_moved = inherits_folder or self.store.environment()
        folder = self.store.root if is_moved else Path.home()
        return folder / ".claude.json"

    def _user_settings(self) -> dict[str, Any]:
        path = self.store.root / "settings.json"
        if not path.exists():
            return {}
        return as_dict(json.loads(path.read_bytes()))


WIRING = ClaudeWiring
