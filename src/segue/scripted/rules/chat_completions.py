"""What the OpenAI Chat Completions API refuses."""

from collections.abc import Iterator

from segue.scripted import Json
from segue.scripted.rules.common import is_plain, repeated, rule
from segue.scripted.rules.images import image_url_faults


@rule
def chat(body: Json) -> Iterator[str]:
    messages = body["messages"]
    if not messages:
        yield "there are no messages"
    yield from _pairing(messages)
    for message in messages:
        yield from _content(message)
        yield from _calls(message.get("tool_calls"))


def _pairing(messages: list[Json]) -> Iterator[str]:
    waiting: list[str] = []
    for message in [*messages, {"role": "end"}]:
        if message["role"] != "tool":
            yield from (f"call {call_id!r} is not followed by a tool message" for call_id in waiting)
            waiting = [call["id"] for call in message.get("tool_calls") or []]
            yield from (f"call id {call_id!r} is not unique" for call_id in repeated(waiting))
        elif message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        else:
            yield f"tool message {message['tool_call_id']!r} answers no call"


def _content(message: Json) -> Iterator[str]:
    role, content = message["role"], message.get("content")
    if content is None and not message.get("tool_calls"):
        yield f"a message in the {role} role has neither content nor calls"
    if content == []:
        yield "a content array is empty"
    for part in [] if isinstance(content, str | None) else content:
        if role != "user" and part["type"] not in ("text", "refusal"):
            yield f"a message in the {role} role carries text only"
        if part["type"] == "image_url":
            yield from image_url_faults(part["image_url"]["url"])


def _calls(calls: list[Json] | None) -> Iterator[str]:
    if calls == []:
        yield "a tool_calls array is empty"
    for call in calls or []:
        if not 1 <= len(call["id"]) <= 40:
            yield "a call id is not 1 to 40 characters"
        name, given = (
            (call["custom"]["name"], call["custom"]["input"])
            if call.get("type") == "custom"
            else (call["function"]["name"], call["function"]["arguments"])
        )
        if not is_plain(name):
            yield f"name {name!r} has characters outside [a-zA-Z0-9_-]"
        if not isinstance(given, str):
            yield "a call's arguments is not a string"
