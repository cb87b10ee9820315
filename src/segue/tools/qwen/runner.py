"""Run Qwen Code headless, with Segue's guard added through a copy of the system defaults."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from segue.core import jsonc
from segue.core.coerce import as_dict, as_int, as_list, as_text, dicts
from segue.core.errors import SegueError
from segue.core.jsonl import last_bytes, loads
from segue.tools.qwen.records import TOO_MANY_REQUESTS
from segue.tools.qwen.wiring import QwenWiring
from segue.tools.runner import Launch, Report, Runner, Turn

DEFAULTS = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/QwenCode", "win32": "C:/ProgramData/qwen-code"}

GUARDED_CALLS = (*QwenWiring.shell_calls, *QwenWiring.write_calls)
# These calls change the approval mode or the folder, or run commands that the guard does not see.
ESCAPE_CALLS = ("enter_plan_mode", "exit_plan_mode", "enter_worktree", "exit_worktree", "agent", "monitor")
# Qwen Code matches a rule against the command's words, without their quotes and joined by spaces.
NO_QUOTES = str.maketrans("", "", "'\"")
# These are denied, because an allow rule also lets through whatever is substituted into the allowed command.
SUBSTITUTIONS = tuple(f"run_shell_command(*{sign}*)" for sign in ("$(", "$ (", "`", "<(", ">("))

LONG_WAIT = 40  # seconds; Qwen Code's pauses between ordinary retries are shorter
CHECKS_PER_WAIT = 20
LAST_RECORD_BYTES = 64 * 1024
MAX_ACTIVITY_LENGTH = 200


class QwenRunner(Runner):
    """Runs one turn of Qwen Code, and reads its `stream-json` output."""

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the command line, and start watching for a silent wait on a usage limit."""
        report.id = turn.resume.id if turn.resume else turn.new_id
        watcher = threading.Thread(target=self._watch, args=(report.id, turn.scratch, report), daemon=True)
        watcher.start()

        arguments = [
            "--output-format=stream-json",
            "--resume" if turn.resume else "--session-id",
            report.id,
            "--include-partial-messages",
        ]
        if turn.model:
            arguments.append(f"--model={turn.model}")
        arguments += _permission_arguments(turn)

        variables = {}
        if not turn.is_read_only:
            variables[DEFAULTS] = str(self._write_guarded_defaults(turn))
        return Launch(arguments, variables)

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update the report from one event."""
        kind = event.get("type")
        if kind == "assistant":
            _observe_reply(as_dict(event.get("message")), report)
        elif kind == "stream_event":
            delta = as_dict(as_dict(event.get("event")).get("delta"))
            activity = report.activity + as_text(delta.get("text") or delta.get("thinking"))
            report.activity = activity[-MAX_ACTIVITY_LENGTH:]
        elif _is_long_retry(event):
            _give_up(report)  # the event names no cause, but only throttling makes Qwen Code wait so long
        elif kind == "result" and event.get("is_error"):
            error = as_dict(event.get("error"))
            detail = as_text(error.get("message")) or as_text(event.get("subtype"))
            report.fail(detail, "overflow" if "Context is too large" in detail else None)
        elif kind == "result":
            report.outcome = "finished"
            report.answer = as_text(event.get("result"))

    def _watch(self, conversation_id: str, scratch: Path, report: Report) -> None:
        """Give up on the turn if Qwen Code goes quiet after a refused request. Returns when the turn ends.

        Qwen Code obeys a `Retry-After` of any length and prints nothing, so only its store shows the refusal.
        """
        last_activity = report.activity
        quiet_since = time.monotonic()
        while scratch.exists() and not report.outcome:
            if report.activity != last_activity:
                last_activity = report.activity
                quiet_since = time.monotonic()
            elif time.monotonic() - quiet_since > LONG_WAIT:
                is_waiting = self._is_waiting_after_refusal(conversation_id)
                if is_waiting and not report.outcome:  # the turn may have ended while the store was read
                    _give_up(report)
            time.sleep(LONG_WAIT / CHECKS_PER_WAIT)

    def _is_waiting_after_refusal(self, conversation_id: str) -> bool:
        """Say whether the conversation's last record is a rate limit, written more than `LONG_WAIT` ago."""
        with suppress(OSError, SegueError, IndexError):
            ref = self.tool.store.locate(conversation_id)
            if ref and time.time() - ref.modified > LONG_WAIT:
                last_line = last_bytes(ref.path, LAST_RECORD_BYTES).splitlines()[-1]
                record = as_dict(loads(last_line))
                payload = as_dict(record.get("systemPayload"))
                event = as_dict(payload.get("uiEvent"))
                return event.get("status_code") == TOO_MANY_REQUESTS
        return False

    def _write_guarded_defaults(self, turn: Turn) -> Path:
        """Write a copy of the administrator's defaults with the guard added, and return its path.

        Hooks in that file run in addition to the user's and the project's.
        """
        guard = {
            "matcher": "|".join(GUARDED_CALLS),
            "hooks": [{"type": "command", "command": self.guard_command(turn, "PreToolUse")}],
        }
        settings = _read_system_defaults()
        hooks = as_dict(settings.get("hooks"))
        hooks["PreToolUse"] = [*as_list(hooks.get("PreToolUse")), guard]
        settings["hooks"] = hooks

        path = turn.scratch / "system-defaults.json"
        path.write_text(json.dumps(settings), encoding="utf-8")
        return path


