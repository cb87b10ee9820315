"""From bubbles to messages. A bubble holds one thing: a prompt, text, reasoning, or a call with its result."""

from collections.abc import Iterable, Iterator

from segue.conversation.calls import tool_call
from segue.conversation.marks import NO_IMAGE
from segue.conversation.model import Context, Message, Part, Reasoning, Text, ToolResult
from segue.core.coerce import as_dict, as_int, as_list, as_text
from segue.core.jsonl import loads
from segue.core.times import parse_time
from segue.tools.cursor_cli.records import Record, as_output
from segue.tools.reader import Reading

USER, ASSISTANT = 1, 2
FAILED = ("error", "failed", "cancelled")
NO_MODEL = ("", "default")  # the picker's "Auto"


def messages_of(bubbles: Iterable[Record], chosen_model: str, reading: Reading) -> Iterator[Message]:
    """A prompt names the model that answers it. `chosen_model` is for replies before any does."""
    model = chosen_model
    for group in _groups(bubbles, reading):
        for bubble in group:
            model = as_text(as_dict(bubble.get("modelInfo")).get("modelName")) or model
        at = parse_time(group[0].get("createdAt")) or parse_time(group[0].get("timestamp"))
        if group[0]["type"] == USER:
            messages = [Message("user", _prompt(group[0]), at)]
        else:
            _count_usage(group, reading)
            said = [part for bubble in group for part in _said(bubble)]
            results: list[Part] = [result for bubble in group if (result := _result(bubble))]
            messages = [
                Message("assistant", said, at, None if model in NO_MODEL else model),
                Message("user", results, at),
            ]
        yield from (message for message in messages if message.parts)


def _groups(bubbles: Iterable[Record], reading: Reading) -> Iterator[list[Record]]:
    """A prompt, or all that the model said before it saw a result."""
    group: list[Record] = []
    for bubble in bubbles:
        if bubble.get("type") not in (USER, ASSISTANT):
            reading.pass_over(f"bubble of type {bubble.get('type')}")
            continue
        if group and not _goes_on(group[-1], bubble):
            yield group
            group = []
        group.append(bubble)
    if group:
        yield group


def _goes_on(last: Record, bubble: Record) -> bool:
    if USER in (last["type"], bubble["type"]):
        return False
    request = _tool(last).get("modelCallId")  # parallel calls share it
    return not _tool(last) or (bool(request) and request == _tool(bubble).get("modelCallId"))


def _count_usage(reply: list[Record], reading: Reading) -> None:
    for bubble in reversed(reply):
        counts = [as_int(as_dict(bubble.get("tokenCount")).get(key)) for key in ("inputTokens", "outputTokens")]
        if any(counts):
            reading.spend(*counts)
            return


def _text(bubble: Record) -> str:
    text = as_text(bubble.get("text")) or as_text(bubble.get("rawText"))
    return text if text.strip() else ""


def _prompt(bubble: Record) -> list[Part]:
    text = _text(bubble)
    said: list[Part] = [Context(text) if bubble.get("isSimulatedMsg") else Text(text)] if text else []
    images = as_list(bubble.get("images")) or as_list(as_dict(bubble.get("context")).get("selectedImages"))
    return said + [Text(NO_IMAGE)] * len(images)


def _said(bubble: Record) -> Iterator[Part]:
    if (thought := as_text(as_dict(bubble.get("thinking")).get("text"))).strip():
        yield Reasoning(thought)
    if text := _text(bubble):
        yield Text(text)
    if tool := _tool(bubble):
        # What the model sent, unless that is missing or was cut off. `params` is the application's own form.
        sent = tool.get("rawArgs")
        is_whole = loads(sent) if isinstance(sent, str) and sent.startswith("{") else sent
        yield tool_call(_call_id(bubble), tool["name"], sent if is_whole else tool.get("params") or sent)


def _tool(bubble: Record) -> Record:
    """A bubble of plain text may have this object too, with no name in it."""
    tool = as_dict(bubble.get("toolFormerData"))
    return tool if as_text(tool.get("name")) else {}


def _call_id(bubble: Record) -> str:
    return as_text(_tool(bubble).get("toolCallId")) or as_text(bubble.get("bubbleId"))


def _result(bubble: Record) -> ToolResult | None:
    tool = _tool(bubble)
    status, stored = tool.get("status"), as_output(tool.get("result") or tool.get("error"))
    if not stored and status not in ("completed", *FAILED):
        return None
    fields = as_dict(loads(stored)) if stored.startswith("{") else {}
    texts = (fields.get(key) for key in ("output", "contents", "modelVisibleErrorMessage"))
    is_error = status in FAILED or fields.get("rejected") is True or as_int(fields.get("exitCode")) != 0
    return ToolResult(_call_id(bubble), next((text for text in texts if isinstance(text, str)), stored), is_error)
