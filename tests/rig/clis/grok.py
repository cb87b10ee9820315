"""Grok Build."""

import base64
import json

from tests.rig.clis import Cli, CliError
from tests.rig.model import Call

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


class Driver(Cli):
    tells_the_reset = False

    def configure(self):
        (self.home / ".grok").mkdir(exist_ok=True)
        (self.home / ".grok/config.toml").write_text(CONFIG.format(url=self.model.url))
        return {"GROK_DISABLE_AUTOUPDATER": "1"}

    def shell(self, command):
        return Call("run_terminal_command", {"command": command, "description": "Run a command"})

    def write(self, path, text):
        return Call("write", {"file_path": str(path), "content": text})

    def run(self, prompt, image=None):
        if not image:
            return self.turn(f"--single={prompt}")
        picture = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(image.read_bytes()).decode()}
        return self.turn("--prompt-json", json.dumps([{"type": "text", "text": prompt}, picture]))

    def resume(self, id, prompt):
        if self.turn(f"--single={prompt}", "--resume", id) != id:
            raise CliError(f"grok started a new conversation in place of resuming {id}")

    def turn(self, *options):
        """One headless turn. Returns the conversation's id."""
        return json.loads(self.execute("grok", "--yolo", "--output-format=json", *options))["sessionId"]

    def resume_argv(self, id):
        return ["grok", "--resume", id]

    def picker_argv(self):
        return ["grok", "sessions", "list"]
