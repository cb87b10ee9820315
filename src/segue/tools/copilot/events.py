"""Turn the events of Copilot's log into messages.

Each line is `{"type": ..., "id": ..., "timestamp": ..., "data": {...}}`. These types carry the conversation:

    user.message                   a prompt, or text that Copilot injected
    assistant.message              a reply, with its calls in `toolRequests`
    assistant.reasoning            reasoning, which may repeat the reply's `reasoningText`
    tool.execution_complete        a result
    tool.user_requested            a command that the person ran
    session.compaction_complete    a summary
    session.binary_asset           an image, stored once and then named by its `assetId`

A sub-agent's events are in its parent's log, and are not read as messages.
"""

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
from segue.tools.prompts import attached, unread_document
from segue.tools.reader import Reading

# Known events that hold no message, and so are not reported as skipped.
BOOKKEEPING = frozenset(
    "abort assistant.turn_start assistant.turn_end system.message tool.execution_start session.start session.resume"
    " session.shutdown session.info session.warning session.error session.model_change session.model_deselected"
    " session.mode_changed session.mode_notice_delivered session.auto_mode_resolved session.plan_changed"
    " session.context_changed session.context_cleared session.compaction_start session.truncation session.handoff"
    " session.usage_record session.usage_checkpoint session.task_complete session.completion_receipt"
    " session.permissions_changed session.permission_recovery session.workspace_file_changed session.binary_asset"
    " session.autopilot_objective_changed session.remote_steerable_changed session.session_limits_changed"
    " session.schedule_created session.schedule_cancelled session.schedule_rearmed session.title_changed"
    " session.snapshot_rewind session.auto_tier_switch_failed".split()
)
BOOKKEEPING_PREFIXES = tuple("model. hook. subagent. permission. skill. mcp. external_tool. tool_search.".split())
LOCATION_FIELDS = ("path", "filePath", "url", "displayName")  # of an attachment, the most exact first

# Copilot calls a command a success if it ran at all. Only the end of its output shows that it failed.
FAILED_COMMAND = re.compile(r"with exit code [1-9]\d*>\Z")
EXIT_CODE_WINDOW = 40  # characters


class Event(Struct, rename="camel", gc=False):
    """One line of the log. Fields accept any type, so that a newer version's events can still be decoded."""

    type: Any = None
    id: Any = None
    timestamp: Any = None
    agent_id: Any = None
    data: Any = None

    def is_main(self) -> bool:
        """Say whether this is the main agent's event. Older versions mark a sub-agent's only by its parent call."""
        return not (self.agent_id or as_dict(self.data).get("parentToolCallId"))


EVENTS = Decoder(Event)