def _observe_reply(message: dict[str, Any], report: Report) -> None:
    # Tokens are added up reply by reply, because the count in the result event includes earlier turns.
    usage = as_dict(message.get("usage"))
    report.tokens += as_int(usage.get("input_tokens")) + as_int(usage.get("output_tokens"))
    for block in dicts(message.get("content")):
        if block.get("name"):
            report.note_call(block["name"], block.get("input"))
        else:
            report.activity = as_text(block.get("text")) or report.activity


def _is_long_retry(event: dict[str, Any]) -> bool:
    if event.get("subtype") != "retry":
        return False
    delay_ms = as_int(as_dict(event.get("data")).get("delayMs"))
    return delay_ms > LONG_WAIT * 1000


def _give_up(report: Report) -> None:
    report.fail("The provider is refusing requests, and Qwen Code would wait a long time to retry.", "usage_limit")
    report.is_hopeless = True


def _permission_arguments(turn: Turn) -> list[str]:
    if turn.is_read_only:
        # The calls are also excluded by name, or the user's own allow rules would bring them back in plan mode.
        excluded = ",".join((*GUARDED_CALLS, *ESCAPE_CALLS))
        return ["--approval-mode=plan", f"--exclude-tools={excluded}", "--allowed-mcp-server-names=segue-none"]
    if turn.bypass:
        return ["--approval-mode=yolo"]
    excluded = ",".join(ESCAPE_CALLS + SUBSTITUTIONS)
    arguments = ["--approval-mode=auto-edit", f"--exclude-tools={excluded}"]
    for command in turn.commands:
        arguments.append(f"--allowed-tools=run_shell_command({command.translate(NO_QUOTES)})")
    return arguments


def _read_system_defaults() -> dict[str, Any]:
    """Read the administrator's default settings from where Qwen Code looks for them."""
    settings_path = os.environ.get("QWEN_CODE_SYSTEM_SETTINGS_PATH")
    usual_folder = Path(SYSTEM_FOLDERS.get(sys.platform, "/etc/qwen-code"))
    folder = Path(settings_path).parent if settings_path else usual_folder
    path = Path(os.environ.get(DEFAULTS) or folder / "system-defaults.json")
    try:
        return as_dict(jsonc.parse(path.read_text(encoding="utf-8")).value)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        hint = "Fix the file or ask your administrator to, or use another tool."
        raise SegueError("usage", f"{path} is not valid JSON.", hint) from error


RUNNER = QwenRunner
