"""Run Kimi Code against the scripted model."""

import json

from segue.scripted.script import Call
from segue.tools.driver import Driver
from segue.tools.kimi.writer import workspace_folder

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


class KimiDriver(Driver):
    """Adds the scripted model as a custom provider, and trusts the workspace."""

    def configure(self) -> dict[str, str]:
        workspace = str(self.workspace)
        trust = {"root": workspace, "trustedAt": 1}
        self.save(f".kimi-code/workspace-trust/{workspace_folder(workspace)}", json.dumps(trust))
        self.save(".kimi-code/config.toml", SETTINGS.format(url=self.model.url))
        return {}

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def run(self, prompt: str) -> str:
        return self.turn(prompt)

    def resume(self, id: str, prompt: str) -> None:
        # A copy names no model, and only the screen falls back to the default model.
        self.turn(prompt, "--session", id, "--model=demo")

    def turn(self, prompt: str, *options: str) -> str:
        """Take one headless turn with any further options, and return the conversation's id."""
        output = self.execute("kimi", "--output-format=stream-json", f"--prompt={prompt}", *options)
        last_event = json.loads(output.rstrip().rpartition("\n")[2])
        return str(last_event["session_id"])


DRIVER = KimiDriver
