"""Run Grok Build against the scripted model."""

import json

from segue.scripted.script import Call
from segue.tools.driver import CliError, Driver

CONFIG = """\
[features] # these make requests that offer tools, and so would take the script's replies
session_recap = false
title_refresh = false
turn_summary = false

[ui]
prompt_suggestions = false

[models]
default = "demo"

[model.demo]
model = "demo"
base_url = "{url}/v1"
api_key = "scripted"
context_window = 200000
"""


class GrokDriver(Driver):
    """Adds the scripted model as a custom model, which needs no sign-in."""

    system_settings = (
        "/etc/grok/*.toml",
        # Grok Build also obeys Claude Code's managed settings.
        "/etc/claude-code/managed-settings.json",
        "/Library/Application Support/ClaudeCode/managed-settings.json",
    )

    def configure(self) -> dict[str, str]:
        self.save(".grok/config.toml", CONFIG.format(url=self.model.url))
        return {"GROK_DISABLE_AUTOUPDATER": "1"}

    def shell(self, command: str) -> Call:
        return Call("run_terminal_command", {"command": command, "description": "Run a command"})

    def run(self, prompt: str) -> str:
        return self.turn(f"--single={prompt}")

    def resume(self, id: str, prompt: str) -> None:
        if self.turn(f"--single={prompt}", "--resume", id) != id:
            raise CliError(f"grok started a new conversation in place of resuming {id}")

    def turn(self, *options: str) -> str:
        """Take one headless turn, and return the conversation's id."""
        output = self.execute("grok", "--yolo", "--output-format=json", *options)
        return str(json.loads(output)["sessionId"])


DRIVER = GrokDriver
