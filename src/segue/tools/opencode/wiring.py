import os
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from segue.tools.edits import Edit, Member
from segue.tools.plugin import Forms
from segue.tools.wiring import STEP_TIMEOUT, Kind, Setup, Wiring


class OpenCodeWiring(Wiring):
    """One plugin serves both versions, and reports their events under version 1's names."""

    events: ClassVar[dict[str, Kind]] = {
        "session.created": "start",
        "chat.message": "prompt",
        "tool.execute.before": "before_call",
        "tool.execute.after": "after_call",
        "dispose": "end",
    }
    heard = ("prompt", "after_call")
    shell_calls = ("bash", "shell")
    write_calls = ("write", "edit")
    always_ends = False  # a background service ends long after its conversations
    forms = Forms(
        taken=(),
        commands="commands/{}.md",
        arguments="$ARGUMENTS",
        agent_fields={"mode": "subagent"},
        read_only={"permission": dict.fromkeys(("edit", "bash", "task", "*_*"), "deny")},  # MCP tools are SERVER_NAME
    )
    project_folder = ".opencode"

    def folder(self, setup: Setup) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
        return super().folder(setup) if setup.project else Path(os.environ.get("OPENCODE_CONFIG_DIR") or config)

    def edits(self, setup: Setup) -> Iterator[Edit]:
        folder = self.folder(setup)
        settings = folder / "opencode.json"
        if (commented := folder / "opencode.jsonc").exists() and not settings.exists():
            settings = commented
        yield self.shim(folder / "plugins/segue.js", Path(__file__).with_name("shim.js"), setup)
        server = {"type": "local", "command": self.server_command(setup), "timeout": STEP_TIMEOUT * 1000}
        yield Member(settings, ("mcp", "segue"), server)


WIRING = OpenCodeWiring
