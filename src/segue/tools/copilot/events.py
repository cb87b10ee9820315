"""Copilot's events, and what one says."""

import re
from collections import Counter
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.conversation.calls import tool_call
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Summary, Text, ToolResult
from segue.core import jsonl
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.times import parse_time
from segue.tools.reader import Reading

BOOKKEEPING = frozenset(
    "abort assistant.turn_start assistant.turn_end system.message tool.execution_start session.start session.resume"
    " session.shutdown session.info session.warning session.error session.model_change session.model_deselected"
    " session.mode_changed session.mode_notice_delivered session.auto_mode_resolved session.plan_changed"
    " session.context_changed session.context_cleared session.compaction_start session.truncation session.handoff"
    " session.usage_record session.usage_checkpoint session.task_complete session.completion_receipt"
    " session.permissions_changed session.permission_recovery session.workspace_file_changed session.binary_asset"
    " session.autopilot_objective_changed session.remote_steerable_changed session.session_limits_changed".split()
)
BOOKKEEPING_FAMILIES = tuple("model. hook. subagent. permission. skill. mcp. external_tool. tool_search.".split())
FAILED_COMMAND = re.compile(r"with exit code [1-9]\d*>\Z")  # it counts as a success, since it did run


class Event(Struct, rename="camel", gc=False):
    """Fields are of any type: a newer version must not make an event undecodable."""

    type: Any = None
    id: Any = None
    timestamp: Any = None
    agent_id: Any = None
    data: Any = None

    def is_main(self) -> bool:
        """A sub-agent's events are in the same file. Older versions mark them only with the call that began it."""
        return not (self.agent_id or as_dict(self.data).get("parentToolCallId"))


EVENTS = Decoder(Event)


class Replay:
    """Turns events into messages. It must be given them in order, from `start` on."""

    def __init__(self, path: str, reading: Reading, start: int = 0) -> None:
        self.path, self.reading, self.start = path, reading, start
        self.assets: dict[str, int] = {}  # an image is stored once, and read again where it is used
        self.model = self.reasoning = ""
        self.prompts = 0

    def message(self, offset: int, event: Event) -> Message | None:
        kind, data = as_text(event.type), as_dict(event.data)
        self._note_asset(offset, event)
        if not event.is_main():
            return None
        self.model = as_text(data.get("newModel") or data.get("selectedModel")) or self.model
        at = parse_time(event.timestamp)
        if kind in ("assistant.message", "assistant.reasoning"):
            parts = self._reply(data) if kind == "assistant.message" else self._thought(data.get("content"))
            return Message("assistant", parts, at, as_text(data.get("model")) or self.model or None) if parts else None
        parts = self._user_parts(kind, data)
        return Message("user", parts, at) if parts else None

    def _reply(self, data: dict[str, Any]) -> list[Part]:
        text, requests = as_text(data.get("content")), dicts(data.get("toolRequests"))
        self.reasoning = ""
        return [
            *self._thought(data.get("reasoningText")),
            *([Text(text)] if text.strip() else []),
            *(tool_call(each.get("toolCallId"), each.get("name"), each.get("arguments")) for each in requests),
        ]

    def _thought(self, text: object) -> list[Part]:
        """A reply's reasoning may come again as an event of its own."""
        before, self.reasoning = self.reasoning, as_text(text)
        return [Reasoning(self.reasoning)] if self.reasoning.strip() and self.reasoning != before else []

    def _user_parts(self, kind: str, data: dict[str, Any]) -> list[Part]:
        text = as_text(data.get("content"))
        if is_prompt(kind, data):
            self.prompts += 1
            return [*([Text(text)] if text.strip() else []), *self._images(data.get("attachments"))]
        if kind in ("user.message", "system.notification", "skill.invoked"):
            return [Context(text)]
        if kind == "tool.user_requested":  # a command that the person ran
            return [Context(f"$ {as_text(as_dict(data.get('arguments')).get('command'))}", is_output=True)]
        if kind == "tool.execution_complete":
            result = self._result(data)
            return [Context(result.output, is_output=True) if data.get("isUserRequested") else result]
        if kind == "session.compaction_complete":  # the model is also given every prompt so far
            summary = as_text(data.get("summaryContent"))
            return [Summary(summary, self.prompts)] if summary and data.get("success") is not False else []
        if kind not in BOOKKEEPING and not kind.startswith(BOOKKEEPING_FAMILIES):
            self.reading.pass_over(kind)
        return []

    def _result(self, data: dict[str, Any]) -> ToolResult:
        result, error = as_dict(data.get("result")), data.get("error")
        output = as_text(result.get("content")) or as_text(as_dict(error).get("message") or error)
        is_error = data.get("success") is False or bool(FAILED_COMMAND.search(output[-40:]))
        images = self._images(result.get("binaryResultsForLlm"))
        return ToolResult(as_text(data.get("toolCallId")), output, is_error, tuple(images))

    def _images(self, attachments: object) -> list[Image]:
        images = []
        for each in dicts(attachments):
            media_type = as_text(each.get("mimeType"))
            if media_type.startswith("image/") and (data := as_text(each.get("data")) or self._asset(each)):
                images.append(Image(media_type, data))
        return images

    def _note_asset(self, offset: int, event: Event) -> None:
        if event.type == "session.binary_asset":
            self.assets[as_text(as_dict(event.data).get("assetId"))] = offset

    def _asset(self, attachment: dict[str, Any]) -> str:
        asset_id = as_text(attachment.get("assetId"))
        if asset_id not in self.assets and self.start:
            for offset, event in jsonl.records(self.path, EVENTS, Counter(), end=self.start):
                self._note_asset(offset, event)
            self.start = 0
        if (place := self.assets.get(asset_id)) is not None:
            for _, event in jsonl.records(self.path, EVENTS, Counter(), place, place + 1):
                if as_dict(event.data).get("assetId") == asset_id:
                    return as_text(event.data.get("data"))
        self.reading.skipped["image that is not in the file"] += 1
        return ""


def is_prompt(kind: object, data: dict[str, Any]) -> bool:
    is_injected = data.get("source") not in (None, "", "user") or data.get("isAutopilotContinuation")
    return kind == "user.message" and not is_injected
