"""Run OpenCode 1 or 2 against the scripted model."""

import json
from pathlib import Path
from typing import ClassVar

from segue.scripted.script import Call
from segue.tools.driver import CliError, Driver

MODEL = {
    "reasoning": True,
    "attachment": True,
    "modalities": {"input": ["text", "image"], "output": ["text"]},
    "limit": {"context": 200_000, "output": 32_000},
}


class OpenCodeDriver(Driver):
    """Drives OpenCode 2, with the scripted model as its only provider."""

    system_settings: ClassVar[tuple[str, ...]] = (
        "/etc/opencode/*",
        "/Library/Application Support/opencode/*",
        "/Library/Managed Preferences/**/ai.opencode.managed.plist",
    )
    program = "opencode"
    shell_name = "shell"
    private: tuple[str, ...] = ("--standalone",)  # or a background service does the work, and outlives the command

    @classmethod
    def for_version(cls, version: str) -> type[Driver]:
        return OpenCode1Driver if version.startswith("1.") else cls

    def configure(self) -> dict[str, str]:
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "scripted"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"demo": MODEL}}
        config = {"model": "scripted/demo", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
        prefix = self.program.upper()
        return {
            f"{prefix}_CONFIG_CONTENT": json.dumps(config),
            f"{prefix}_DISABLE_AUTOUPDATE": "1",
            f"{prefix}_DISABLE_MODELS_FETCH": "1",
        }

    def shell(self, command: str) -> Call:
        return Call(self.shell_name, {"command": command})

    def run(self, prompt: str) -> str:
        return self.turn(prompt)

    def resume(self, id: str, prompt: str) -> None:
        if self.turn(prompt, "--session", id) != id:
            raise CliError(f"{self.program} started a new conversation in place of resuming {id}")

    def turn(self, prompt: str, *options: str | Path) -> str:
        """Take one headless turn with any further options, and return the conversation's id."""
        events = self.execute(self.program, "run", *self.private, "--format", "json", "--auto", *options, stdin=prompt)
        first_event = json.loads(events.partition("\n")[0])
        return str(first_event["sessionID"])


class OpenCode1Driver(OpenCodeDriver):
    """Drives OpenCode 1, or a fork of it."""

    shell_name = "bash"
    private = ()
    plugin_library = "@opencode-ai/plugin"

    @classmethod
    def for_version(cls, version: str) -> type[Driver]:
        return cls

    def configure(self) -> dict[str, str]:
        # Make the plugin library look installed. Without a network, trying to install it takes a minute.
        folder = f".config/{self.program}"
        needs = {"dependencies": {self.plugin_library: "*"}}
        self.save(f"{folder}/package.json", json.dumps(needs))
        self.save(f"{folder}/package-lock.json", json.dumps({"packages": {"": needs}}))
        (self.home / folder / "node_modules").mkdir(exist_ok=True)
        return super().configure()


DRIVER = OpenCodeDriver
