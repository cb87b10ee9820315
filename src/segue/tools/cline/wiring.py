"""Install Segue's hooks, MCP server and skills in Cline."""

from collections.abc import Iterator
from typing import Any, ClassVar

from segue.core.coerce import as_dict, as_list
from segue.core.system import is_windows
from segue.tools.cline.store import ClineStore
from segue.tools.edits import Edit, OwnFile
from segue.tools.plugin import SHARED_SKILLS, Forms
from segue.tools.wiring import STEP_TIMEOUT, Event, Kind, Setup, Wiring


class ClineWiring(Wiring):
    """A hook in Cline is a script that is named after its event. Each extension of that name is another hook."""

    store: ClineStore
    events: ClassVar[dict[str, Kind]] = {
        "TaskStart": "start",
        "TaskResume": "start",
        "PreToolUse": "before_call",
        "PostToolUse": "after_call",
    }
    heard = ("after_call",)  # Cline does not wait for the replies to other events
    shell_calls = ("run_commands",)
    has_powershell_on_windows = True
    windows_hook_shell = "powershell"
    write_calls = ("editor",)
    always_ends = False  # it sends no event when it exits
    forms = Forms(taken=(), agents="", other_commands=("workflows/{}.md",), shared_skills=(SHARED_SKILLS,))
    project_folder = ".cline"

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Read a hook's payload. A sub-agent's events count only if they are for the guard."""
        if payload.get("parent_agent_id") and name != "PreToolUse":
            return None
        call = as_dict(payload.get("tool_call"))
        is_shell_call = call.get("name") in self.shell_calls
        claude_fields = {
            "session_id": as_dict(payload.get("sessionContext")).get("rootSessionId"),
            "cwd": next(iter(as_list(payload.get("workspaceRoots"))), None),
            "tool_name": call.get("name"),
            "tool_input": {"command": _as_one_script(call.get("input"))} if is_shell_call else call.get("input"),
        }
        return super().parse(name, claude_fields)

    def context(self, name: str, text: str) -> dict[str, Any]:
        """Return the hook output that gives text to the model."""
        return {"context": text}

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        """Return the hook output that empties a call, and says why. Cline's own `cancel` would end the whole turn."""
        return {"overrideInput": {"commands": []}, "context": reason}

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield a script for each event, and the MCP server. A project cannot have servers."""
        extension = "ps1" if is_windows() and not setup.project else "bash"
        for name in self.events:
            yield OwnFile(self.folder(setup) / f"hooks/{name}.{extension}", self.command(name, setup) + "\n")
        if not setup.project:
            servers = self.store.data_folder() / "settings/cline_mcp_settings.json"
            yield self.server(servers, setup, timeout=STEP_TIMEOUT)


def _as_one_script(arguments: object) -> str:
    """Join a call's commands for the guard. Each has a shell of its own, so a `cd` must not move the next."""
    from segue.tools.cline.calls import commands_in  # only a shell call needs the model's classes

    commands = commands_in(arguments)
    if len(commands) == 1:
        return commands[0]
    return "\n".join(f"(\n{command}\n)" for command in commands)


WIRING = ClineWiring
