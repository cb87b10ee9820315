"""Run Claude Code against the scripted model."""

import json
from typing import ClassVar

from segue.scripted import Json
from segue.scripted.script import Call
from segue.tools.driver import Driver

HEADLESS = ["claude", "-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
# Granted on the command line, so that the settings in the home stay those of a new user.
PERMISSIONS = ["--permission-mode=acceptEdits", "--allowedTools=Bash"]


class ClaudeDriver(Driver):
    """Uses a made-up subscription token, because only a subscription has usage limits."""

    system_settings: ClassVar[tuple[str, ...]] = (
        "/etc/claude-code/managed-*",
        "/Library/Application Support/ClaudeCode/managed-*",
        "/Library/Managed Preferences/**/com.anthropic.claudecode.plist",
    )

    def configure(self) -> dict[str, str]:
        onboarded = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "projects": {str(self.workspace): {"hasTrustDialogAccepted": True}},
        }
        self.save(".claude.json", json.dumps(onboarded))
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_OAUTH_TOKEN": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def run(self, prompt: str) -> str:
        return self.turn(prompt)

    def resume(self, id: str, prompt: str) -> None:
        self.turn(prompt, "--resume", id)

    def turn(self, content: str | list[Json], *options: str) -> str:
        """Take one headless turn with any further options, and return the conversation's id."""
        message = {"type": "user", "message": {"role": "user", "content": content}}
        events = self.execute(*HEADLESS, *PERMISSIONS, *options, stdin=json.dumps(message) + "\n")
        last_event = json.loads(events.rstrip().rpartition("\n")[2])
        return str(last_event["session_id"])


DRIVER = ClaudeDriver
