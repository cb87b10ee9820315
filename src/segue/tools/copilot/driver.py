"""Run GitHub Copilot CLI against the scripted model."""

import uuid
from pathlib import Path

from segue.scripted.script import Call
from segue.tools.driver import Driver

HEADLESS = ["copilot", "--allow-all-paths", "-p"]  # a command may name a program outside the workspace


class CopilotDriver(Driver):
    """Uses offline mode with a custom provider, which needs no GitHub sign-in."""

    system_settings = (
        "/etc/github-copilot/*",
        "/Library/Application Support/GitHubCopilot/*",
        "/Library/Managed Preferences/**/com.github.copilot.plist",
    )

    def configure(self) -> dict[str, str]:
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_ALLOW_ALL": "true",  # which also trusts the folder
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "scripted",
            "COPILOT_MODEL": "gpt-4.1",
        }

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "Run a command"})

    def run(self, prompt: str) -> str:
        return self.start(prompt)

    def start(self, prompt: str, *options: str | Path) -> str:
        """Start a conversation with any further options, and return its id."""
        id = str(uuid.uuid4())
        self.execute(*HEADLESS, prompt, "--session-id", id, *options)
        return id

    def resume(self, id: str, prompt: str) -> None:
        self.execute(*HEADLESS, prompt, f"--resume={id}")


DRIVER = CopilotDriver
