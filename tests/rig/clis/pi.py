"""Pi."""

import json

from tests.rig.clis import Cli, CliError
from tests.rig.model import Call


class Driver(Cli):
    tells_the_reset = False  # only where the words of the error give it

    def configure(self):
        model = {"id": "demo", "reasoning": True, "input": ["text", "image"], "contextWindow": 200_000}
        provider = {"baseUrl": self.model.url, "api": "anthropic-messages", "apiKey": "scripted", "models": [model]}
        settings = {
            "defaultProvider": "scripted",
            "defaultModel": "demo",
            "retry": {"enabled": False},
            "compaction": {"keepRecentTokens": 5},  # so that a short conversation has something to compact
        }
        folder = self.home / ".pi/agent"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        (folder / "settings.json").write_text(json.dumps(settings))
        return {"PI_OFFLINE": "1"}

    def shell(self, command):
        return Call("bash", {"command": command})

    def write(self, path, text):
        return Call("write", {"path": str(path), "content": text})

    def run(self, prompt, image=None):
        return self.turn(prompt, *([f"@{image}"] if image else []))

    def resume(self, id, prompt):
        self.turn(prompt, "--session", id)

    def turn(self, prompt, *options):
        """One headless turn with any further options. Returns the conversation's id."""
        output = self.execute(self.name, "--mode", "json", "-p", prompt, *options)
        events = [json.loads(line) for line in output.split("\n") if line.startswith("{")]
        ends = [event["message"] for event in events if event["type"] == "turn_end"]
        if not ends or ends[-1]["stopReason"] == "error":  # Pi exits 0 all the same
            raise CliError(output)
        return events[0]["id"]

    def resume_argv(self, id):
        return [self.name, "--session", id]

    def picker_argv(self):
        return [self.name, "--resume"]
