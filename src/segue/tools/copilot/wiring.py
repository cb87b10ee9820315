"""Install Segue's hooks, MCP server and skills in Copilot CLI."""

import json
from collections.abc import Iterator
from typing import Any, ClassVar

from segue.core.system import is_windows
from segue.tools.edits import Edit, OwnFile
from segue.tools.hook_command import earlier_commands, own_command, shared_command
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
        commands = {name: self._commands_by_shell(name, setup) for name in self.events}
        yield OwnFile(folder / "hooks/segue.json", _hooks_text(commands), replaces=self._earlier_texts(setup))

        servers = folder / ("mcp.json" if setup.project else "mcp-config.json")
        yield self.server(servers, setup, type="local", tools=["*"], timeout=STEP_TIMEOUT * 1000)

    def left_to_do(self, setup: Setup) -> list[str]:
        """Remind the user to trust the folder after a project install."""
        if setup.project:
            return ["Copilot runs a project's hooks only once you have trusted the folder."]
        return []

    def _commands_by_shell(self, event: str, setup: Setup) -> dict[str, str]:
        """Return a hook's command under each shell's key. On Windows, Copilot runs only the `powershell` command."""
        words = self.hook_words(event, setup)
        if setup.project:
            return {"bash": shared_command(words), "powershell": shared_command(words)}
        if is_windows():
            return {"bash": own_command(words, "bash"), "powershell": own_command(words, "powershell")}
        return {"bash": own_command(words, "bash")}

    def _earlier_texts(self, setup: Setup) -> tuple[str, ...]:
        """Return the hooks file as Segue 0.1.0 wrote it: on Linux and macOS, and on Windows."""
        on_posix = {}
        on_windows = {}
        for name in self.events:
            posix_command, windows_command = earlier_commands(self.hook_words(name, setup))
            on_posix[name] = {"bash": posix_command}
            on_windows[name] = {"bash": windows_command}
        return _hooks_text(on_posix), _hooks_text(on_windows)


def _hooks_text(commands_by_event: dict[str, dict[str, str]]) -> str:
    hooks = {}
    for name, commands in commands_by_event.items():
        hooks[name] = [{"type": "command", **commands, "timeoutSec": TIMEOUT}]
    return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"


WIRING = CopilotWiring
