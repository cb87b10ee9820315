"""Run Pi against the scripted model."""

import json

from segue.scripted.script import Call
from segue.tools.driver import CliError, Driver

SETTINGS = {
    "defaultProvider": "scripted",
    "defaultModel": "demo",
    "retry": {"enabled": False},
    "compaction": {"keepRecentTokens": 5},  # so that a short conversation has something to compact
}


class PiDriver(Driver):
    """Adds the scripted model as a custom provider."""

    program = "pi"

    def configure(self) -> dict[str, str]:
        model = {"id": "demo", "reasoning": True, "input": ["text", "image"], "contextWindow": 200_000}
        provider = {"baseUrl": self.model.url, "api": "anthropic-messages", "apiKey": "scripted", "models": [model]}
        self.save(".pi/agent/models.json", json.dumps({"providers": {"scripted": provider}}))
        self.save(".pi/agent/settings.json", json.dumps(SETTINGS))
        return {"PI_OFFLINE": "1"}

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command})

    def run(self, prompt: str) -> str:
        return self.turn(prompt)

    def resume(self, id: str, prompt: str) -> None:
        self.turn(prompt, "--session", id)

    def turn(self, prompt: str, *options: str) -> str:
        """Take one headless turn with any further options, and return the conversation's id."""
        output = self.execute(self.program, "--mode", "json", "-p", prompt, *options)
        events = [json.loads(line) for line in output.split("\n") if line.startswith("{")]
        ends = [event["message"] for event in events if event["type"] == "turn_end"]
        if not ends or ends[-1]["stopReason"] == "error":  # the program exits 0 all the same
            raise CliError(output)
        return str(events[0]["id"])


DRIVER = PiDriver
