"""Both versions print the same events and take the same settings. Only their errors differ."""

import json
import os
import signal
from pathlib import Path
from typing import Any

from segue.core import jsonc
from segue.core.coerce import as_dict, as_int, as_list, as_text
from segue.core.errors import SegueError
from segue.core.times import parse_time
from segue.tools.opencode.ending import reset_time
from segue.tools.opencode.program import Program
from segue.tools.opencode.store import OpenCodeStore
from segue.tools.runner import Launch, Outcome, Report, Runner, Turn
from segue.tools.wiring import Setup

SETTINGS = "OPENCODE_CONFIG_CONTENT"
NAME = "segue-turn"
ERRORS: dict[str, Outcome] = {
    "provider.quota": "usage_limit",
    "provider.rate-limit": "usage_limit",
    "provider.auth": "authentication",
    "ProviderAuthError": "authentication",
    "ContextOverflowError": "overflow",
}
READING = {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"}  # by default it asks for these


class OpenCodeRunner(Runner):
    reports_cost = True
    stop_signal = signal.SIGINT  # after any other, version 2's next service takes the turn up again

    def launch(self, turn: Turn, report: Report) -> Launch:
        store = self.tool.store
        assert isinstance(store, OpenCodeStore)
        is_version_1 = Program(self.tool.program_path() or self.tool.name, store.database).is_version_1
        chosen = None if is_version_1 else f"ses_{turn.new_id.replace('-', '')[:26]}"
        report.id = turn.resume.id if turn.resume else chosen
        # Version 1 would blend the user's rules into a known agent's. Version 2 cannot resume once an agent has gone.
        agent = NAME if is_version_1 else "build"
        arguments = ["run", "--format=json", f"--agent={agent}"]
        arguments += [] if is_version_1 else ["--standalone"]  # a background service would work on after a stop
        arguments += [f"--session={report.id}"] if report.id else []
        arguments += [f"--model={turn.model}"] if turn.model else []
        arguments += ["--auto"] if turn.bypass and not turn.is_read_only else []
        settings = _given_settings()
        agents = settings["agent"] = as_dict(settings.get("agent"))
        agents[agent] = as_dict(agents.get(agent)) | {"mode": "primary", "permission": _permissions(turn)}
        settings["plugin"] = [*as_list(settings.get("plugin")), self._plugin(turn).as_uri()]
        return Launch(arguments, {SETTINGS: json.dumps(settings), "OPENCODE_DISABLE_AUTOUPDATE": "1"})

    def observe(self, event: dict[str, Any], report: Report) -> None:
        kind, part = event.get("type"), as_dict(event.get("part"))
        report.id = report.id or as_text(event.get("sessionID")) or None
        if kind == "step_start":
            report.outcome, report.answer = None, ""
        elif kind == "text":
            report.activity = as_text(part.get("text"))
            report.answer = f"{report.answer}\n{report.activity}".strip()
        elif kind == "tool_use":
            report.activity = as_text(part.get("tool"))
        elif kind == "step_finish":
            _end_step(part, report)
        elif kind == "error":
            _fail(as_dict(event.get("error")), as_int(event.get("timestamp")), report)
        elif kind == "long_wait":  # from turn.js: only a provider's own request makes a wait this long
            report.fail(as_text(event.get("message")), "usage_limit")
            report.resets_at, report.is_hopeless = parse_time(event.get("next")), True

    def conclude(self, report: Report, status: int, errors: str) -> None:
        """It exits with 1 even after an error that it got over, such as an overflow that it compacted."""
        has_recovered = status == 1 and report.outcome == "finished" and report.detail
        super().conclude(report, 0 if has_recovered else status, errors)

    def _plugin(self, turn: Turn) -> Path:
        """Version 2 takes only a folder."""
        folder, here = turn.scratch / "plugin", Path(__file__).parent
        folder.mkdir()
        shim = self.tool.wiring.shim(folder / "shim.js", here / "shim.js", Setup(list(turn.segue)))
        shim.path.write_text(shim.text, encoding="utf-8")
        (folder / "index.js").write_bytes((here / "turn.js").read_bytes())
        (folder / "package.json").write_text(json.dumps({"name": NAME, "type": "module", "main": "index.js"}))
        return folder


def _given_settings() -> dict[str, Any]:
    try:
        return as_dict(jsonc.parse(os.environ.get(SETTINGS) or "{}").value)
    except ValueError as error:
        raise SegueError("usage", f"{SETTINGS} is not JSON: {error}", "Correct it, or unset it.") from None


def _permissions(turn: Turn) -> dict[str, Any]:
    """The last rule that matches counts. The first also covers MCP tools, subagents and the web."""
    reading = {"*": "deny", "read": READING, "grep": "allow", "glob": "allow"}
    if turn.is_read_only:
        return reading
    if turn.bypass:
        return {}
    commands = {each + more: "allow" for each in turn.commands for more in ("", " *")}
    return reading | {"edit": "allow", "bash": {"*": "deny", **commands}}


def _end_step(step: dict[str, Any], report: Report) -> None:
    tokens, reason = as_dict(step.get("tokens")), as_text(step.get("reason"))
    counts = [*map(tokens.get, ("input", "output", "reasoning")), *as_dict(tokens.get("cache")).values()]
    report.tokens += sum(map(as_int, counts))
    report.cost += cost if isinstance(cost := step.get("cost"), int | float) else 0
    if reason == "stop":
        report.outcome = "finished"
    elif reason != "tool-calls" and not report.outcome:
        report.fail(f"The model's reply ended early: {reason}.", "crash")


def _fail(error: dict[str, Any], at: int, report: Report) -> None:
    details = as_dict(error.get("data")) or error  # version 1 nests them
    name, status = as_text(error.get("type") or error.get("name")), details.get("status") or details.get("statusCode")
    report.fail(f"{status or ''} {details.get('message') or name}".strip(), ERRORS.get(name))
    report.resets_at = reset_time(error, at) if report.outcome == "usage_limit" else None


RUNNER = OpenCodeRunner
