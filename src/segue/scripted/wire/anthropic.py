"""Anthropic Messages."""

from collections.abc import Iterator

from segue.scripted import Json, rules
from segue.scripted.rules.anthropic_messages import blocks
from segue.scripted.script import Failure, Reply
from segue.scripted.seen import Item, Kind
from segue.scripted.wire import INPUT_TOKENS, OUTPUT_TOKENS, as_text, new_id

refusals = rules.anthropic


def is_main(body: Json) -> bool:
    return bool(body.get("tools"))


def seen(body: Json) -> Iterator[Item]:
    for message in body["messages"]:
        if message["role"] != "system":
            yield from _items(message["content"], "user_text" if message["role"] == "user" else "assistant_text")


def _items(content: str | list[Json], text_kind: Kind) -> Iterator[Item]:
    for block in blocks(content):
        match block["type"]:
            case "text":
                yield Item(text_kind, block["text"])
            case "thinking":
                yield Item("reasoning", block["thinking"])
            case "image":
                yield Item("image", block["source"].get("data", ""))
            case "tool_use":
                yield Item("call", f"{block['name']} {as_text(block['input'])}")
            case "tool_result":
                yield from _items(block.get("content") or "", "result")


def whole(reply: Reply, body: Json) -> Json:
    content: list[Json] = []
    if reply.reasoning:
        content.append({"type": "thinking", "thinking": reply.reasoning, "signature": rules.SIGNATURE})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    for call in reply.calls:
        content.append({"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": call.input})
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": content,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def events(reply: Reply, body: Json) -> Iterator[Json | str]:
    message = whole(reply, body)
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        blank, deltas = _in_deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _in_deltas(block: Json) -> tuple[Json, list[Json]]:
    """The fields that start empty, and the deltas that fill them."""
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": as_text(block["input"])}]
    fields = [name for name in block if name != "type"]
    return dict.fromkeys(fields, ""), [{"type": f"{name}_delta", name: block[name]} for name in fields]


def error(failure: Failure) -> Json:
    return {"type": "error", "error": {"type": failure.code, "message": failure.message}}


def limit(resets_at: int) -> tuple[Json, dict[str, str]]:
    return error(Failure(429, "This request would exceed your account's rate limit.", "rate_limit_error")), {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(resets_at),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "x-should-retry": "false",
    }
