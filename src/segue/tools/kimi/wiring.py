"""Install Segue's hooks, MCP server and skills in Kimi Code."""

from collections.abc import Iterator
from typing import Any

from segue.core.coerce import as_dict, as_text
from segue.core.system import is_windows
from segue.tools.edits import Edit, Hook
from segue.tools.plugin import SHARED_SKILLS, Forms
from segue.tools.wiring import STEP_TIMEOUT, TIMEOUT, Event, Setup, Wiring


class KimiWiring(Wiring):
    """Kimi Code's hooks have Claude Code's names and payloads. They are `[[hooks]]` tables in `config.toml`."""

    heard = ("prompt",)  # the replies to other events are dropped
    write_calls = ("Write", "Edit")
    always_ends = False  # a headless run sends no end event
    forms = Forms(taken=(), sigil="/skill:", other_commands=(), shared_skills=(SHARED_SKILLS,))
    project_folder = ".kimi-code"

    def parse(self, name: str, payload: dict[str, Any]) -> Event | None:
        """Read a hook's payload. A command's own folder is its `cwd` argument."""
        event = super().parse(name, payload)
        if event and event.command:
            return event._replace(folder=as_text(as_dict(payload.get("tool_input")).get("cwd")))
        return event

    def context(self, name: str, text: str) -> dict[str, Any]:
        """Return the hook output that gives text to the model."""
        return {"message": text}

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the hooks and the MCP server. A project cannot have hooks."""
        folder = self.folder(setup)
        if not setup.project:
            for name in self.events:
                yield Hook(folder / "config.toml", keys=("hooks",), value=self._hook(name, setup))
        yield self.server(folder / "mcp.json", setup, toolTimeoutMs=STEP_TIMEOUT * 1000)

    def command(self, event: str, setup: Setup) -> str:
        """Return a hook's command. On Windows, Kimi Code runs it in cmd.exe, where only double quotes work."""
        if not is_windows():
            return super().command(event, setup)
        from subprocess import list2cmdline

        return list2cmdline(self.hook_words(event, setup))

    def left_to_do(self, setup: Setup) -> list[str]:
        """Say that an install into a project has no hooks."""
        if setup.project:
            return ["Kimi Code takes hooks only from your own settings. To get them, run segue install kimi."]
        return []

    def _hook(self, event: str, setup: Setup) -> dict[str, object]:
        hook: dict[str, object] = {"event": event, "command": self.command(event, setup), "timeout": TIMEOUT}
        if self.events[event] == "before_call":
            hook["matcher"] = "|".join(self.shell_calls)
        return hook


WIRING = KimiWiring
