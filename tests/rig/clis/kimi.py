"""Kimi Code."""

import json

from segue.tools.kimi.writer import workspace_folder
from tests.rig.clis import Cli
from tests.rig.model import Call

SETTINGS = """\
default_model = "demo"
telemetry = false

[providers.scripted]
type = "anthropic"
base_url = "{url}"
api_key = "scripted"

[models.demo]
provider = "scripted"
model = "demo"
max_context_size = 200000
capabilities = ["image_in", "tool_use"]

[loop_control]
max_attempts_per_step = 2
"""


class Driver(Cli):
    def configure(self):
        folder = self.home / ".kimi-code"
        trust_file = folder / "workspace-trust" / workspace_folder(str(self.workspace))
        trust_file.parent.mkdir(parents=True, exist_ok=True)
        trust_file.write_text(json.dumps({"root": str(self.workspace), "trustedAt": 1}))
        (folder / "config.toml").write_text(SETTINGS.format(url=self.model.url))
        return {}

    def shell(self, command):
        return Call("Bash", {"command": command})

    def write(self, path, text):
        return Call("Write", {"path": str(path), "content": text})

    def run(self, prompt, image=None):
        assert image is None, "Kimi Code takes no image in a headless prompt"
        return self.turn(prompt)

    def resume(self, id, prompt):
        # A copy names no model, and only the screen falls back to the default model.
        self.turn(prompt, "--session", id, "--model=demo")

    def turn(self, prompt, *options):
        """One headless turn with any further options. Returns the conversation's id."""
        output = self.execute("kimi", "--output-format=stream-json", f"--prompt={prompt}", *options)
        last_event = json.loads(output.rstrip().split("\n")[-1])
        return last_event["session_id"]

    def resume_argv(self, id):
        return ["kimi", "--session", id]

    def picker_argv(self):
        return ["kimi", "--session"]
