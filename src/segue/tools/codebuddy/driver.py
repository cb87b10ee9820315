"""Run CodeBuddy Code against the scripted model."""

import json

from segue.scripted import Json
from segue.scripted.script import Call
from segue.tools.driver import CliError, Driver

HEADLESS = ["codebuddy", "-p", "--model=scripted", "--input-format=stream-json", "--output-format=stream-json"]
PERMISSIONS = ["--permission-mode=bypassPermissions"]


class CodeBuddyDriver(Driver):
    """Adds the scripted model as a custom model, which needs no sign-in."""

    def configure(self) -> dict[str, str]:
        model = {
            "id": "scripted",
            "name": "Scripted",
            "vendor": "OpenAI",
            "apiKey": "scripted",
            "url": f"{self.model.url}/v1/chat/completions",
            "supportsToolCall": True,
            "supportsImages": True,
        }
        self.save(".codebuddy/models.json", json.dumps({"models": [model]}))
        return {"DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1", "CODEBUDDY_MODEL": "scripted"}

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def run(self, prompt: str) -> str:
        return self.turn([{"type": "text", "text": prompt}])

    def resume(self, id: str, prompt: str) -> None:
        self.turn(prompt, "--resume", id)

    def turn(self, content: str | list[Json], *options: str) -> str:
        """Take one headless turn with any further options, and return the conversation's id."""
        message = {"type": "user", "message": {"role": "user", "content": content}}
        events = self.execute(*HEADLESS, *PERMISSIONS, *options, stdin=json.dumps(message) + "\n")
        results = [json.loads(line) for line in events.split("\n") if line.startswith('{"type":"result"')]
        if not results or results[0].get("is_error") is not False:  # the program exits 0 all the same
            raise CliError(f"codebuddy failed\n{events}")
        return str(results[0]["session_id"])


DRIVER = CodeBuddyDriver
