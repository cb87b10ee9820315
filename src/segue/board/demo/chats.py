"""Write made-up conversations in the tools' own formats, with the token counts that a copy would not have."""

import json
import os
import random
import uuid
from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar

from segue.core.times import iso

Record = dict[str, Any]

_random = random.Random(7)  # the demo has the same ids and figures each time


def new_id() -> str:
    """Return the next made-up id."""
    return str(uuid.UUID(int=_random.getrandbits(128), version=4))


class Chat(ABC):
    """One conversation that is being written. `weight` multiplies its tokens, so that a few turns stand for many."""

    tool: ClassVar[str]

    def __init__(self, workspace: Path, at: datetime, model: str, weight: int = 1, id: str | None = None) -> None:
        self.id = id or new_id()
        self.workspace = workspace
        self.at = at
        self.model = model
        self._weight = weight
        self.path = self._default_path()

    @abstractmethod
    def prompt(self, text: str) -> None:
        """Add a prompt of the person's."""

    @abstractmethod
    def reply(self, text: str) -> None:
        """Add a reply of the agent's."""

    @abstractmethod
    def shell(self, command: str, output: str) -> None:
        """Add a shell command and what it printed."""

    @abstractmethod
    def _default_path(self) -> Path: ...

    def _write(self, record: Record) -> None:
        self.at += timedelta(seconds=_random.randint(4, 20))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"timestamp": iso(self.at), **record}) + "\n")
        os.utime(self.path, (self.at.timestamp(), self.at.timestamp()))

    def _tokens(self) -> tuple[int, int, int]:
        """Return one request's new input, cached input and output."""
        fresh = _random.randint(800, 3000) * self._weight
        cached = _random.randint(30_000, 45_000) * self._weight
        return fresh, cached, _random.randint(300, 1500) * self._weight

    def _change_file(self, name: str, old: str, new: str) -> Path:
        """Make an edit on disk too, so that blame has lines to trace. With no `old`, write the whole file."""
        file = self.workspace / name
        file.parent.mkdir(parents=True, exist_ok=True)
        text = file.read_text(encoding="utf-8").replace(old, new) if old else new
        file.write_text(text, encoding="utf-8", newline="\n")
        return file


