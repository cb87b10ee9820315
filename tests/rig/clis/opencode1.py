"""OpenCode 1. It refuses a database that version 2 made, so the two cannot share a home."""

import json

from tests.rig.clis import opencode


class Driver(opencode.Driver):
    shell_name = "bash"
    path_name = "filePath"
    private = ()
    plugin_library = "@opencode-ai/plugin"

    def configure(self):
        """With any plugin, it first installs its plugin library, which without a network takes a minute."""
        folder = self.home / ".config" / self.program
        needs = {"dependencies": {self.plugin_library: "*"}}
        (folder / "node_modules").mkdir(parents=True, exist_ok=True)
        (folder / "package.json").write_text(json.dumps(needs))
        (folder / "package-lock.json").write_text(json.dumps({"packages": {"": needs}}))
        return super().configure()
