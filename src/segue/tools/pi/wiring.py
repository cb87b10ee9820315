from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from segue.tools.edits import Edit
from segue.tools.plugin import Forms
from segue.tools.wiring import STEP_TIMEOUT, Kind, Setup, Wiring


class PiWiring(Wiring):
    events: ClassVar[dict[str, Kind]] = {
        "session_start": "start",
        "before_agent_start": "prompt",
        "tool_call": "before_call",
        "tool_result": "after_call",
        "session_shutdown": "end",
    }
    heard = ("prompt", "after_call")
    shell_calls = ("bash",)
    write_calls = ("write", "edit")
    # Pi keeps /session for itself only when nothing follows it. It has no sub-agents.
    forms = Forms(taken=(), commands="prompts/{}.md", arguments="$@", agents="")
    project_folder = ".pi"

    def writes(self, payload: dict[str, Any]) -> tuple[str, ...]:
        """Pi drops an `@` before a path, and takes a file's URL too."""
        from urllib.parse import unquote, urlsplit

        paths = (path.removeprefix("@") for path in super().writes(payload))
        return tuple(unquote(urlsplit(path).path) if path.startswith("file://") else path for path in paths)

    def edits(self, setup: Setup) -> Iterator[Edit]:
        folder = self.folder(setup)
        yield self.shim(folder / "extensions/segue.js", Path(__file__).with_name("shim.js"), setup)
        # Unless it is direct, only scripts can call its tools.
        yield self.server(folder / "mcp.json", setup, exposure="direct", timeout=STEP_TIMEOUT)

    def left_to_do(self, setup: Setup) -> list[str]:
        return ["Pi loads a project's extensions only once you have approved the folder."] if setup.project else []


WIRING = PiWiring
