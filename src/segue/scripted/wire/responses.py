"""OpenAI Responses."""

import json
import time
from collections.abc import Iterator

from segue.scripted import Json, rules
from segue.scripted.rules.openai_responses import CALLS, OUTPUTS, items
from segue.scripted.script import Call, Failure, Reply
from segue.scripted.seen import Item, Kind
from segue.scripted.wire import INPUT_TOKENS, OUTPUT_TOKENS, as_text, new_id

refusals = rules.responses


def is_main(body: Json) -> bool:
    # Codex offers tools even when it only wants a title or a summary, but it says what a request is for.
    if purpose := json.loads(body.get("client_metadata", {}).get("x-codex-turn-metadata", "{}")):
        return bool(purpose["request_kind"] == "turn") and purpose.get("thread_source") != "thread_title"
    return bool(body.get("tools"))


def seen(body: Json) -> Iterator[Item]:
    for item in items(body):
        kind = item["type"]
        if kind == "message" and item["role"] in ("user", "assistant"):
            yield from _items(item["content"], "user_text" if item["role"] == "user" else "assistant_text")
        elif kind == "agent_message":
            yield from _items(item["content"], "user_text")
        elif kind == "reasoning":
            yield Item("reasoning", "\n".join(part["text"] for part in item.get("summary", [])))
        elif kind in CALLS:
            yield Item("call", f"{item['name']} {item[CALLS[kind]]}")
        elif kind in OUTPUTS:
            yield from _items(item["output"], "result")


def _items(content: str | list[Json], text_kind: Kind) -> Iterator[Item]:
    for part in [{"text": content}] if isinstance(content, str) else content:
        if "image_url" in part:
            yield Item("image", part["image_url"].rpartition(",")[2])
        else:
            yield Item(text_kind, part.get("text") or part.get("encrypted_content") or "")


def whole(reply: Reply, body: Json) -> Json:
    output, message_id = [], new_id("msg")
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        output.append({"type": "reasoning", "id": new_id("rs"), "summary": summary})
        output[0]["encrypted_content"] = rules.SIGNATURE
        message_id += f"_after_{output[0]['id']}"  # so that the rules can tell when the two are parted
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        output.append({"type": "message", "id": message_id, "role": "assistant", "content": content})
    output += map(_call, reply.calls)
    return {
        "id": new_id("resp"),
        "object": "response",
        "created_at": int(time.time()),
        "model": body.get("model"),
        "status": "completed",
        "output": [item | {"status": "completed"} for item in output],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def _call(call: Call) -> Json:
    item = {"call_id": new_id("call"), "name": call.name} | ({"namespace": call.namespace} if call.namespace else {})
    if isinstance(call.input, str):
        return item | {"type": "custom_tool_call", "id": new_id("ctc"), "input": call.input}
    return item | {"type": "function_call", "id": new_id("fc"), "arguments": as_text(call.input)}


def events(reply: Reply, body: Json) -> Iterator[Json | str]:
    response = whole(reply, body)
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        is_message = item["type"] == "message"
        at = {"output_index": index}
        yield at | {"type": "response.output_item.added", "item": item | {"content": []} if is_message else item}
        if is_message:
            at_text = at | {"item_id": item["id"], "content_index": 0}
            yield at_text | {"type": "response.content_part.added", "part": item["content"][0] | {"text": ""}}
            yield at_text | {"type": "response.output_text.delta", "delta": reply.text}
        yield at | {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def error(failure: Failure) -> Json:
    return {"error": {"type": failure.code, "code": failure.code, "message": failure.message}}


def limit(resets_at: int) -> tuple[Json, dict[str, str]]:
    reason = {"type": "usage_limit_reached", "message": "The usage limit has been reached"}
    return {"error": reason | {"plan_type": "plus", "resets_at": resets_at}}, {
        "x-codex-primary-used-percent": "100",
        "x-codex-primary-window-minutes": "300",
        "x-codex-primary-reset-at": str(resets_at),
    }
