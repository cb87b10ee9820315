"""Run OpenCode headless, with `opencode run --format=json`.

Both versions print the same events and take the same settings, but their errors differ. The turn's permissions and
plugin are passed as JSON in an environment variable, so that no settings file changes.
"""

import signal
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.opencode.ending import error_details, reset_time
from segue.tools.opencode.launch_settings import add_plugin, inherited_settings, launch_variables
from segue.tools.opencode.program import Program
from segue.tools.opencode.store import OpenCodeStore, session_id
from segue.tools.runner import Launch, Outcome, Report, Runner, Turn
from segue.tools.wiring import Setup

HERE = Path(__file__).parent
TURN_NAME = "segue-turn"  # of the plugin, and of the agent in version 1
ERROR_OUTCOMES: dict[str, Outcome] = {
    "provider.quota": "usage_limit",
    "provider.rate-limit": "usage_limit",
    "provider.auth": "authentication",
    "ProviderAuthError": "authentication",
    "ContextOverflowError": "overflow",
}
# By default OpenCode asks before it reads an `.env` file, and nobody is there to answer.
READ_RULES = {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"}


class OpenCodeRunner(Runner):
    """Starts one headless turn of OpenCode, and interprets its events."""

    reports_cost = True
    stop_signal = signal.SIGINT  # after any other signal, version 2's next service resumes the turn

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return how to start the turn. Only version 2 lets the caller choose a new conversation's id."""
        is_version_1 = self._program().is_version_1
        if turn.resume:
            report.id = turn.resume.id
        elif is_version_1:
            report.id = None
        else:
            report.id = session_id(turn.new_id.replace("-", ""))

        # Version 1 would blend the user's rules into a built-in agent's, so it gets an agent of its own.
        # Version 2 cannot resume a conversation whose agent is gone, so it gets the built-in agent.
        agent = TURN_NAME if is_version_1 else "build"
        arguments = ["run", "--format=json", f"--agent={agent}"]
        if not is_version_1:
            arguments.append("--standalone")  # a background service would keep working after a stop
        if report.id:
            arguments.append(f"--session={report.id}")
        if turn.model:
            arguments.append(f"--model={turn.model}")
        if turn.bypass and not turn.is_read_only:
            arguments.append("--auto")
        product = self._store.product
        variables = launch_variables(product, self._settings(turn, agent))
        variables[product.variable("DISABLE_AUTOUPDATE")] = "1"
        return Launch(arguments, variables)

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update `report` from one event."""
        kind = event.get("type")
        part = as_dict(event.get("part"))
        report.id = report.id or as_text(event.get("sessionID")) or None
        if kind == "step_start":
            report.outcome = None
            report.answer = ""
        elif kind == "text":
            report.activity = as_text(part.get("text"))
            report.answer = f"{report.answer}\n{report.activity}".strip()
        elif kind == "tool_use":
            report.note_call(part.get("tool"), as_dict(part.get("state")).get("input"))
        elif kind == "step_finish":
            _observe_step_end(part, report)
        elif kind == "error":
            _observe_error(as_dict(event.get("error")), as_int(event.get("timestamp")), report)
        elif kind == "long_wait":  # printed by turn.js; a wait is this long only if the provider asked for it
            report.fail(as_text(event.get("message")), "usage_limit")
            report.resets_at = parse_time(event.get("next"))
            report.is_hopeless = True

    def conclude(self, report: Report, status: int, errors: str) -> None:
        """Settle the outcome. OpenCode exits with 1 even after an error that it recovered from, such as an overflow."""
        has_recovered = status == 1 and report.outcome == "finished" and report.detail
        super().conclude(report, 0 if has_recovered else status, errors)

    @property
    def _store(self) -> OpenCodeStore:
        store = self.tool.store
        assert isinstance(store, OpenCodeStore)
        return store

    def _program(self) -> Program:
        return Program(self.tool.program_path() or self.tool.name, self._store)

    def _settings(self, turn: Turn, agent: str) -> dict[str, Any]:
        """Add the turn's permissions and plugin to any settings that are already in the environment."""
        settings = inherited_settings(self._store.product)
        agents = as_dict(settings.get("agent"))
        agents[agent] = {**as_dict(agents.get(agent)), "mode": "primary", "permission": _permissions(turn)}
        settings["agent"] = agents
        add_plugin(settings, TURN_NAME, HERE / "turn.js", self._write_shim(turn))
        return settings

    def _write_shim(self, turn: Turn) -> Path:
        """Write the shim that the turn's plugin imports, and return the plugin's folder."""
        folder = turn.scratch / "plugin"
        folder.mkdir()
        shim = self.tool.wiring.shim(folder / "shim.js", HERE / "shim.js", Setup(list(turn.segue)))
        shim.path.write_text(shim.text, encoding="utf-8")
        return folder


def _permissions(turn: Turn) -> dict[str, Any]:
    """Return the agent's rules. The last rule that matches wins, and `*` covers MCP tools, sub-agents and the web."""
    read_only = {"*": "deny", "read": READ_RULES, "grep": "allow", "glob": "allow"}
    if turn.is_read_only:
        return read_only
    if turn.bypass:
        return {}
    shell_rules = {"*": "deny"}
    for command in turn.commands:
        shell_rules[command] = "allow"
        shell_rules[f"{command} *"] = "allow"
    return {**read_only, "edit": "allow", "bash": shell_rules}


def _observe_step_end(step: dict[str, Any], report: Report) -> None:
    """Add a step's tokens and cost, and set the outcome if the step ends the turn."""
    tokens = as_dict(step.get("tokens"))
    counts = [tokens.get("input"), tokens.get("output"), tokens.get("reasoning")]
    counts += as_dict(tokens.get("cache")).values()
    report.tokens += sum(map(as_int, counts))
    cost = step.get("cost")
    if isinstance(cost, int | float):
        report.cost += cost

    reason = as_text(step.get("reason"))
    if reason == "stop":
        report.outcome = "finished"
    elif reason != "tool-calls" and not report.outcome:
        report.fail(f"The model's reply ended early: {reason}.", "crash")


def _observe_error(error: dict[str, Any], at: int, report: Report) -> None:
    """Record an error that happened at `at`, in milliseconds."""
    details = error_details(error)
    name = as_text(error.get("type") or error.get("name"))
    status = details.get("status") or details.get("statusCode") or ""
    message = details.get("message") or name
    report.fail(f"{status} {message}".strip(), ERROR_OUTCOMES.get(name))
    report.resets_at = reset_time(error, at) if report.outcome == "usage_limit" else None


RUNNER = OpenCodeRunner
