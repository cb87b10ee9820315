"""OpenAI Chat Completions."""

import time
from collections.abc import Iterator

from segue.scripted import Json, rules
from segue.scripted.script import Call, Failure, Reply
from segue.scripted.seen import Item, Kind
from segue.scripted.wire import INPUT_TOKENS, OUTPUT_TOKENS, as_text, new_id

refusals = rules.chat
TEXT_KINDS: dict[str, Kind] = {"user": "user_text", "assistant": "assistant_text", "tool": "result"}


def is_main(body: Json) -> bool:
    is_forced_call = isinstance(body.get("tool_choice"), dict)  # Grok Build asks for a title in this way
    return bool(body.get("tools")) and not is_forced_call


def seen(body: Json) -> Iterator[Item]:
    for message in body["messages"]:
        if message["role"] not in TEXT_KINDS:
            continue
        if message.get("reasoning_content"):
            yield Item("reasoning", message["reasoning_content"])
        content = message.get("content") or []
        parts: list[Json] = [{"text": content}] if isinstance(content, str) else content
        for part in parts:
            if "image_url" in part:
                yield Item("image", part["image_url"]["url"].rpartition(",")[2])
            elif "text" in part:
                yield Item(TEXT_KINDS[message["role"]], part["text"])
        for call in message.get("tool_calls") or []:
            given = call.get("function") or call["custom"]
            yield Item("call", f"{given['name']} {given.get('arguments', given.get('input'))}")


def whole(reply: Reply, body: Json) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [_call(index, call) for index, call in enumerate(reply.calls)]
    return {
        "id": new_id("chatcmpl"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}],
        "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def _call(index: int, call: Call) -> Json:
    function = {"name": call.name, "arguments": as_text(call.input)}
    return {"index": index, "id": new_id("call"), "type": "function", "function": function}


def events(reply: Reply, body: Json) -> Iterator[Json | str]:
    completion: Json = whole(reply, body) | {"object": "chat.completion.chunk"}
    (choice,) = completion["choices"]
    # One field a chunk, in the order that a model writes them: clients keep the order of arrival.
    for name in ("role", "reasoning_content", "content", "tool_calls"):
        if value := choice["message"].get(name):
            yield completion | {"choices": [{"index": 0, "delta": {name: value}, "finish_reason": None}], "usage": None}
    yield completion | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield "[DONE]"


def error(failure: Failure) -> Json:
    return {"error": {"type": failure.code, "code": failure.code, "message": failure.message}}


def limit(resets_at: int) -> tuple[Json, dict[str, str]]:
    failure = Failure(429, "You exceeded your current quota, please check your plan.", "insufficient_quota")
    return error(failure), {"x-should-retry": "false", "retry-after": str(max(0, resets_at - int(time.time())))}
