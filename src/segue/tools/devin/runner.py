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
    """It prints only its answer. The id, the tokens and the ending are read from its database afterwards."""

    reports_progress = False
    is_verified = False
    can_review = False  # in its strictest mode, the user's own rules may still allow a write

    def __init__(self, tool: "Tool") -> None:
        super().__init__(tool)
        self._begun: dict[int, tuple[Path, set[Ref]]] = {}  # by report: the folder, and the store as it was

    def launch(self, turn: Turn, report: Report) -> Launch:
        if turn.is_read_only:
            raise SegueError("usage", "Devin CLI has no mode in which it cannot write.", "Choose another reviewer.")
        self._begun[id(report)] = turn.folder.resolve(), set(self.tool.store.scan([]))
        weakref.finalize(report, self._begun.pop, id(report), None)
        report.id = main_id(turn.resume) if turn.resume else None
        (prompt := turn.scratch / "prompt.md").write_text(turn.prompt, encoding="utf-8", errors="replace")
        arguments = ["--prompt-file", str(prompt), "--respect-workspace-trust", "false", *_rights(turn)]
        arguments += ["--model", turn.model] if turn.model else []
        return Launch([*arguments, *(["--resume", report.id] if report.id else []), "-p"])

    def observe(self, event: dict[str, Any], report: Report) -> None:
        self.observe_text(json.dumps(event, ensure_ascii=False), report)

    def observe_text(self, line: str, report: Report) -> None:
        report.answer += f"{line}\n"
        report.activity = line.strip() or report.activity

    def conclude(self, report: Report, status: int, errors: str) -> None:
        folder, before = self._begun[id(report)]
        changed = (ref for ref in self.tool.store.scan([]) if ref not in before and ref.id == main_id(ref))
        for ref in sorted(changed, key=lambda ref: ref.modified, reverse=True):
            with suppress(OSError, ValueError, sqlite3.Error):
                glance = self.tool.reader.glance(ref)
                if ref.id == report.id if report.id else Path(glance.workspace or "/").resolve() == folder:
                    report.id, report.tokens = ref.id, self._last_turn_tokens(ref)
                    report.outcome = "finished" if glance.ending and glance.ending.kind == "finished" else None
                    break
        super().conclude(report, status, errors)

    def _last_turn_tokens(self, ref: Ref) -> int:
        reading, earlier = Reading(), 0
        for message in self.tool.reader.read(ref, reading):
            if message.role == "user" and any(isinstance(part, Text) for part in message.parts):
                earlier = _total(reading.usage)
        return _total(reading.usage) - earlier


def _total(usage: Usage | None) -> int:
    return usage.input_tokens + usage.output_tokens if usage else 0


def _rights(turn: Turn) -> list[str]:
    """`--config` takes the place of the user's settings, so it is given a copy of them with the commands added."""
    if turn.bypass:
        return ["--permission-mode", "dangerous"]
    mode, own = ["--permission-mode", "accept-edits"], Path.home() / ".config/devin/config.json"
    settings = loads(own.read_bytes()) if own.exists() else {}
    if not turn.commands or not isinstance(settings, dict):  # better no commands than to drop the user's denials
        return mode
    rules = as_dict(settings.get("permissions"))
    rules["allow"] = [*as_list(rules.get("allow")), *(f"Exec({each})" for each in turn.commands)]
    (copy := turn.scratch / "config.json").write_text(json.dumps(settings | {"permissions": rules}))
    return [*mode, "--config", str(copy)]


RUNNER = DevinRunner
