"""Connect Segue to Oh My Pi, which takes Pi's extension."""

import re
from collections.abc import Iterator
from typing import Any

from segue.core.coerce import as_dict, as_text
from segue.tools.edits import Edit
from segue.tools.pi.wiring import SHIM, PiWiring
from segue.tools.wiring import STEP_TIMEOUT, Setup

# An edit is a text. It names a file in a line such as `[src/app.py#1A2B]`, and moves it with `MV new.py`.
EDITED_PATH = re.compile(r"\[(?P<edited>.+?)(?:#\w+)?\]|MV\s+(?P<moved>.+)")


class OmpWiring(PiWiring):
    """Oh My Pi's extension, commands and MCP server."""

    forms = PiWiring.forms._replace(taken=("plan", "session"), commands="commands/{}.md", arguments="$ARGUMENTS")
    project_folder = ".omp"
    root_settings = ("mcp.json",)

    def writes(self, payload: dict[str, Any]) -> tuple[str, ...]:
        """Return the files that a call would write. An edit may also be a patch, for some models."""
        named = super().writes(payload)
        if payload.get("tool_name") != "edit":
            return named
        text = as_text(as_dict(payload.get("tool_input")).get("input"))
        in_patch = super().writes({"tool_name": "apply_patch", "tool_input": text})
        edited = in_patch or _edited_paths(text)
        return tuple(dict.fromkeys([*named, *edited]))

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the extension and the MCP server to install."""
        folder = self.folder(setup)
        yield self.shim(folder / "extensions/segue.js", SHIM, setup)
        yield self.server(folder / "mcp.json", setup, timeout=STEP_TIMEOUT * 1000)

    def left_to_do(self, setup: Setup) -> list[str]:
        """Return nothing, because Oh My Pi asks for no approval."""
        return []


def _edited_paths(text: str) -> list[str]:
    """Return the files that an edit in Oh My Pi's own form names."""
    paths = []
    for line in text.splitlines():
        if found := EDITED_PATH.fullmatch(line.strip()):
            path = found["edited"] or found["moved"]
            paths.append(path.strip("\"'"))
    return paths


WIRING = OmpWiring
