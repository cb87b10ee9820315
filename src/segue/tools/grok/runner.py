"""Run Grok Build headless, with `--output-format=streaming-json`.

Its own permission rules set the limits. Segue's hooks are in an agent's definition, so that no settings file changes.
"""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_int, as_number, as_text
from segue.tools.grok import refusal
from segue.tools.runner import Launch, Report, Runner, Turn
from segue.tools.wiring import TIMEOUT

READING_TOOLS = "read_file,grep,list_dir"
TOKEN_FIELDS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class GrokRunner(Runner):
    """Starts one headless turn of Grok Build, and interprets its events."""

    hears_guard = True

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the arguments for the turn, and set the conversation's id in `report`."""
        prompt_file = turn.scratch / "prompt.txt"  # Grok Build does not read its standard input
        prompt_file.write_text(turn.prompt, encoding="utf-8")
        arguments = ["--output-format=streaming-json", "--no-auto-update", f"--prompt-file={prompt_file}"]
        arguments.append(f"--agent={self._write_agent(turn)}")
        if turn.resume:
            report.id = turn.resume.id
            arguments.append(f"--resume={report.id}")
        else:
            report.id = turn.new_id
            arguments.append(f"--session-id={report.id}")
        if turn.model:
            arguments.append(f"--model={turn.model}")
        return Launch(arguments + _rights(turn))

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update `report` from one event."""
        kind = event.get("type")
        if kind == "text":
            report.answer += as_text(event.get("data"))
            report.activity = report.answer
        elif kind == "tool_call":
            report.answer = ""  # the answer is the text after the last call
            report.note_call(event.get("toolName"), event.get("rawInput"))
        elif kind == "usage":
            usage = as_dict(event.get("usage"))
            report.tokens += sum(as_int(usage.get(name)) for name in TOKEN_FIELDS)
        elif kind == "error":
            report.fail(as_text(event.get("message")))
        elif kind == "end":
            report.cost = as_number(event.get("total_cost_usd")) or 0.0
            reason = as_text(event.get("stopReason"))
            if reason == "end_turn":
                report.outcome = "finished"
            elif not report.outcome:
                report.fail(f"The turn ended early: {reason}.", "crash")

    def _write_agent(self, turn: Turn) -> Path:
        """Write a definition that adds Segue's hooks to Grok Build's default agent, and return its path."""
        commands = [self.guard_command(turn, "PreToolUse")]
        if not turn.bypass and not turn.is_read_only:
            commands.append(shlex.join([sys.executable, "-P", "-m", refusal.__name__, *turn.commands]))
        handlers = [{"type": "command", "command": command, "timeout": TIMEOUT} for command in commands]
        fields = {
            "name": "segue-turn",
            "description": "One turn of a run",
            "hooks": {"PreToolUse": [{"hooks": handlers}]},
        }
        path = turn.scratch / "segue-turn.md"
        path.write_text(f"---\n{json.dumps(fields)}\n---\n", encoding="utf-8")  # JSON is valid YAML
        return path


def _rights(turn: Turn) -> list[str]:
    """Return the arguments that limit the agent. A call that they do not allow ends the turn."""
    if turn.bypass and not turn.is_read_only:
        return ["--permission-mode=bypassPermissions"]
    arguments = ["--permission-mode=dontAsk", "--no-subagents", "--disable-web-search", "--deny=MCPTool"]
    if turn.is_read_only:
        return [*arguments, f"--tools={READING_TOOLS}", "--deny=Bash", "--deny=Edit", "--deny=Write"]
    arguments += ["--allow=Edit(./**)", "--allow=Write(./**)"]
    for command in turn.commands:
        arguments += [f"--allow=Bash({command})", f"--allow=Bash({command} *)"]
    return arguments


RUNNER = GrokRunner
