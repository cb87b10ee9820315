import os
from collections.abc import Iterator
from typing import Any

from segue.tools.edits import Edit
from segue.tools.wiring import Event, Setup, Wiring


class CodeBuddyWiring(Wiring):
    heard = ("prompt", "after_call")  # on a resume, context given at the start does not arrive
    always_ends = False  # not in headless runs
    project_folder = ".codebuddy"
    shares_project_servers = True

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        return super().parse(name, {"cwd": os.environ.get("CODEBUDDY_PROJECT_DIR")} | payload)

    def edits(self, setup: Setup) -> Iterator[Edit]:
        yield from self.hooks(self.folder(setup) / "settings.json", setup)
        yield self.server((setup.project or self.store.root) / ".mcp.json", setup, type="stdio")


WIRING = CodeBuddyWiring
