import hashlib
import json
from contextlib import suppress
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text
from segue.core.errors import SegueError
from segue.core.jsonl import OBJECTS, tail
from segue.tools.codex.program import servers
from segue.tools.runner import Launch, Report, Runner, Turn
from segue.tools.store import Ref
from segue.tools.tool import Tool
from segue.tools.wiring import TIMEOUT

# Nothing may be approved out of the sandbox, and a lost network must end the turn.
UNATTENDED = {"approval_policy": "never", "features.unbounded_connection_retries": False}
# These bring tools that act outside the sandbox.
OUTSIDE = ("plugins", "apps", "browser_use", "computer_use")
GUARD_KEY = "/<session-flags>/config.toml:pre_tool_use:0:0"


class CodexRunner(Runner):
    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        self._earlier_tokens: dict[str | None, int] = {}  # by thread, since Codex counts from a thread's start

    def launch(self, turn: Turn, report: Report) -> Launch:
        arguments = ["exec", "--json", *_overrides(UNATTENDED), *self._rights(turn)]
        if turn.model:
            arguments.append(f"--model={turn.model}")
        if turn.resume:
            report.id = turn.resume.id
            self._earlier_tokens[report.id] = _recorded_tokens(turn.resume)
            arguments += ["resume", report.id]
        return Launch([*arguments, "-"])

    def observe(self, event: dict[str, Any], report: Report) -> None:
        item = as_dict(event.get("item"))
        match event.get("type"):
            case "thread.started":
                report.id = as_text(event.get("thread_id"))
            case "item.started" | "item.completed" if item.get("type") != "error":  # those are only warnings
                report.activity = as_text(item.get("command") or item.get("text") or item.get("type"))
                if item.get("type") == "agent_message":
                    report.answer = as_text(item.get("text"))
            case "turn.completed":
                report.outcome = "finished"
                self._count(_tokens(event.get("usage")), report)
            case "turn.failed":
                message = as_text(as_dict(event.get("error")).get("message"))
                report.fail(message, "authentication" if "Missing environment variable" in message else None)

    def conclude(self, report: Report, status: int, errors: str) -> None:
        super().conclude(report, status, errors)
        if report.id and not report.tokens and (ref := self.tool.store.locate(report.id)):
            self._count(_recorded_tokens(ref), report)  # a failed turn prints no usage

    def _count(self, total: int, report: Report) -> None:
        report.tokens = max(total - self._earlier_tokens.get(report.id, 0), 0)

    def _rights(self, turn: Turn) -> list[str]:
        """The user's rules are ignored because a command that one allows runs outside the sandbox."""
        if turn.is_read_only:
            features = _overrides({f"features.{name}": False for name in OUTSIDE})
            off = {name: {"enabled": False} for name in servers(self.tool, turn.folder, features)}
            return ["--sandbox=read-only", "--ignore-rules", *features, *_overrides({"mcp_servers": off})]
        sandbox = ["--sandbox=danger-full-access"] if turn.bypass else ["--sandbox=workspace-write", "--ignore-rules"]
        return [*sandbox, *self._guard(turn)]

    def _guard(self, turn: Turn) -> list[str]:
        """A hook runs only if trusted, by a hash of it with its defaults filled in. This trusts no other hook."""
        hook = {"type": "command", "command": self.guard_command(turn, "PreToolUse"), "timeout": TIMEOUT}
        group = {"matcher": "Bash|apply_patch", "hooks": [hook | {"async": False}]}
        identity = {"event_name": "pre_tool_use", **group}
        text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        trust = {"trusted_hash": f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"}
        return _overrides({"hooks.PreToolUse": [group], "hooks.state": {GUARD_KEY: trust}})


def _overrides(settings: dict[str, Any]) -> list[str]:
    """Settings for one run, which Codex merges into the user's. JSON with `=` for `:` is inline TOML."""
    values = {key: json.dumps(value, separators=(",", "="), ensure_ascii=False) for key, value in settings.items()}
    return [f"--config={key}={value}" for key, value in values.items()]


def _tokens(usage: object) -> int:
    return sum(as_int(as_dict(usage).get(name)) for name in ("input_tokens", "output_tokens"))


def _recorded_tokens(ref: Ref) -> int:
    with suppress(OSError, SegueError):
        for record in tail(ref.path, OBJECTS):
            if total := as_dict(as_dict(record.get("payload")).get("info")).get("total_token_usage"):
                return _tokens(total)
    return 0


RUNNER = CodexRunner
