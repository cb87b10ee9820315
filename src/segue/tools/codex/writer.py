import difflib
import json
import os
import tomllib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from segue.conversation.calls import Edit, Shell, Write, actions, patch_of
from segue.conversation.dialect import Dialect, Form
from segue.conversation.images import to_url
from segue.conversation.model import Image, Message, Part, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.core.coerce import as_dict, as_text
from segue.core.errors import SegueError, cause
from segue.core.files import write_new
from segue.core.jsonl import encode_lines
from segue.core.times import iso
from segue.tools.codex import history, picker
from segue.tools.codex.store import rollouts
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer

Line = tuple[str, dict[str, Any]]


class CodexWriter(Writer):
    """A copy needs items for the model, events for the screen, and a row in Codex's database for the picker."""

    limits = Limits(window=258_400, dialect=Dialect(shell=Form("exec_command", ("cmd",))))

    def check(self) -> None:
        self._provider()

    def write(self, draft: Draft) -> list[str]:
        root, now = self.store.root, datetime.now()
        path = root / f"sessions/{now:%Y/%m/%d}/rollout-{now:%Y-%m-%dT%H-%M-%S}-{draft.id}.jsonl"
        provider = self._provider()
        write_new(path, encode_lines(_records(draft, provider)), draft=root / f".{draft.id}.draft")
        if problem := picker.register(self.tool, draft, path, provider):
            return [f"Codex's picker may not list the copy until it has been resumed by its id: {problem}."]
        return []

    def delete(self, ref: Ref) -> None:
        everything = [(stem, path) for stem, path, _ in rollouts(self.store.root, [])]
        own = {stem[-36:]: path for stem, path in everything if stem.startswith(ref.id)}
        for stem, path in everything:
            if not stem.startswith(ref.id) and _base_of(path) in own:
                message = f"The Codex conversation {stem[:36]} is a fork of this copy, and keeps its turns in it."
                raise SegueError("write_failed", message, "Delete the fork in Codex first.")
        picker.forget(self.tool, ref.id)
        for stem, path in everything:
            if stem.startswith(ref.id):
                Path(path).unlink(missing_ok=True)

    def _provider(self) -> str:
        """A thread stays bound to its provider, and the picker hides those of any other."""
        path = self.store.root / "config.toml"
        try:
            config = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        except (OSError, ValueError) as error:
            message = f"Cannot tell Codex's model provider from {path}: {cause(error)}"
            raise SegueError("tool_unavailable", message, "Mend that file; Codex needs it too.") from None
        profile = as_dict(as_dict(config.get("profiles")).get(as_text(config.get("profile"))))
        return as_text(profile.get("model_provider") or config.get("model_provider")) or "openai"


def _base_of(path: str) -> object:
    try:
        return as_text(as_dict(history.header(path).history_base).get("thread_id"))
    except Exception:  # a file that cannot be read is nobody's fork
        return None


def _records(draft: Draft, provider: str) -> Iterator[dict[str, Any]]:
    """No `turn_context`: naming another model makes Codex compact the thread when it is resumed."""
    start = next(draft.timed())[0]
    header = {"id": draft.id, "timestamp": iso(start), "cwd": draft.workspace, "model_provider": provider}
    header |= {"originator": "segue", "cli_version": "0.1.0", "source": "cli"}
    header |= {"history_mode": "paginated", "multi_agent_version": "v2"}
    for ordinal, (at, (kind, payload)) in enumerate([(start, ("session_meta", header)), *_turns(draft)]):
        yield {"timestamp": iso(at), "ordinal": ordinal, "type": kind, "payload": payload}


