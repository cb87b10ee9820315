"""Install Segue's hooks, MCP server, commands and rule in Cursor."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from segue.core.coerce import as_list
from segue.tools.edits import Edit, Hook, Member, OwnFile
from segue.tools.hook_command import earlier_commands
from segue.tools.plugin import CLAUDE_SKILLS, PLUGIN, SHARED_SKILLS, Forms
from segue.tools.wiring import TIMEOUT, Event, Kind, Setup, Wiring


class CursorWiring(Wiring):
    """Cursor's hooks have their own names, payloads and file. They have not been tried in the real application."""

    events: ClassVar[dict[str, Kind]] = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before_call",
        "postToolUse": "after_call",
        "sessionEnd": "end",
    }
    heard = ("start", "after_call")
    shell_calls = ("Shell",)
    has_powershell_on_windows = True
    windows_hook_shell = "powershell"
    write_calls = ("Write", "StrReplace")
    always_ends = False
    forms = Forms(
        commands="commands/{}.md",
        read_only={"readonly": True},
        shared_skills=(SHARED_SKILLS, CLAUDE_SKILLS),
    )
    is_verified = False

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Read a hook's payload. Its `cwd` is often missing, and the first workspace root then takes its place."""
        roots = as_list(payload.get("workspace_roots"))
        first_root = roots[0] if roots else None
        payload = payload | {
            "session_id": payload.get("conversation_id") or payload.get("session_id"),
            "cwd": payload.get("cwd") or first_root,
        }
        if name == "beforeShellExecution":  # the command is in the payload itself
            return super().parse("preToolUse", payload | {"tool_name": "Shell", "tool_input": payload})
        return super().parse(name, payload)

    def context(self, name: str, text: str) -> dict[str, Any]:
        """Return the hook output that gives text to the model."""
        return {"additional_context": text}

    def denial(self, name: str, reason: str) -> dict[str, Any]:
        """Return the hook output that refuses a call."""
        return {"permission": "deny", "user_message": reason, "agent_message": reason}

    def folder(self, setup: Setup) -> Path:
        """Return the `.cursor` folder of the project or the user. It is separate from the editor's store."""
        return (setup.project or Path.home()) / ".cursor"

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the hooks, and the entry for Segue's MCP server."""
        folder = self.folder(setup)
        hooks_file = folder / "hooks.json"
        yield Member(hooks_file, ("version",), 1, is_default=True)
        for name in self.events:
            hook = {"command": self.command(name, setup), "timeout": TIMEOUT}
            earlier = [hook | {"command": command} for command in earlier_commands(self.hook_words(name, setup))]
            yield Hook(hooks_file, ("hooks", name), hook, replaces=tuple(earlier))
        yield self.server(folder / "mcp.json", setup)

    def plugin_files(self, setup: Setup) -> Iterator[OwnFile]:
        """Yield the usual files, and a rule for a project. Cursor does not keep a user's own rules in files."""
        yield from super().plugin_files(setup)
        if setup.project:
            rule = (PLUGIN / "rule.mdc").read_text(encoding="utf-8")
            forms = self.forms._replace(chosen=setup.names)
            yield OwnFile(self.folder(setup) / "rules/segue.mdc", forms.with_names(rule))


WIRING = CursorWiring
