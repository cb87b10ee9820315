"""Run Codex against the scripted model."""

import json

from segue.scripted import Json
from segue.scripted.script import Call
from segue.tools.driver import CliError, Driver

CONFIG = """\
model_provider = "scripted"
approval_policy = "never"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_MODEL_KEY"
wire_api = "responses"

[projects.{workspace}]
trust_level = "trusted"
"""
HEADLESS = ["codex", "exec", "--json", "--skip-git-repo-check", "--sandbox"]


class CodexDriver(Driver):
    """Adds the scripted model as a custom provider."""

    system_settings = ("/etc/codex/*.toml", "/Library/Managed Preferences/**/com.openai.codex.plist")
    sandbox = "danger-full-access"  # Codex already runs in a sandbox, inside which its own sandbox may not start

    def configure(self) -> dict[str, str]:
        workspace = json.dumps(str(self.workspace), ensure_ascii=False)
        self.save(".codex/config.toml", CONFIG.format(url=self.model.url, workspace=workspace))
        return {"SCRIPTED_MODEL_KEY": "scripted"}

    def shell(self, command: str) -> Call:
        return self.code("exec_command", {"cmd": command})

    def code(self, tool: str, given: Json | str) -> Call:
        """Return a call in code mode, where the model reaches every tool through JavaScript."""
        return Call("exec", f"text(await tools.{tool}({json.dumps(given, ensure_ascii=False)}));")

    def run(self, prompt: str) -> str:
        return self.turn(prompt)

    def resume(self, id: str, prompt: str) -> None:
        if self.turn(prompt, "resume", id) != id:
            raise CliError(f"codex started a new conversation in place of resuming {id}")

    def turn(self, prompt: str, *options: str) -> str:
        """Take one headless turn with any further options, and return the conversation's id."""
        events = self.execute(*HEADLESS, self.sandbox, *options, "-", stdin=prompt)
        first_event = json.loads(events.partition("\n")[0])
        return str(first_event["thread_id"])


DRIVER = CodexDriver
