"""Gather Codex's records, one item each, into messages."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from segue.conversation.model import (
    Context,
    Image,
    Message,
    Part,
    Reasoning,
    Summary,
    Text,
    ToolCall,
    ToolResult,
    is_prompt,
)
from segue.core.coerce import as_dict, as_text, dicts
from segue.tools.codex import calls
from segue.tools.codex.records import Payload, prompt_parts, said_by_user, texts
from segue.tools.reader import Reading

CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
NOT_CONVERSATION = ("additional_tools", "configuration_update", "ghost_snapshot", "compaction", "context_compaction")


class Step:
    """One reply and its results, with what came in the user's name meanwhile."""

    def __init__(self, at: datetime | None, model: str | None, position: int | None) -> None:
        self.at, self.model, self.position = at, model, position
        self.said: list[Part] = []
        self.results: list[Part] = []
        self.results_at = at
        self.waiting: dict[str, ToolCall] = {}
        self.events: dict[str, dict[str, Any]] = {}
        self.ran: list[calls.Ran] = []
        self.after: list[Message] = []

    def messages(self) -> Iterator[Message]:
        self._place(len(self.said), self.ran)  # of a script that never ended
        if self.said:
            yield Message("assistant", self.said, self.at, self.model)
        if self.results:
            yield Message("user", self.results, self.results_at)
        yield from self.after

    def say(self, payload: Payload, reading: Reading) -> None:
        kind = payload.type
        if kind == "message":
            self.said += map(Text, texts(payload.content))
        elif kind == "reasoning":
            self.said += map(Reasoning, texts(payload.summary) + texts(payload.content))
        elif kind in CALLS:
            self.said.append(call := calls.call_of(payload))
            self.waiting[call.id] = call
        elif kind in ("web_search_call", "image_generation_call"):  # run by the provider, with no output item
            self.said.append(call := calls.call_of(payload))
            images = (Image("image/png", payload.result),) if as_text(payload.result) else ()
            self.results.append(ToolResult(call.id, "", images=images))
        elif kind not in NOT_CONVERSATION:
            reading.pass_over(kind)

    def show(self, event: dict[str, Any]) -> None:
        """An event with a call's id tells more of that call. Any other belongs to the script that is running."""
        event_id = as_text(event.get("id"))
        if event_id in self.waiting:
            self.events[event_id] = event
        elif (scripts := [call for call in self.waiting.values() if call.name == calls.SCRIPT]) and (
            ran := calls.ran(event, has_folder=any("workdir" in str(call.input) for call in scripts))
        ):
            self.ran.append(ran)

    def answer(self, payload: Payload, at: datetime | None) -> None:
        call_id = as_text(payload.call_id)
        call = self.waiting.pop(call_id, None)
        self.results_at = at
        if call and call.name == calls.SCRIPT:
            ran, self.ran = self.ran, []
            place = self.said.index(call)
            self._place(place, ran)
            if calls.adds_nothing(call, payload, ran):
                del self.said[place + len(ran)]
                return
        self.results.append(calls.result_of(payload, self.events.pop(call_id, {})))

    def hear(self, payload: Payload, at: datetime | None) -> None:
        is_user = payload.type == "message"
        if (
            parts := prompt_parts(payload)
            if is_user
            else [Context(text, is_output=True) for text in texts(payload.content)]
        ):
            self.after.append(Message("user", list(parts), at))

    def compact(self, payload: Payload, at: datetime | None, reading: Reading) -> None:
        summary = as_text(payload.message)
        if not summary.strip():
            reading.skipped["encrypted summary"] += 1
            return
        last = self.said[-1] if self.said and not (self.results or self.after) else None
        if isinstance(last, Text) and summary.rstrip().endswith(last.text.rstrip()):  # stored as a reply as well
            self.said.pop()
        kept = [
            said_by_user(item.get("content"), item.get("internal_chat_message_metadata_passthrough"))
            for item in dicts(payload.replacement_history)
            if item.get("role") == "user" and summary not in texts(item.get("content"))
        ]
        prompts = sum(is_prompt(Message("user", parts)) for parts in kept)
        self.after.append(Message("user", [Summary(summary, prompts)], at))

    def _place(self, place: int, ran: list[calls.Ran]) -> None:
        self.said[place:place] = [call for call, _ in ran]
        self.results += [result for _, result in ran]


def screen_event(payload: Payload) -> dict[str, Any]:
    """The screen's account of a call, in the newer form."""
    if payload.type == "exec_command_end":
        return {"id": payload.call_id, "aggregated_output": payload.aggregated_output, "exit_code": payload.exit_code}
    return as_dict(payload.item)
