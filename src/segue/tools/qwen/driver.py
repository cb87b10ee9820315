"""Run Qwen Code against the scripted model."""

import json

from segue.tools.gemini.driver import GeminiDriver

SETTINGS = {
    "security": {"auth": {"selectedType": "openai"}},
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    # Without a terminal of its own, a quick command loses its output when the machine is busy.
    "tools": {"shell": {"enableInteractiveShell": True}},
    # These make requests that offer tools, and so would take the script's replies.
    "ui": {"enableFollowupSuggestions": False},
    "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False},
}


class QwenDriver(GeminiDriver):
    """Qwen Code began as a fork of Gemini CLI, and still takes its options."""

    system_settings = ("/etc/qwen-code/*", "/Library/Application Support/QwenCode/*")
    program = "qwen"

    def configure(self) -> dict[str, str]:
        self.save(".qwen/settings.json", json.dumps(SETTINGS))
        return {
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": "scripted",
            "OPENAI_MODEL": "qwen3.5-plus",  # the name decides whether images are sent
        }


DRIVER = QwenDriver
