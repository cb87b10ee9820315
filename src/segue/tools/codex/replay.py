"""Gather Codex's items into messages. Each item holds only one piece: a text, a call or an output."""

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
from segue.core.coerce import as_text, dicts
from segue.tools.codex import calls, wrappers
from segue.tools.codex.records import Payload, prompt_parts, texts, user_content_parts
from segue.tools.reader import Reading

CALL_ITEMS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
OUTPUT_ITEMS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
PROVIDER_CALL_ITEMS = ("web_search_call", "image_generation_call")  # the provider runs them, so no output follows
BOOKKEEPING_ITEMS = ("additional_tools", "configuration_update", "ghost_snapshot", "compaction", "context_compaction")


class Step:
    """One reply, the results of its calls, and the user messages that came before the next reply.

    `offset` is where the reply starts in the live file, if reading could resume there.
    """

    def __init__(
        self,
        at: datetime | None = None,
        model: str | None = None,
        offset: int | None = None,
        plan_mode: bool | None = None,
    ) -> None:
        self.at = at
        self.model = model
        self.offset = offset
        self.plan_mode = plan_mode
        self.reply: list[Part] = []
        self.results: list[Part] = []
        self.results_at = at
        self.user_messages: list[Message] = []
        self.open_calls: dict[str, ToolCall] = {}
        self._goal: Text | None = None
        self._events: dict[str, dict[str, Any]] = {}  # by call id
        self._script_actions: list[calls.ScriptAction] = []  # of the script that is running

    def messages(self) -> Iterator[Message]:
        """Yield the step's messages. Call this once, when the step is complete."""
        self._insert_actions(len(self.reply), self._script_actions)  # left by a script that never ended
        if self.reply:
            yield Message("assistant", self.reply, at=self.at, model=self.model, plan_mode=self.plan_mode)
        if self.results:
            yield Message("user", self.results, at=self.results_at)
        yield from self.user_messages

    def add_reply_item(self, payload: Payload, reading: Reading) -> None:
        """Add the model's text, reasoning or call to the reply."""
        kind = payload.type
        if kind == "message":
            for stored in texts(payload.content):
                shown = stored if reading.legacy else wrappers.reply_text(stored)
                if shown:
                    self.reply.append(Text(shown))
        elif kind == "reasoning":
            self.reply += map(Reasoning, texts(payload.summary) + texts(payload.content))
        elif kind in CALL_ITEMS:
            call = calls.call_of(payload)
            self.reply.append(call)
            self.open_calls[call.id] = call
        elif kind in PROVIDER_CALL_ITEMS:
            call = calls.call_of(payload)
            self.reply.append(call)
            images = (Image("image/png", payload.result),) if as_text(payload.result) else ()
            self.results.append(ToolResult(call_id=call.id, output="", images=images))
        elif kind not in BOOKKEEPING_ITEMS:
            reading.pass_over(kind)

    def add_event(self, event: dict[str, Any]) -> None:
        """Note what the screen showed.

        An event with an open call's id describes that call. Any other event belongs to the running script: the ids
        of a script's actions match no call, so only their position ties them to it.
        """
        event_id = as_text(event.get("id"))
        if event_id in self.open_calls:
            self._events[event_id] = event
            return
        scripts = [call for call in self.open_calls.values() if call.name == calls.SCRIPT_CALL]
        if not scripts:
            return
        names_folder = any("workdir" in str(script.input) for script in scripts)
        if action := calls.script_action(event, names_folder):
            self._script_actions.append(action)

    def add_output(self, payload: Payload, at: datetime | None) -> None:
        """Add a call's result. A script's actions go before the script, and replace it if it adds nothing."""
        call_id = as_text(payload.call_id)
        call = self.open_calls.pop(call_id, None)
        self.results_at = at
        if call and call.name == calls.SCRIPT_CALL:
            actions = self._script_actions
            self._script_actions = []
            script_index = self.reply.index(call)
            self._insert_actions(script_index, actions)
            if calls.is_redundant(call, payload, actions):
                del self.reply[script_index + len(actions)]
                return
        event = self._events.pop(call_id, {})
        self.results.append(calls.result_of(payload, event))

    def add_user_item(self, payload: Payload, at: datetime | None, plan_mode: bool | None, reading: Reading) -> None:
        """Add a message from the user, or from another agent."""
        if payload.type == "message":
            parts = prompt_parts(payload, reading)
        else:
            parts = [Context(text, is_output=True) for text in texts(payload.content)]
        if self._goal and _repeats(parts, self._goal):
            self.user_messages = [message for message in self.user_messages if message.parts != [self._goal]]
        if parts:
            self.user_messages.append(Message("user", parts, at=at, plan_mode=plan_mode))

    def add_goal(self, request: Text, at: datetime | None) -> None:
        """Add the request that set a goal, unless an app also sent the objective as a prompt."""
        if not any(_repeats(message.parts, request) for message in self.user_messages):
            self._goal = request
            self.user_messages.append(Message("user", [request], at=at))

    def add_compaction(self, payload: Payload, at: datetime | None, reading: Reading) -> None:
        """Add a compaction's summary. An encrypted summary is counted as skipped."""
        text = as_text(payload.message)
        if not text.strip():
            reading.skipped["encrypted summary"] += 1
            return
        if self._ends_with_summary(text):
            self.reply.pop()
        summary = Summary(text, kept_prompts=_count_kept_prompts(payload, text, reading.legacy))
        self.user_messages.append(Message("user", [summary], at=at))

    def _ends_with_summary(self, summary: str) -> bool:
        """Say whether the step ends with the summary, which Codex also stores as a reply just before a compaction."""
        if not self.reply or self.results or self.user_messages:
            return False
        last = self.reply[-1]
        return isinstance(last, Text) and summary.rstrip().endswith(last.text.rstrip())

    def _insert_actions(self, index: int, actions: list[calls.ScriptAction]) -> None:
        self.reply[index:index] = [action.call for action in actions]
        self.results += [action.result for action in actions]


def _repeats(parts: list[Part], goal_request: Text) -> bool:
    """Say whether a prompt is the goal's objective, with or without the command."""
    wordings = (goal_request.text, goal_request.text.removeprefix("/goal "))
    return any(isinstance(part, Text) and part.text.strip() in wordings for part in parts)


def _count_kept_prompts(compaction: Payload, summary: str, legacy: bool) -> int:
    """Count the earlier prompts that the model still saw beside the summary."""
    count = 0
    for item in dicts(compaction.replacement_history):
        content = item.get("content")
        if item.get("role") != "user" or summary in texts(content):
            continue
        metadata = item.get("internal_chat_message_metadata_passthrough")
        parts = user_content_parts(content, metadata, Reading(legacy=legacy))
        if is_prompt(Message("user", parts)):
            count += 1
    return count
