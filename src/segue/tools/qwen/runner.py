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
from segue.tools.qwen.wiring import QwenWiring
from segue.tools.runner import Launch, Report, Runner, Turn

DEFAULTS = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/QwenCode", "win32": "C:/ProgramData/qwen-code"}
GUARDED = (*QwenWiring.shell_calls, *QwenWiring.write_calls)
# These change the approval mode or the folder, or run commands that the guard does not see.
ESCAPES = ("enter_plan_mode", "exit_plan_mode", "enter_worktree", "exit_worktree", "agent", "monitor")
# An allow rule would let through whatever is substituted into the command that it names.
# Rules are matched against the command's words, without their quotes and joined by spaces.
SUBSTITUTIONS = tuple(f"run_shell_command(*{sign}*)" for sign in ("$(", "$ (", "`", "<(", ">("))
NO_QUOTES = str.maketrans("", "", "'\"")
LONG_WAIT = 40  # seconds; its own pauses between quick retries are shorter
TAIL = 65_536  # bytes


class QwenRunner(Runner):
    def launch(self, turn: Turn, report: Report) -> Launch:
        report.id = turn.resume.id if turn.resume else turn.new_id
        arguments = ["--output-format=stream-json", "--resume" if turn.resume else "--session-id", report.id]
        threading.Thread(target=self._watch, args=(report.id, turn.scratch, report), daemon=True).start()
        arguments += ["--include-partial-messages", *([f"--model={turn.model}"] if turn.model else []), *_rights(turn)]
        return Launch(arguments, {} if turn.is_read_only else {DEFAULTS: str(self._guarded_defaults(turn))})

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Tokens are added up by message: the result's count takes in earlier turns."""
        kind, message = event.get("type"), as_dict(event.get("message"))
        if kind == "assistant":
            usage = as_dict(message.get("usage"))
            report.tokens += as_int(usage.get("input_tokens")) + as_int(usage.get("output_tokens"))
            for block in dicts(message.get("content")):
                report.activity = as_text(block.get("name") or block.get("text")) or report.activity
        elif kind == "stream_event":
            delta = as_dict(as_dict(event.get("event")).get("delta"))
            report.activity = (report.activity + as_text(delta.get("text") or delta.get("thinking")))[-200:]
        elif event.get("subtype") == "retry" and as_int(as_dict(event.get("data")).get("delayMs")) > LONG_WAIT * 1000:
            _give_up(report)  # the event names no cause, but only throttling makes it wait so long
        elif kind == "result" and event.get("is_error"):
            text = as_text(as_dict(event.get("error")).get("message")) or as_text(event.get("subtype"))
            report.fail(text, "overflow" if "Context is too large" in text else None)
        elif kind == "result":
            report.outcome, report.answer = "finished", as_text(event.get("result"))

    def _watch(self, id: str, scratch: Path, report: Report) -> None:
        """It sleeps out a `Retry-After` of any length without a word, so only its store tells. Ends with the turn."""
        activity, since = report.activity, time.monotonic()
        while scratch.exists() and not report.outcome:
            if report.activity != activity:
                activity, since = report.activity, time.monotonic()
            elif time.monotonic() - since > LONG_WAIT and self._sleeps_on_a_refusal(id) and not report.outcome:
                _give_up(report)
            time.sleep(LONG_WAIT / 20)

    def _sleeps_on_a_refusal(self, id: str) -> bool:
        with suppress(OSError, SegueError, IndexError):
            if (ref := self.tool.store.locate(id)) and time.time() - ref.modified > LONG_WAIT:
                last = as_dict(loads(last_bytes(ref.path, TAIL).splitlines()[-1]))
                return as_dict(as_dict(last.get("systemPayload")).get("uiEvent")).get("status_code") == 429
        return False

    def _guarded_defaults(self, turn: Turn) -> Path:
        """A copy of the administrator's defaults, with the guard. Hooks there add to the user's and the project's."""
        settings = _system_defaults()
        hooks = as_dict(settings.get("hooks"))
        hook = {"type": "command", "command": self.guard_command(turn, "PreToolUse")}
        before = [*as_list(hooks.get("PreToolUse")), {"matcher": "|".join(GUARDED), "hooks": [hook]}]
        path = turn.scratch / "system-defaults.json"
        path.write_text(json.dumps(settings | {"hooks": hooks | {"PreToolUse": before}}), encoding="utf-8")
        return path


def _give_up(report: Report) -> None:
    report.fail("The provider refuses its requests, and it would wait long.", "usage_limit")
    report.is_hopeless = True


def _rights(turn: Turn) -> list[str]:
    if turn.is_read_only:  # excluded by name as well, or the user's own allow rules would bring them back
        excluded = ",".join((*GUARDED, *ESCAPES))
        return ["--approval-mode=plan", f"--exclude-tools={excluded}", "--allowed-mcp-server-names=segue-none"]
    if turn.bypass:
        return ["--approval-mode=yolo"]
    allowed = (f"--allowed-tools=run_shell_command({each.translate(NO_QUOTES)})" for each in turn.commands)
    return ["--approval-mode=auto-edit", f"--exclude-tools={','.join(ESCAPES + SUBSTITUTIONS)}", *allowed]


def _system_defaults() -> dict[str, Any]:
    system = os.environ.get("QWEN_CODE_SYSTEM_SETTINGS_PATH")
    folder = Path(system).parent if system else Path(SYSTEM_FOLDERS.get(sys.platform, "/etc/qwen-code"))
    path = Path(os.environ.get(DEFAULTS) or folder / "system-defaults.json")
    try:
        return as_dict(jsonc.parse(path.read_text(encoding="utf-8")).value)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise SegueError("usage", f"{path} is not valid JSON.", "Have it mended, or use another tool.") from error


RUNNER = QwenRunner
