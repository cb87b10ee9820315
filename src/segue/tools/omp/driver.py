"""Run Oh My Pi against the scripted model."""

import json

from segue.tools.pi.driver import PiDriver

SETTINGS = {
    "modelRoles": {"default": "scripted/demo"},
    "retry": {"enabled": False},
    "async": {"enabled": False},  # so that a headless turn waits for its sub-agents
    "startup": {"checkUpdate": False, "setupWizard": False},
}


class OmpDriver(PiDriver):
    """Adds the scripted model as a custom provider. The settings are YAML, and JSON is valid YAML."""

    program = "omp"
    interpreter = "bun"

    def configure(self) -> dict[str, str]:
        model = {"id": "demo", "reasoning": True, "input": ["text", "image"], "contextWindow": 200_000}
        provider = {"baseUrl": self.model.url, "api": "anthropic-messages", "apiKey": "scripted", "models": [model]}
        self.save(".omp/agent/models.yml", json.dumps({"providers": {"scripted": provider}}))
        self.save(".omp/agent/config.yml", json.dumps(SETTINGS))
        return {}


DRIVER = OmpDriver
