"""Gemini's generateContent."""

import time
from collections.abc import Iterator

from segue.scripted import Json, rules
from segue.scripted.script import Failure, Reply
from segue.scripted.seen import Item, Kind
from segue.scripted.wire import INPUT_TOKENS, OUTPUT_TOKENS, as_text

refusals = rules.gemini


def is_main(body: Json) -> bool:
    return any(tool.get("functionDeclarations") for tool in body.get("tools") or [])


def seen(body: Json) -> Iterator[Item]:
    for turn in body["contents"]:
        yield from _items(turn["parts"], "assistant_text" if turn.get("role") == "model" else "user_text")


def _items(parts: list[Json], text_kind: Kind) -> Iterator[Item]:
    for part in parts:
        if "text" in part:
            yield Item("reasoning" if part.get("thought") else text_kind, part["text"])
        elif "inlineData" in part:
            yield Item("image", part["inlineData"]["data"])
        elif call := part.get("functionCall"):
            yield Item("call", f"{call['name']} {as_text(call.get('args', {}))}")
        elif result := part.get("functionResponse"):
            yield Item("result", "\n".join(map(as_text, result["response"].values())))
            yield from _items(result.get("parts") or [], "result")


def whole(reply: Reply, body: Json) -> Json:
    parts = []
    if reply.reasoning:
        parts.append({"text": reply.reasoning, "thought": True})
    if reply.text:
        parts.append({"text": reply.text})
    for call in reply.calls:
        parts.append({"functionCall": {"name": call.name, "args": call.input}, "thoughtSignature": rules.SIGNATURE})
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def events(reply: Reply, body: Json) -> Iterator[Json | str]:
    yield whole(reply, body)


def error(failure: Failure) -> Json:
    return {"error": {"code": failure.status, "status": failure.code.upper(), "message": failure.message}}


def limit(resets_at: int) -> tuple[Json, dict[str, str]]:
    body = error(Failure(429, "You exceeded your current quota.", "RESOURCE_EXHAUSTED"))
    rpc = "type.googleapis.com/google.rpc"
    body["error"]["details"] = [
        {"@type": f"{rpc}.QuotaFailure", "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]},
        {"@type": f"{rpc}.RetryInfo", "retryDelay": f"{max(0, resets_at - int(time.time()))}s"},
    ]
    return body, {}
