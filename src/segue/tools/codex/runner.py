"""Run Codex headless, with `codex exec --json`.

It prints `thread.started`, then events for each item, then `turn.completed` or `turn.failed`. A failure has only a
message and no code, so its words decide the outcome.
"""

import hashlib
import json
from contextlib import suppress
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.errors import SegueError
from segue.core.jsonl import OBJECTS, tail
from segue.tools.codex.program import mcp_servers
from segue.tools.runner import Launch, Report, Runner, Turn
from segue.tools.store import Ref
from segue.tools.tool import Tool
from segue.tools.wiring import TIMEOUT

UNATTENDED_SETTINGS = {
    "approval_policy": "never",  # nothing may be approved out of the sandbox
    "features.unbounded_connection_retries": False,  # a lost network must end the turn
}
UNSANDBOXED_FEATURES = ("plugins", "apps", "browser_use", "computer_use")  # their tools act outside the sandbox
GUARD_TRUST_KEY = "/<session-flags>/config.toml:pre_tool_use:0:0"


class CodexRunner(Runner):
    """Starts one headless turn of Codex, and interprets its events."""

    hears_guard = True

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        # By thread id. Codex reports the tokens since the thread's start, not the turn's.
        self._earlier_tokens: dict[str | None, int] = {}

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the arguments for the turn. A new thread's id cannot be chosen, and comes in the first event."""
        arguments = ["exec", "--json", *_overrides(UNATTENDED_SETTINGS)]
        arguments += self._rights(turn)  # before `resume`, which does not remember the sandbox
        if turn.model:
            arguments.append(f"--model={turn.model}")
        if turn.resume:
            report.id = turn.resume.id
            self._earlier_tokens[report.id] = _recorded_tokens(turn.resume)
            arguments += ["resume", report.id]
        arguments.append("-")  # read the prompt from standard input
        return Launch(arguments)

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update `report` from one event."""
        match event.get("type"):
            case "thread.started":
                report.id = as_text(event.get("thread_id"))
            case "item.started":
                _observe_item(as_dict(event.get("item")), report, is_new=True)
            case "item.completed":
                _observe_item(as_dict(event.get("item")), report, is_new=False)
            case "turn.completed":
                report.outcome = "finished"
                self._count_tokens(_total_tokens(event.get("usage")), report)
            case "turn.failed":
                message = as_text(as_dict(event.get("error")).get("message"))
                lacks_key = "Missing environment variable" in message
                report.fail(message, "authentication" if lacks_key else None)

    def conclude(self, report: Report, status: int, errors: str) -> None:
        """Settle the outcome. A failed turn prints no usage, so its tokens are read from the rollout."""
        super().conclude(report, status, errors)
        if report.tokens or not report.id:
            return
        if ref := self.tool.store.locate(report.id):
            self._count_tokens(_recorded_tokens(ref), report)

    def _count_tokens(self, thread_total: int, report: Report) -> None:
        earlier = self._earlier_tokens.get(report.id, 0)
        report.tokens = max(thread_total - earlier, 0)

    def _rights(self, turn: Turn) -> list[str]:
        """Return the arguments that limit what the agent may do.

        The user's rules are ignored, because a command that a rule allows runs outside the sandbox.
        """
        if turn.is_read_only:
            return ["--sandbox=read-only", "--ignore-rules", *self._without_unsandboxed_tools(turn)]
        if turn.bypass:
            return ["--sandbox=danger-full-access", *self._guard_arguments(turn)]
        return ["--sandbox=workspace-write", "--ignore-rules", *self._guard_arguments(turn)]

    def _without_unsandboxed_tools(self, turn: Turn) -> list[str]:
        """Return the arguments that turn off every feature and MCP server that could write despite the sandbox."""
        features_off = _overrides({f"features.{name}": False for name in UNSANDBOXED_FEATURES})
        servers = mcp_servers(self.tool, turn.folder, features_off)
        servers_off = {name: {"enabled": False} for name in servers}
        return features_off + _overrides({"mcp_servers": servers_off})

    def _guard_arguments(self, turn: Turn) -> list[str]:
        """Return the arguments that install the guard's hook, and trust that hook alone.

        Codex runs a hook only if it is trusted, by a hash of the hook with its defaults filled in.
        """
        hook = {
            "type": "command",
            "command": self.guard_command(turn, "PreToolUse"),
            "timeout": TIMEOUT,
            "async": False,
        }
        group = {"matcher": "Bash|apply_patch", "hooks": [hook]}
        identity = {"event_name": "pre_tool_use", **group}
        canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        digest = hashlib.sha256(canonical.encode()).hexdigest()
        trust = {GUARD_TRUST_KEY: {"trusted_hash": f"sha256:{digest}"}}
        return _overrides({"hooks.PreToolUse": [group], "hooks.state": trust})


def _observe_item(item: dict[str, Any], report: Report, is_new: bool) -> None:
    kind = item.get("type")
    if kind == "error":  # only a warning: a real failure is `turn.failed`
        return
    report.activity = as_text(item.get("command") or item.get("text") or kind)
    if kind == "agent_message":
        report.answer = as_text(item.get("text"))
    elif kind == "command_execution" and is_new:
        report.note_call("", item)
    elif kind == "file_change" and not is_new:
        for change in dicts(item.get("changes")):
            report.note_call(change.get("kind"), change)


def _overrides(settings: dict[str, Any]) -> list[str]:
    """Turn settings into `--config` arguments, which Codex merges into the user's settings for one run."""
    arguments = []
    for key, value in settings.items():
        inline_toml = json.dumps(value, separators=(",", "="), ensure_ascii=False)  # JSON, with `=` for `:`
        arguments.append(f"--config={key}={inline_toml}")
    return arguments


def _total_tokens(usage: object) -> int:
    counts = as_dict(usage)
    return as_int(counts.get("input_tokens")) + as_int(counts.get("output_tokens"))


def _recorded_tokens(ref: Ref) -> int:
    """Return the tokens that the thread has used so far, or 0 if its rollout does not say."""
    with suppress(OSError, SegueError):
        for record in tail(ref.path, OBJECTS):
            payload = as_dict(record.get("payload"))
            if usage := as_dict(payload.get("info")).get("total_token_usage"):
                return _total_tokens(usage)
    return 0


RUNNER = CodexRunner
