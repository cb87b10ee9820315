"""Run Gemini CLI against the scripted model."""

import json
from typing import ClassVar

from segue.scripted.script import Call
from segue.tools.driver import Driver

HEADLESS = ["--output-format=stream-json", "--approval-mode=yolo"]
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"maxAttempts": 1, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}


class GeminiDriver(Driver):
    """Uses a made-up API key."""

    system_settings: ClassVar[tuple[str, ...]] = ("/etc/gemini-cli/*", "/Library/Application Support/GeminiCli/*")
    program = "gemini"

    def configure(self) -> dict[str, str]:
        self.save(".gemini/settings.json", json.dumps(SETTINGS))
        return {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "scripted",
            "GEMINI_MODEL": "gemini-3.1-pro-preview",  # with none, each prompt is first sent to a router
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def shell(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command})

    def run(self, prompt: str) -> str:
        return self.turn(prompt)

    def resume(self, id: str, prompt: str) -> None:
        self.turn(prompt, "--resume", id)

    def turn(self, prompt: str, *options: str) -> str:
        """Take one headless turn with any further options, and return the conversation's id."""
        events = self.execute(self.program, *HEADLESS, *options, f"--prompt={prompt}")
        first_event = json.loads(events.partition("\n")[0])
        return str(first_event["session_id"])


DRIVER = GeminiDriver
