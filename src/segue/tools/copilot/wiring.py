import json
from collections.abc import Iterator
from typing import Any, ClassVar

from segue.tools.edits import Edit, OwnFile
from segue.tools.plugin import Forms
from segue.tools.wiring import STEP_TIMEOUT, TIMEOUT, Event, Kind, Setup, Wiring


class CopilotWiring(Wiring):
    events: ClassVar[dict[str, Kind]] = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "preToolUse": "before_call",
        "postToolUse": "after_call",
        "sessionEnd": "end",
    }
    shell_calls = ("bash", "Bash")
    write_calls = ("create", "edit", "str_replace_editor", *Wiring.write_calls)
    forms = Forms(
        taken=("session", "plan", "security-review"),
        agents="agents/{}.agent.md",
        read_only={"tools": ["read", "search"]},
    )
    project_folder = ".github"

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Under Claude Code's name for an event, the payload is Claude Code's already."""
        if name in Wiring.events:
            return super().parse(next(own for own, kind in self.events.items() if kind == Wiring.events[name]), payload)
        arguments = payload.get("toolArgs")
        given = json.loads(arguments) if isinstance(arguments, str) and arguments.startswith("{") else arguments
        same = {"session_id": payload.get("sessionId"), "tool_name": payload.get("toolName"), "tool_input": given}
        return super().parse(name, payload | same)

    def context(self, name: str, text: str) -> dict[str, Any]:
        return {"additionalContext": text}

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def edits(self, setup: Setup) -> Iterator[Edit]:
        folder = self.folder(setup)
        hooks = {
            name: [{"type": "command", "bash": self.command(name, setup), "timeoutSec": TIMEOUT}]
            for name in self.events
        }
        yield OwnFile(folder / "hooks/segue.json", json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n")
        servers = folder / ("mcp.json" if setup.project else "mcp-config.json")
        yield self.server(servers, setup, type="local", tools=["*"], timeout=STEP_TIMEOUT * 1000)

    def left_to_do(self, setup: Setup) -> list[str]:
        return ["Copilot runs a project's hooks only once you have trusted the folder."] if setup.project else []


WIRING = CopilotWiring
