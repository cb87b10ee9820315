"""Oh My Pi, a fork of Pi that runs on Bun."""

import json

from tests.rig.clis import pi


class Driver(pi.Driver):
    runtime = "bun"
    is_slow = True

    def configure(self):
        model = {"id": "demo", "reasoning": True, "input": ["text", "image"], "contextWindow": 200_000}
        provider = {"baseUrl": self.model.url, "api": "anthropic-messages", "apiKey": "scripted", "models": [model]}
        settings = {
            "modelRoles": {"default": "scripted/demo"},
            "retry": {"enabled": False},
            "compaction": {"keepRecentTokens": 5},  # so that a short conversation has something to compact
            "startup": {"checkUpdate": False, "setupWizard": False},
        }
        folder = self.home / ".omp/agent"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "models.yml").write_text(json.dumps({"providers": {"scripted": provider}}))  # JSON is valid YAML
        (folder / "config.yml").write_text(json.dumps(settings))
        return {}
