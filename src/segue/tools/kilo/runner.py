"""Run Kilo headless, with OpenCode 1's flags and events."""

from typing import Any

from segue.tools.opencode.runner import OpenCodeRunner
from segue.tools.runner import Turn


class KiloRunner(OpenCodeRunner):
    """Starts one headless turn of Kilo, and interprets its events."""

    def _settings(self, turn: Turn, agent: str) -> dict[str, Any]:
        """Also turn snapshots off. When a snapshot is slow, Kilo asks a question, and nobody is there to answer."""
        return super()._settings(turn, agent) | {"snapshot": False}


RUNNER = KiloRunner
