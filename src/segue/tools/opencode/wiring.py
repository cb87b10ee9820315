"""Connect Segue to OpenCode. OpenCode has no command hooks, so a plugin (`shim.js`) calls Segue on its events."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from segue.core.coerce import as_dict
from segue.tools.edits import Edit, Member, OwnFile
from segue.tools.opencode.store import OpenCodeStore
from segue.tools.plugin import CLAUDE_SKILLS, SHARED_SKILLS, Forms
from segue.tools.wiring import STEP_TIMEOUT, Kind, Setup, Wiring

if TYPE_CHECKING:
    from segue.tools.mcp_settings import ServerTable

# `*_*` matches every MCP tool, since those are named SERVER_TOOL.
NO_WRITING = {"edit": "deny", "bash": "deny", "task": "deny", "*_*": "deny"}


class OpenCodeWiring(Wiring):
    """OpenCode's plugin, commands and MCP server. One plugin serves both versions, under version 1's event names."""

    store: OpenCodeStore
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
        read_only={"permission": NO_WRITING},
        other_commands=("command/{}.md", "skill/{}/SKILL.md"),
        other_agents=("agent/{}.md",),
        shared_skills=(SHARED_SKILLS, CLAUDE_SKILLS),
    )
    project_folder = ".opencode"
    root_settings = ("opencode.json", "opencode.jsonc")

    def folder(self, setup: Setup) -> Path:
        """Return the folder for settings. The user's is not the store, which is in the data folder."""
        if setup.project:
            return super().folder(setup)
        return self.store.product.settings_folder()

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the plugin and the MCP server to install."""
        folder = self.folder(setup)
        yield self.shim(folder / "plugins/segue.js", Path(__file__).with_name("shim.js"), setup)
        server = {"type": "local", "command": self.server_command(setup), "timeout": STEP_TIMEOUT * 1000}
        yield Member(self._settings_file(folder), keys=("mcp", "segue"), value=server)

    def server_tables(self, project: Path) -> "list[ServerTable]":
        """Add the settings at the project's root, and the key that version 2 lists its servers under."""
        users, projects = super().server_tables(project)
        at_root = projects._replace(path=self._settings_file(project))
        version_1 = [users, at_root, projects]
        version_2 = [table._replace(keys=("mcp", "servers")) for table in version_1]
        return version_1 + version_2

    def names_in_settings(self, setup: Setup, is_agent: bool) -> dict[str, Path]:
        """Return the commands, or the agents, in `opencode.json`. A project may keep that file at its root."""
        from segue.core import jsonc

        folders = [self.folder(setup), setup.project] if setup.project else [self.folder(setup)]
        keys = ("agent", "agents") if is_agent else ("command", "commands")
        names: dict[str, Path] = {}
        for path in map(self._settings_file, folders):
            try:
                settings = as_dict(jsonc.parse(path.read_text(encoding="utf-8-sig")).value)
            except (OSError, ValueError):  # the installer reports a broken file if it has to edit that file
                continue
            for key in keys:
                names |= dict.fromkeys(as_dict(settings.get(key)), path)
        return names

    def shim(self, path: Path, source: Path, setup: Setup) -> OwnFile:
        """Return the plugin, which puts the conversation's id in this product's own variable."""
        plugin = super().shim(path, source, setup)
        id_variable = self.store.product.variable("SESSION_ID")
        return plugin._replace(text=plugin.text.replace("OPENCODE_SESSION_ID", id_variable))

    def _settings_file(self, folder: Path) -> Path:
        """Return `opencode.json`, unless the user has only `opencode.jsonc`."""
        plain, commented = self.store.product.settings_files(folder)
        return commented if commented.exists() and not plain.exists() else plain


WIRING = OpenCodeWiring