class Replay:
    """Turns events into messages. It must be given every event from the offset `start` on, in order."""

    def __init__(self, path: str, reading: Reading, start: int = 0) -> None:
        self._path = path
        self._reading = reading
        self._unread_until = start  # events before this offset have not been seen
        self._asset_offsets: dict[str, int] = {}  # images are not held in memory, but read again where they are used
        self._model = ""
        self._chosen_mode = ""
        self._last_reasoning = ""
        self._prompt_count = 0

    def message(self, offset: int, event: Event) -> Message | None:
        """Return the message in the next event, if it has one."""
        self._note_asset(offset, event)
        if not event.is_main():
            return None
        kind = as_text(event.type)
        data = as_dict(event.data)
        at = parse_time(event.timestamp)
        self._model = as_text(data.get("newModel") or data.get("selectedModel")) or self._model
        if kind == "session.mode_changed":
            self._chosen_mode = as_text(data.get("newMode"))

        if kind == "assistant.message":
            parts = self._reply(data)
        elif kind == "assistant.reasoning":
            parts = self._new_reasoning(data.get("content"))
        else:
            parts = self._user_parts(kind, data)
            mode = (data.get("agentMode") or self._chosen_mode) if kind == "user.message" else None
            plan_mode = mode == "plan" if mode else None
            return Message(role="user", parts=parts, at=at, plan_mode=plan_mode) if parts else None
        model = as_text(data.get("model")) or self._model or None
        return Message(role="assistant", parts=parts, at=at, model=model) if parts else None

    def _reply(self, data: dict[str, Any]) -> list[Part]:
        self._last_reasoning = ""
        parts = self._new_reasoning(data.get("reasoningText"))
        text = as_text(data.get("content"))
        if text.strip():
            parts.append(Text(text))
        for request in dicts(data.get("toolRequests")):
            parts.append(tool_call(request.get("toolCallId"), request.get("name"), request.get("arguments")))
        return parts

    def _new_reasoning(self, content: object) -> list[Part]:
        """Return reasoning unless it is a repeat. A reply's reasoning may come again as an event of its own."""
        text = as_text(content)
        is_repeat = text == self._last_reasoning
        self._last_reasoning = text
        return [Reasoning(text)] if text.strip() and not is_repeat else []

    def _user_parts(self, kind: str, data: dict[str, Any]) -> list[Part]:
        """Read any event that is not from the model. An unknown event is counted as skipped."""
        if is_prompt(kind, data):
            return self._prompt(data)
        if kind in ("user.message", "system.notification", "skill.invoked"):
            return [Context(as_text(data.get("content")))]
        if kind == "tool.user_requested":
            command = as_text(as_dict(data.get("arguments")).get("command"))
            return [Context(f"$ {command}", is_output=True)]
        if kind == "tool.execution_complete":
            result = self._result(data)
            if data.get("isUserRequested"):
                return [Context(result.output, is_output=True)]
            return [result, *self._unread_documents(as_dict(data.get("result")).get("binaryResultsForLlm"))]
        if kind == "session.compaction_complete":
            summary = as_text(data.get("summaryContent"))
            if not summary or data.get("success") is False:
                return []
            # Beside the summary, Copilot gives the model every prompt so far.
            return [Summary(summary, kept_prompts=self._prompt_count)]
        if kind not in BOOKKEEPING and not kind.startswith(BOOKKEEPING_PREFIXES):
            self._reading.pass_over(kind)
        return []

    def _prompt(self, data: dict[str, Any]) -> list[Part]:
        self._prompt_count += 1
        text = as_text(data.get("content"))
        parts: list[Part] = [Text(text)] if text.strip() else []
        attachments = data.get("attachments")
        parts += self._images(attachments)
        if not self._reading.legacy:
            parts += _attachment_names(attachments)
        return parts + self._unread_documents(attachments)

    def _unread_documents(self, attachments: object) -> list[Part]:
        """Return a placeholder for each attachment whose content is in the log, and is not an image."""
        parts: list[Part] = []
        for attachment in dicts(attachments):
            has_content = attachment.get("data") or attachment.get("assetId")
            if has_content and not _is_image(attachment):
                parts.append(unread_document(as_text(attachment.get("mimeType")), self._reading))
        return parts

    def _result(self, data: dict[str, Any]) -> ToolResult:
        result = as_dict(data.get("result"))
        error = data.get("error")  # an object with a message, or plain text
        output = as_text(result.get("content")) or as_text(as_dict(error).get("message") or error)
        is_failed_command = bool(FAILED_COMMAND.search(output[-EXIT_CODE_WINDOW:]))
        return ToolResult(
            call_id=as_text(data.get("toolCallId")),
            output=output,
            is_error=data.get("success") is False or is_failed_command,
            images=tuple(self._images(result.get("binaryResultsForLlm"))),
        )

    def _images(self, attachments: object) -> list[Image]:
        images = []
        for attachment in dicts(attachments):
            if not _is_image(attachment):
                continue
            data = as_text(attachment.get("data")) or self._read_asset(as_text(attachment.get("assetId")))
            if data:
                images.append(Image(media_type=attachment["mimeType"], data=data))
        return images

    def _note_asset(self, offset: int, event: Event) -> None:
        if event.type == "session.binary_asset":
            asset_id = as_text(as_dict(event.data).get("assetId"))
            self._asset_offsets[asset_id] = offset

    def _read_asset(self, asset_id: str) -> str:
        """Return an image's base64 data from the event that stored it, or "" if the log has no such event."""
        if asset_id not in self._asset_offsets and self._unread_until:
            for offset, event in jsonl.records(self._path, EVENTS, Counter(), end=self._unread_until):
                self._note_asset(offset, event)
            self._unread_until = 0

        if asset_id in self._asset_offsets:
            for event in events_at(self._path, self._asset_offsets[asset_id]):
                data = as_dict(event.data)
                if data.get("assetId") == asset_id:
                    return as_text(data.get("data"))
        self._reading.skipped["image that is not in the file"] += 1
        return ""


def _is_image(attachment: dict[str, Any]) -> bool:
    return as_text(attachment.get("mimeType")).startswith("image/")


def _attachment_names(attachments: object) -> list[Part]:
    """Name each attached file, folder, selection or link. An image speaks for itself."""
    parts: list[Part] = []
    for attachment in dicts(attachments):
        locations = [as_text(attachment.get(field)) for field in LOCATION_FIELDS]
        location = next(filter(None, locations), "")
        if location and not _is_image(attachment):
            parts.append(attached(location))
    return parts


def events_at(path: str, offset: int) -> list[Event]:
    """Read the events on the line that starts at `offset`. Only a damaged line has more than one."""
    line = jsonl.records(path, EVENTS, Counter(), offset, offset + 1)
    return [event for _, event in line]


def is_prompt(kind: object, data: dict[str, Any]) -> bool:
    """Say whether an event is a message that the person typed, rather than one that Copilot sent in their name."""
    is_injected = data.get("source") not in (None, "", "user") or data.get("isAutopilotContinuation")
    return kind == "user.message" and not is_injected
