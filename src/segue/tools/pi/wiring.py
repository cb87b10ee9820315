"""Connect Segue to Pi. Pi has no command hooks, so an extension (`shim.js`) calls Segue on its events."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from segue.tools.edits import Edit
from segue.tools.plugin import SHARED_SKILLS, Forms
from segue.tools.wiring import STEP_TIMEOUT, Kind, Setup, Wiring

SHIM = Path(__file__).with_name("shim.js")


class PiWiring(Wiring):
    """Pi's extension, prompts and MCP server."""

    events: ClassVar[dict[str, Kind]] = {
        "session_start": "start",
        "before_agent_start": "prompt",
        "tool_call": "before_call",
        "tool_result": "after_call",
        "session_shutdown": "end",
    }
    heard = ("prompt", "after_call")
    shell_calls = ("bash", "powershell")
    write_calls = ("write", "edit")
    # No name is taken: Pi handles /session itself only when no argument follows. Pi has no sub-agents.
    forms = Forms(
        taken=(),
        commands="prompts/{}.md",
        arguments="$@",
        agents="",
        other_commands=(),
        shared_skills=(SHARED_SKILLS,),
    )
    project_folder = ".pi"

    def writes(self, payload: dict[str, Any]) -> tuple[str, ...]:
        """Return the files that a call would write, as Pi resolves them."""
        return tuple(_plain_path(path) for path in super().writes(payload))

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the extension and the MCP server to install."""
        folder = self.folder(setup)
        yield self.shim(folder / "extensions/segue.js", SHIM, setup)
        # Without direct exposure, only scripts can call the server's tools.
        yield self.server(folder / "mcp.json", setup, exposure="direct", timeout=STEP_TIMEOUT)

    def left_to_do(self, setup: Setup) -> list[str]:
        """Tell the user about the approval that follows an install into a project."""
        if setup.project:
            return ["Pi loads a project's extensions only once you have approved the folder."]
        return []


def _plain_path(argument: str) -> str:
    """Turn a path argument into a path. Pi drops a leading `@`, and also accepts a file's URL."""
    from urllib.parse import unquote, urlsplit

    path = argument.removeprefix("@")
    if path.startswith("file://"):
        return unquote(urlsplit(path).path)
    return path


WIRING = PiWiring
