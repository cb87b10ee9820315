"""Install Segue's hooks, MCP server and skills in Copilot CLI."""

import json
from collections.abc import Iterator
from typing import Any, ClassVar

from segue.tools.edits import Edit, OwnFile
from segue.tools.plugin import CLAUDE_SKILLS, SHARED_SKILLS, Forms
from segue.tools.wiring import STEP_TIMEOUT, TIMEOUT, Event, Kind, Setup, Wiring


class CopilotWiring(Wiring):
    """Copilot has hooks of its own, with camelCase names and payloads, and it also runs Claude Code's hooks."""

    events: ClassVar[dict[str, Kind]] = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "preToolUse": "before_call",
        "postToolUse": "after_call",
        "sessionEnd": "end",
    }
    shell_calls = ("bash", "Bash", "powershell", "PowerShell")
    write_calls = ("create", "edit", "str_replace_editor", *Wiring.write_calls)
    forms = Forms(
        taken=("session", "plan", "security-review"),
        agents="agents/{}.agent.md",
        read_only={"tools": ["read", "search"]},
        other_commands=(),
        other_agents=("agents/{}.md",),
        shared_skills=(SHARED_SKILLS, CLAUDE_SKILLS, ".claude/commands/{}.md"),
    )
    project_folder = ".github"

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Read a hook's payload. Under Claude Code's name for an event, the payload is in Claude Code's form too."""
        if name in Wiring.events:
            names_by_kind = {kind: copilot_name for copilot_name, kind in self.events.items()}
            return super().parse(names_by_kind[Wiring.events[name]], payload)

        arguments = payload.get("toolArgs")
        if isinstance(arguments, str) and arguments.startswith("{"):
            arguments = json.loads(arguments)
        claude_fields = {
            "session_id": payload.get("sessionId"),
            "tool_name": payload.get("toolName"),
            "tool_input": arguments,
        }
        return super().parse(name, payload | claude_fields)

    def context(self, name: str, text: str) -> dict[str, Any]:
        """Return the hook output that gives text to the model."""
        return {"additionalContext": text}

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        """Return the hook output that refuses a call."""
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield Segue's own hooks file, and the entry for its MCP server."""
        folder = self.folder(setup)
        hooks = {}
        for name in self.events:
            hooks[name] = [{"type": "command", "bash": self.command(name, setup), "timeoutSec": TIMEOUT}]
        text = json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
        yield OwnFile(folder / "hooks/segue.json", text)

        servers = folder / ("mcp.json" if setup.project else "mcp-config.json")
        yield self.server(servers, setup, type="local", tools=["*"], timeout=STEP_TIMEOUT * 1000)

    def left_to_do(self, setup: Setup) -> list[str]:
        """Remind the user to trust the folder after a project install."""
        if setup.project:
            return ["Copilot runs a project's hooks only once you have trusted the folder."]
        return []


WIRING = CopilotWiring
