"""OpenCode 2."""

import json

from tests.rig.clis import Cli, CliError
from tests.rig.model import Call

MODEL = {
    "reasoning": True,
    "attachment": True,
    "modalities": {"input": ["text", "image"], "output": ["text"]},
    "limit": {"context": 200_000, "output": 32_000},
}


class Driver(Cli):
    tells_the_reset = False  # not to the second: it passes on the wait that the provider asks for
    program = "opencode"
    shell_name = "shell"
    path_name = "path"
    private = ("--standalone",)  # or a background service does the work, and outlives the command

    def configure(self):
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "scripted"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"demo": MODEL}}
        config = {"model": "scripted/demo", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
        prefix = self.program.upper()
        return {
            f"{prefix}_CONFIG_CONTENT": json.dumps(config),
            f"{prefix}_DISABLE_AUTOUPDATE": "1",
            f"{prefix}_DISABLE_MODELS_FETCH": "1",
        }

    def shell(self, command):
        return Call(self.shell_name, {"command": command})

    def write(self, path, text):
        return Call("write", {self.path_name: str(path), "content": text})

    def run(self, prompt, image=None):
        return self.turn(prompt, "--file", image) if image else self.turn(prompt)

    def resume(self, id, prompt):
        if self.turn(prompt, "--session", id) != id:
            raise CliError(f"{self.program} started a new conversation in place of resuming {id}")

    def turn(self, prompt, *options):
        """One headless turn with any further options. Returns the conversation's id."""
        events = self.execute(self.program, "run", *self.private, "--format", "json", "--auto", *options, stdin=prompt)
        return json.loads(events.partition("\n")[0])["sessionID"]

    def resume_argv(self, id):
        return [self.program, *self.private, "--session", id]

    def picker_argv(self):
        return [self.program, "session", "list", *self.private]