def _turns(draft: Draft) -> Iterator[tuple[datetime, Line]]:
    """The screen draws only what lies between a turn's start and its end."""
    calls, timed = draft.calls(), list(draft.timed())
    turn = ""
    for number, (at, message) in enumerate(timed):
        if _opens_turn(message):
            turn = f"turn-{number}"
            yield at, ("event_msg", {"type": "task_started", "turn_id": turn})
        for place, (item, shown) in enumerate(_items(message, calls, draft.workspace)):
            event = {"type": "item_completed", "thread_id": draft.id, "turn_id": turn}
            if shown:  # before the item, as Codex has it
                yield at, ("event_msg", event | {"item": {"id": f"item-{number}-{place}"} | shown})
            yield at, ("response_item", item)
        if number + 1 == len(timed) or _opens_turn(timed[number + 1][1]):
            yield at, ("event_msg", {"type": "task_complete", "turn_id": turn})


def _opens_turn(message: Message) -> bool:
    return message.role == "user" and not isinstance(message.parts[0], ToolResult)


def _items(
    message: Message, calls: dict[str, ToolCall], workspace: str
) -> Iterator[tuple[dict[str, Any], dict[str, Any] | None]]:
    """Each item for the model, with its twin for the screen. Items have no ids: OpenAI wants its own."""
    if _opens_turn(message):
        item = {"type": "message", "role": "user", "content": _content(message.parts, "input_")}
        yield item, {"type": "UserMessage", "content": _content(message.parts, "")}
        return
    for part in message.parts:
        if isinstance(part, Text):
            item = {"type": "message", "role": "assistant", "content": _content([part], "output_")}
            yield item, {"type": "AgentMessage", "content": [{"type": "Text", "text": part.text}]}
        elif isinstance(part, ToolCall):
            call = {"call_id": part.id, "name": part.name}
            if _is_patch(part):
                yield {"type": "custom_tool_call", "input": patch_of(part)} | call, None
            else:
                yield {"type": "function_call", "arguments": json.dumps(part.input, ensure_ascii=False)} | call, None
        elif isinstance(part, ToolResult):
            kind = "custom_tool_call_output" if _is_patch(calls[part.call_id]) else "function_call_output"
            inner: list[Part] = [Text(part.output), *part.images] if part.output else list(part.images)
            output = _content(inner, "input_") if part.images else part.output
            yield (
                {"type": kind, "call_id": part.call_id, "output": output},
                _shown(calls[part.call_id], part, workspace),
            )


def _is_patch(call: ToolCall) -> bool:
    return call.name == "apply_patch" and bool(patch_of(call))


def _content(parts: list[Part], prefix: str) -> list[dict[str, Any]]:
    return [
        {"type": f"{prefix}image", "image_url": to_url(part)}
        if isinstance(part, Image)
        else {"type": f"{prefix}text", "text": part.text}
        for part in parts
        if isinstance(part, Text | Image)
    ]


def _shown(call: ToolCall, result: ToolResult, workspace: str) -> dict[str, Any]:
    done = {"id": call.id, "status": "failed" if result.is_error else "completed"}
    steps = actions(call)
    if steps and isinstance(steps[0], Shell):
        return done | {
            "type": "CommandExecution",
            "command": ["bash", "-lc", steps[0].command],
            "cwd": Path(workspace).as_uri(),
            "parsed_cmd": [],
            "source": "agent",
            "aggregated_output": result.output,
            "exit_code": int(result.is_error),
        }
    if changes := _changes([step for step in steps if isinstance(step, Write | Edit)], workspace):
        return done | {"type": "FileChange", "changes": changes}
    output = [{"type": "inputText", "text": result.output}]
    shown = {"type": "DynamicToolCall", "tool": call.name, "arguments": call.input, "content_items": output}
    return done | shown | {"success": not result.is_error}


def _changes(steps: list[Write | Edit], workspace: str) -> dict[str, dict[str, str]]:
    changes: dict[str, dict[str, str]] = {}
    for step in steps:
        path = os.path.join(workspace, step.path)
        if isinstance(step, Write):
            changes[path] = {"type": "add", "content": step.content}
        else:
            diff = list(difflib.unified_diff(step.old.splitlines(), step.new.splitlines(), lineterm=""))[2:]
            before = changes.get(path, {}).get("unified_diff", "")
            changes[path] = {"type": "update", "unified_diff": before + "".join(f"{line}\n" for line in diff)}
    return changes


WRITER = CodexWriter
