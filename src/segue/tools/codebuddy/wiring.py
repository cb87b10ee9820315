"""Install Segue's hooks, MCP server and skills in CodeBuddy Code."""

import os
from collections.abc import Iterator
from typing import Any

from segue.tools.edits import Edit
from segue.tools.wiring import Event, Setup, Wiring


class CodeBuddyWiring(Wiring):
    """CodeBuddy's hooks have the same names and payloads as Claude Code's."""

    heard = ("prompt", "after_call")  # on a resume, context given at the start does not reach the model
    always_ends = False  # a headless run sends no end event
    project_folder = ".codebuddy"
    shares_project_servers = True

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Read a hook's payload. The start event has no `cwd`, so the environment supplies it."""
        defaults = {"cwd": os.environ.get("CODEBUDDY_PROJECT_DIR")}
        return super().parse(name, defaults | payload)

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the hooks, and the entry for Segue's MCP server."""
        yield from self.hooks(self.folder(setup) / "settings.json", setup)
        servers = (setup.project or self.store.root) / ".mcp.json"
        yield self.server(servers, setup, type="stdio")


WIRING = CodeBuddyWiring
