import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_text
from segue.tools.edits import Edit
from segue.tools.plugin import PLUGIN, Forms
from segue.tools.wiring import STEP_TIMEOUT, Setup, Wiring


class CodexWiring(Wiring):
    # `$plan` is free here, but other tools read a project's .agents/skills too, and have a /plan of their own.
    forms = Forms(sigil="$", agents="agents/{}.toml", read_only={"sandbox_mode": "read-only"})
    project_folder = ".codex"

    def edits(self, setup: Setup) -> Iterator[Edit]:
        folder = self.folder(setup)
        yield from self.hooks(folder / "hooks.json", setup)
        yield self.server(
            folder / "config.toml", setup, "mcp_servers", env_vars=self._forwarded(setup), tool_timeout_sec=STEP_TIMEOUT
        )

    def skills_folder(self, setup: Setup) -> Path:
        return setup.project / ".agents/skills" if setup.project else super().skills_folder(setup)

    def _forwarded(self, setup: Setup) -> list[str]:
        """Codex starts a server with next to no environment, yet ours pushes, calls services and starts agents."""
        names = json.loads((PLUGIN / ".codex-plugin/mcp.json").read_bytes())["mcpServers"]["segue"]["env_vars"]
        with suppress(OSError, ValueError):  # whoever edits the file reports that
            providers = {} if setup.project else as_dict(self._config().get("model_providers"))
            names += filter(None, (as_text(as_dict(each).get("env_key")) for each in providers.values()))
        return list(dict.fromkeys(names))

    def has_plugin(self) -> bool:
        plugins = as_dict(self._config().get("plugins"))
        return any(name.startswith("segue@") and as_dict(each).get("enabled", True) for name, each in plugins.items())

    def obstacle(self, setup: Setup | None) -> tuple[str, str] | None:
        """Trust is noted by a hook's file, event and position. Whether its hash is still right, only Codex can tell."""
        states = as_dict(as_dict(self._config().get("hooks")).get("state"))
        trusted = [key for key, each in states.items() if "trusted_hash" in as_dict(each) and each.get("enabled", True)]
        path = self.folder(setup) / "hooks.json" if setup else PLUGIN / "hooks/codex.json"
        groups = json.loads(path.read_bytes())["hooks"]
        for event in self.events:
            place = next(number for number, group in enumerate(groups[event]) if f"hook {self.name} " in str(group))
            ending = f":{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{place}:"
            if not any(key.startswith(str(path) if setup else "segue@") and ending in key for key in trusted):
                return "installed, but not trusted", self.left_to_do(Setup([]))[0]
        return None

    def _config(self) -> dict[str, Any]:
        import tomllib

        path = self.store.root / "config.toml"
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}

    def left_to_do(self, setup: Setup) -> list[str]:
        return ['Start Codex and trust the hooks when it says "Hooks need review". Until then they do nothing.']


WIRING = CodexWiring
