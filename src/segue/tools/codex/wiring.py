"""Connect Segue to Codex: hooks go in `hooks.json`, and the MCP server in `config.toml`.

The hooks have Claude Code's format, but do nothing until the user trusts them.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from segue.core.coerce import as_dict, as_text
from segue.tools.codex.config import read_config
from segue.tools.edits import Edit
from segue.tools.plugin import PLUGIN, SHARED_SKILLS, Forms
from segue.tools.wiring import STEP_TIMEOUT, Setup, Wiring

TRUST_STEP = 'Start Codex and trust the hooks when it says "Hooks need review". Until then they do nothing.'
PLUGIN_PREFIX = "segue@"


class CodexWiring(Wiring):
    """Codex's hooks, skills and MCP server."""

    # `plan` stays taken although Codex has no `$plan`. Other tools read `.agents/skills` too, and have a `/plan`.
    forms = Forms(
        sigil="$",
        agents="agents/{}.toml",
        read_only={"sandbox_mode": "read-only"},
        other_commands=("skills/{}/SKILL.md",),
        shared_skills=(SHARED_SKILLS,),
    )
    longest_end_hook = 3  # With more, Codex warns at every start.
    has_powershell_on_windows = True
    windows_hook_shell = "powershell"
    project_folder = ".codex"

    def edits(self, setup: Setup) -> Iterator[Edit]:
        """Yield the hooks and the MCP server to install."""
        folder = self.folder(setup)
        yield from self.hooks(folder / "hooks.json", setup)
        yield self.server(
            folder / "config.toml",
            setup,
            key="mcp_servers",
            env_vars=self._forwarded_variables(setup),
            tool_timeout_sec=STEP_TIMEOUT,
        )

    def skills_folder(self, setup: Setup) -> Path:
        """Return the folder for skills. A project's skills go in `.agents/skills`."""
        if setup.project:
            return setup.project / ".agents/skills"
        return super().skills_folder(setup)

    def has_plugin(self) -> bool:
        """Say whether Segue's plugin is enabled in the user's settings."""
        plugins = as_dict(read_config(self.store.root).get("plugins"))
        for name, plugin in plugins.items():
            if name.startswith(PLUGIN_PREFIX) and as_dict(plugin).get("enabled", True):
                return True
        return False

    def obstacle(self, setup: Setup | None) -> tuple[str, str] | None:
        """Return the problem and its fix if one of Segue's hooks is not trusted.

        Codex stores trust under `<file>:<event>:<group>:<hook>`. Only Codex can tell if the hash there is current.
        """
        if setup:
            hooks_file = self.folder(setup) / "hooks.json"
            key_prefix = str(hooks_file)
        else:
            hooks_file = PLUGIN / "hooks/codex.json"
            key_prefix = PLUGIN_PREFIX
        trusted_keys = [key for key in self._trusted_keys() if key.startswith(key_prefix)]
        groups_by_event = json.loads(hooks_file.read_bytes())["hooks"]
        for event in self.events:
            position = self._group_position(groups_by_event[event])
            key_part = f":{_snake_case(event)}:{position}:"
            if not any(key_part in key for key in trusted_keys):
                return "installed, but not trusted", TRUST_STEP
        return None

    def left_to_do(self, setup: Setup) -> list[str]:
        """Tell the user to trust the hooks."""
        return [TRUST_STEP]

    def _group_position(self, groups: list[object]) -> int:
        """Return the position of Segue's group among an event's hook groups."""
        command = f"hook {self.name} "
        return next(position for position, group in enumerate(groups) if command in str(group))

    def _trusted_keys(self) -> list[str]:
        """Return the keys of the hooks that the user has trusted and not disabled."""
        hooks = as_dict(read_config(self.store.root).get("hooks"))
        keys = []
        for key, state in as_dict(hooks.get("state")).items():
            if "trusted_hash" in as_dict(state) and state.get("enabled", True):
                keys.append(key)
        return keys

    def _forwarded_variables(self, setup: Setup) -> list[str]:
        """Return the environment variables that Codex must pass to Segue's MCP server.

        Codex starts a server with almost no environment, but Segue's pushes, calls services and starts agents.
        """
        manifest = json.loads((PLUGIN / ".codex-plugin/mcp.json").read_bytes())
        names = manifest["mcpServers"]["segue"]["env_vars"]
        if not setup.project:
            names += self._provider_key_variables()
        return list(dict.fromkeys(names))  # without repeats, in order

    def _provider_key_variables(self) -> list[str]:
        """Return the names of the variables that hold the keys of the user's model providers."""
        try:
            config = read_config(self.store.root)
        except (OSError, ValueError):  # the installer reports this when it edits the same file
            return []
        providers = as_dict(config.get("model_providers")).values()
        names = [as_text(as_dict(provider).get("env_key")) for provider in providers]
        return [name for name in names if name]


def _snake_case(name: str) -> str:
    """Turn `PreToolUse` into `pre_tool_use`."""
    return re.sub("(?<=.)(?=[A-Z])", "_", name).lower()


WIRING = CodexWiring
