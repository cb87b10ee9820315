"""Run Oh My Pi headless. Its events are Pi's, and extensions enforce the limits as they do in Pi."""

from pathlib import Path
from typing import Any

from segue.core.coerce import as_text
from segue.tools.pi.runner import PiRunner, filled_extension
from segue.tools.runner import Launch, Report, Turn

READING_TOOLS = ["read", "grep", "glob"]


class OmpRunner(PiRunner):
    """Starts one headless turn of Oh My Pi, and interprets its events."""

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the arguments for the turn. Oh My Pi chooses a new conversation's id itself."""
        arguments = ["--mode", "json", "--print", "--auto-approve"]
        if turn.resume:
            report.id = turn.resume.id
            arguments += ["--resume", turn.resume.path]
        if turn.model:
            arguments += ["--model", turn.model]
        return Launch(arguments + self._rights(turn))

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update `report` from one event. The first event has the conversation's id."""
        if event.get("type") == "session":
            report.id = report.id or as_text(event.get("id")) or None
        super().observe(event, report)

    def _rights(self, turn: Turn) -> list[str]:
        """Write the extensions that limit the agent, and return the arguments that load them."""
        if turn.is_read_only:
            return _only_tools(READING_TOOLS, turn)
        if turn.bypass:
            return self._guard(turn)
        tools = [*READING_TOOLS, "edit", "write"]
        if turn.commands:
            tools.append("bash")
        return [*self._guard(turn), *self._allow_list(turn), *_only_tools(tools, turn)]


def _only_tools(tools: list[str], turn: Turn) -> list[str]:
    """Return the arguments that leave the agent only these tools."""
    extension = filled_extension(Path(__file__).with_name("calls.js"), "SEGUE_TOOLS", tools, turn)
    return [*extension, "--tools", ",".join(tools)]


RUNNER = OmpRunner
