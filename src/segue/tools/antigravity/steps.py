"""A step, as both the database and the transcripts record it, and the messages that a run of steps makes."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec.structs import replace

from segue.conversation.calls import tool_call
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Text, ToolCall, ToolResult
from segue.conversation.overview import Ending
from segue.core.times import UNITS
from segue.tools.reader import Reading

CLEARED = "[Antigravity did not keep this output.]"
LIMIT = re.compile(r"RESOURCE_EXHAUSTED|quota (?:limit|reached|exceeded)|exhausted your", re.IGNORECASE)
RESET = re.compile(r"resets? (?:in|after) ((?:\d{1,4}[dhms] ?){1,4})", re.IGNORECASE)

Kind = Literal["prompt", "reply", "result", "notice", "error"]


class Header(NamedTuple):
    """What a database says of its conversation. A transcript says none of it."""

    title: str = ""
    workspace_url: str = ""
    branch: str = ""
    started_at: datetime | None = None
    parent: str = ""


class Step(NamedTuple):
    """One step of a conversation.

    A result's `calls` holds the call that it answers, if that is recorded.
    `tokens` are input, output and cached. `unknown` names the step's type if Segue does not know it.
    """

    kind: Kind
    at: datetime | None = None
    text: str = ""
    context: str = ""
    thinking: str = ""
    calls: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = ()
    model: str | None = None
    tokens: tuple[int, int, int] | None = None
    is_error: bool = False
    is_cleared: bool = False
    unknown: str = ""


def step_call(call_id: str, name: object, arguments: object) -> ToolCall:
    """Build a tool call. `ReplacementChunks` is renamed `edits`, the key under which other tools list their edits."""
    call = tool_call(call_id, name, arguments)
    renamed = {"edits" if key == "ReplacementChunks" else key: value for key, value in call.input.items()}
    return replace(call, input=renamed)


def messages(steps: Iterable[Step], reading: Reading) -> Iterator[Message]:
    """Turn steps into messages, pairing each result with its call."""
    waiting: list[ToolCall] = []
    model = None
    for step in steps:
        model = step.model or model
        answers_a_call = step.kind == "result" and (waiting or step.calls)
        if step.unknown and not answers_a_call:
            reading.pass_over(step.unknown)
            continue
        if step.kind == "result":
            yield from _result_messages(step, waiting, model)
            continue

        parts = _parts(step)
        if step.kind == "prompt" or (step.kind == "reply" and parts):
            waiting = list(step.calls)  # calls that are still unanswered were cancelled
        if step.kind == "reply":
            tokens = step.tokens or (0, 0, 0)
            reading.spend(*tokens)
            if parts:
                yield Message("assistant", parts, step.at, model)
        elif parts:
            yield Message("user", parts, step.at)


def ending(newest_first: Iterable[Step]) -> Ending | None:
    """Say how the last turn ended. An error after the last real step decides it."""
    failure = None
    for step in newest_first:
        if step.kind == "error":
            failure = failure or _failure(step)
            continue
        is_empty_reply = step.kind == "reply" and not step.text and not step.calls
        if step.kind == "notice" or step.unknown or is_empty_reply:
            continue
        is_done = step.kind == "reply" and not step.calls and not step.is_error
        return failure or Ending("finished" if is_done else "interrupted")
    return None


def _result_messages(step: Step, waiting: list[ToolCall], model: str | None) -> Iterator[Message]:
    """Yield a result's message, after its call if the reply that made the call is not on record."""
    call = _take_call(step, waiting)
    if step.calls and not call:
        call = step.calls[0]
        yield Message("assistant", [call], step.at, model)
    output = step.text
    if not output and step.is_cleared:
        output = CLEARED
    call_id = call.id if call else ""
    yield Message("user", [ToolResult(call_id, output, step.is_error, step.images)], step.at)


def _parts(step: Step) -> list[Part]:
    """Return a step's parts. The text of a notice or an error is context, because nobody said it."""
    is_said = step.kind in ("prompt", "reply")
    said = step.text if is_said else ""
    context = step.context if is_said else step.text
    text_parts = (Reasoning(step.thinking), Text(said), Context(context))
    parts: list[Part] = [part for part in text_parts if part.text.strip()]
    return [*parts, *step.images, *step.calls]


def _take_call(result: Step, waiting: list[ToolCall]) -> ToolCall | None:
    """Remove the result's call from `waiting`, and return it. A transcript has no ids, and answers calls in order."""
    matches = waiting
    if result.calls:
        named = result.calls[0]
        by_id = [call for call in waiting if call.id == named.id]
        by_name = [call for call in waiting if call.name == named.name]
        matches = by_id or by_name
    if not matches:
        return None
    return waiting.pop(waiting.index(matches[0]))


def _failure(error: Step) -> Ending:
    """Return the ending that an error stands for, with the time at which a usage limit resets if it says."""
    if not LIMIT.search(error.text):
        return Ending("interrupted")
    reset = RESET.search(error.text)
    if not reset or not error.at:
        return Ending("usage_limit")
    amounts = re.findall(r"(\d+)([dhms])", reset[1].lower())
    seconds = sum(int(count) * UNITS[unit] for count, unit in amounts)
    return Ending("usage_limit", error.at + timedelta(seconds=seconds))