class ClaudeChat(Chat):
    """A Claude Code conversation."""

    tool = "claude"
    parent: str | None = None
    _last_record: str | None = None

    def prompt(self, text: str, png: str | None = None) -> None:
        """Add a prompt, perhaps with an image in base64."""
        image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": png}}
        self._message("user", {"content": [{"type": "text", "text": text}, image] if png else text})

    def reply(self, text: str) -> None:
        self._assistant({"type": "text", "text": text})

    def shell(self, command: str, output: str) -> None:
        self.call("Bash", {"command": command}, output)

    def call(self, name: str, arguments: Record, output: str) -> None:
        """Add any call and its result."""
        call_id = f"toolu_{new_id()[:8]}"
        self._assistant({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        self._message("user", {"content": [{"type": "tool_result", "tool_use_id": call_id, "content": output}]})

    def edit(self, name: str, old: str, new: str) -> None:
        """Replace text in a file. With no `old`, write the whole file."""
        file = str(self._change_file(name, old, new))
        if old:
            self.call("Edit", {"file_path": file, "old_string": old, "new_string": new}, "The file was updated.")
        else:
            self.call("Write", {"file_path": file, "content": new}, "The file was created.")

    def delegate(self, description: str, prompt: str, answer: str) -> None:
        """Add a call to a sub-agent, and write the sub-agent's own conversation."""
        agent_id = new_id().replace("-", "")[:17]
        agent = ClaudeChat(self.workspace, self.at, self.model, id=f"agent-{agent_id}")
        agent.parent = self.id
        agent.path = self.path.with_suffix("") / "subagents" / f"{agent.id}.jsonl"
        agent.prompt(prompt)
        agent.reply(answer)
        self.call("Agent", {"description": description, "prompt": prompt}, f"{answer}\nagentId: {agent_id}")

    def hit_limit(self, resets_at: datetime) -> None:
        """End the conversation at a usage limit."""
        message = {
            "id": new_id(),
            "model": "<synthetic>",
            "content": [{"type": "text", "text": "You've hit your limit"}],
        }
        limits = {"status": "rejected", "rateLimitType": "five_hour", "resetsAt": int(resets_at.timestamp())}
        refusal = {"isApiErrorMessage": True, "error": "rate_limit", "apiError": "usage_limit_reached"}
        self._message("assistant", message, quotaLimits=limits, **refusal)

    def mark_as_open(self) -> None:
        """Leave the file by which Claude Code says that a process has this conversation open."""
        mark = Path.home() / ".claude/sessions" / f"{os.getpid()}.json"
        mark.parent.mkdir(exist_ok=True)
        mark.write_text(json.dumps({"pid": os.getpid(), "sessionId": self.id}))

    def _default_path(self) -> Path:
        return Path.home() / ".claude/projects" / self.workspace.name / f"{self.id}.jsonl"

    def _assistant(self, block: Record) -> None:
        fresh, cached, output = self._tokens()
        usage = {"input_tokens": fresh, "cache_read_input_tokens": cached, "output_tokens": output}
        self._message("assistant", {"id": new_id(), "model": self.model, "content": [block], "usage": usage})

    def _message(self, role: str, message: Record, **fields: object) -> None:
        record_id = new_id()
        links = {"uuid": record_id, "parentUuid": self._last_record, "sessionId": self.parent or self.id}
        place = {"cwd": str(self.workspace), "gitBranch": "main", "isSidechain": bool(self.parent)}
        self._write({"type": role, **links, **place, "message": {"role": role, **message}, **fields})
        self._last_record = record_id


class CodexChat(Chat):
    """A Codex conversation. To carry a copy on, set `path` to the copy's file."""

    tool = "codex"

    def prompt(self, text: str) -> None:
        if not self.path.exists():
            header = {"id": self.id, "timestamp": iso(self.at), "cwd": str(self.workspace), "git": {"branch": "main"}}
            self._write({"type": "session_meta", "payload": header})
        self._write({"type": "turn_context", "payload": {"model": self.model, "cwd": str(self.workspace)}})
        self._item({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]})

    def reply(self, text: str) -> None:
        self._item({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        self._count_tokens()
        self._write({"type": "event_msg", "payload": {"type": "task_complete"}})

    def shell(self, command: str, output: str) -> None:
        arguments = json.dumps({"cmd": command})
        self._call({"type": "function_call", "name": "exec_command", "arguments": arguments}, output)

    def edit(self, name: str, old: str, new: str) -> None:
        """Replace whole lines of a file."""
        self._change_file(name, old, new)
        kept = set(old.splitlines()) & set(new.splitlines())
        removed = [f"-{line}" for line in old.splitlines() if line not in kept]
        others = [f" {line}" if line in kept and line else f"+{line}" for line in new.splitlines()]
        patch = "\n".join(["*** Begin Patch", f"*** Update File: {name}", "@@", *removed, *others, "*** End Patch"])
        self._call({"type": "custom_tool_call", "name": "apply_patch", "input": patch}, f"Success. Updated:\nM {name}")

    def _default_path(self) -> Path:
        name = f"rollout-{self.at:%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        return Path.home() / f".codex/sessions/{self.at:%Y/%m/%d}" / name

    def _call(self, call: Record, output: str) -> None:
        call_id = f"call_{new_id()[:8]}"
        self._item({**call, "call_id": call_id})
        self._count_tokens()
        self._item({"type": f"{call['type']}_output", "call_id": call_id, "output": output})

    def _item(self, payload: Record) -> None:
        self._write({"type": "response_item", "payload": payload})

    def _count_tokens(self) -> None:
        fresh, cached, output = self._tokens()
        usage = {"input_tokens": fresh + cached, "cached_input_tokens": cached, "output_tokens": output}
        info = {"last_token_usage": usage, "total_token_usage": usage, "model_context_window": 258_400}
        self._write({"type": "event_msg", "payload": {"type": "token_count", "info": info}})


class PiChat(Chat):
    """A Pi conversation."""

    tool = "pi"
    _last_record: str | None = None

    def prompt(self, text: str) -> None:
        if not self.path.exists():
            self._write({"type": "session", "version": 3, "id": self.id, "cwd": str(self.workspace)})
        self._message({"role": "user", "content": [{"type": "text", "text": text}]})

    def reply(self, text: str) -> None:
        self._assistant({"type": "text", "text": text}, "stop")

    def shell(self, command: str, output: str) -> None:
        call_id = f"call_{new_id()[:8]}"
        call = {"type": "toolCall", "id": call_id, "name": "bash", "arguments": {"command": command}}
        self._assistant(call, "toolUse")
        self._message({"role": "toolResult", "toolCallId": call_id, "content": [{"type": "text", "text": output}]})

    def _default_path(self) -> Path:
        name = f"{self.at:%Y-%m-%dT%H-%M-%S}-000Z_{self.id}.jsonl"
        return Path.home() / ".pi/agent/sessions" / f"--{self.workspace.name}--" / name

    def _assistant(self, block: Record, stop_reason: str) -> None:
        fresh, cached, output = self._tokens()
        usage = {"input": fresh, "cacheRead": cached, "output": output}
        reply = {"role": "assistant", "content": [block], "model": self.model, "usage": usage}
        self._message(reply | {"stopReason": stop_reason})

    def _message(self, message: Record) -> None:
        record_id = new_id()[:8]
        self._write({"type": "message", "id": record_id, "parentId": self._last_record, "message": message})
        self._last_record = record_id
