"""Run one turn of Devin CLI without a terminal."""

import json
import sqlite3
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segue.conversation.model import Text, Usage
from segue.core.coerce import as_dict, as_list
from segue.core.errors import SegueError
from segue.core.jsonl import loads
from segue.tools.devin.store import main_id
from segue.tools.reader import Reading
from segue.tools.runner import Launch, Report, Runner, Turn
from segue.tools.store import Ref

if TYPE_CHECKING:
    from segue.tools.tool import Tool


class DevinRunner(Runner):
    """Runs Devin CLI, which prints only its answer. The id, tokens and ending come from its database afterwards."""

    reports_progress = False
    is_verified = False
    can_review = False  # in its strictest mode, the user's own rules may still allow a write

    def __init__(self, tool: "Tool") -> None:
        super().__init__(tool)
        # For each running turn, by its report's identity: its folder, and the conversations that existed before it.
        self._started: dict[int, tuple[Path, set[Ref]]] = {}

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the arguments for a turn, and note the store's state so that `conclude` can see what changed."""
        if turn.is_read_only:
            raise SegueError("usage", "Devin CLI has no mode in which it cannot write.", "Choose another reviewer.")
        self._started[id(report)] = (turn.folder.resolve(), set(self.tool.store.scan([])))
        weakref.finalize(report, self._started.pop, id(report), None)  # the entry goes when the report does
        report.id = main_id(turn.resume) if turn.resume else None

        prompt_file = turn.scratch / "prompt.md"
        prompt_file.write_text(turn.prompt, encoding="utf-8", errors="replace")
        arguments = ["--prompt-file", str(prompt_file), "--respect-workspace-trust", "false"]
        arguments += _permission_arguments(turn)
        if turn.model:
            arguments += ["--model", turn.model]
        if report.id:
            arguments += ["--resume", report.id]
        return Launch([*arguments, "-p"])

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Add a line of JSON to the answer. Devin prints no events, so the line is part of what it said."""
        self.observe_text(json.dumps(event, ensure_ascii=False), report)

    def observe_text(self, line: str, report: Report) -> None:
        """Add a line to the answer."""
        report.answer += f"{line}\n"
        report.activity = line.strip() or report.activity

    def conclude(self, report: Report, status: int, errors: str) -> None:
        """Complete the report from the newest conversation that changed during the turn and belongs to it."""
        folder, before = self._started[id(report)]
        changed = [ref for ref in self.tool.store.scan([]) if ref not in before and ref.id == main_id(ref)]
        changed.sort(key=lambda ref: ref.modified, reverse=True)
        for ref in changed:
            with suppress(OSError, ValueError, sqlite3.Error):
                glance = self.tool.reader.glance(ref)
                # A resumed conversation is known by its id, and a new conversation only by its folder.
                is_this_turn = ref.id == report.id if report.id else Path(glance.workspace or "/").resolve() == folder
                if is_this_turn:
                    report.tokens = self._last_turn_tokens(ref)
                    report.id = ref.id
                    has_finished = glance.ending and glance.ending.kind == "finished"
                    report.outcome = "finished" if has_finished else None
                    break
        super().conclude(report, status, errors)

    def _last_turn_tokens(self, ref: Ref) -> int:
        """Return the tokens used since the conversation's last prompt."""
        reading = Reading()
        before_last_prompt = 0
        for message in self.tool.reader.read(ref, reading):
            if message.role == "user" and any(isinstance(part, Text) for part in message.parts):
                before_last_prompt = _total(reading.usage)
        return _total(reading.usage) - before_last_prompt


def _total(usage: Usage | None) -> int:
    return usage.input_tokens + usage.output_tokens if usage else 0


def _permission_arguments(turn: Turn) -> list[str]:
    """Return the arguments that let Devin edit files and run the turn's commands.

    `--config` replaces the user's settings, so it gets a copy of those settings with the commands added.
    """
    if turn.bypass:
        return ["--permission-mode", "dangerous"]
    mode = ["--permission-mode", "accept-edits"]
    user_config = Path.home() / ".config/devin/config.json"
    settings = loads(user_config.read_bytes()) if user_config.exists() else {}
    # If the settings cannot be copied, allowing no commands is better than dropping the user's denials.
    if not turn.commands or not isinstance(settings, dict):
        return mode
    permissions = as_dict(settings.get("permissions"))
    command_rules = [f"Exec({command})" for command in turn.commands]
    permissions["allow"] = [*as_list(permissions.get("allow")), *command_rules]
    config_copy = turn.scratch / "config.json"
    config_copy.write_text(json.dumps(settings | {"permissions": permissions}))
    return [*mode, "--config", str(config_copy)]


RUNNER = DevinRunner
