"""What the Anthropic Messages API refuses."""

import json
from collections.abc import Iterator
from itertools import groupby, pairwise

from segue.scripted import Json
from segue.scripted.rules.common import SIGNATURE, is_plain, repeated, rule
from segue.scripted.rules.images import image_faults

MB = 1024 * 1024


@rule
def anthropic(body: Json) -> Iterator[str]:
    messages = [message for message in body["messages"] if message["role"] != "system"]
    if not messages or messages[0]["role"] != "user":
        yield "the first message is not the user's"
    if any(message["content"] == [] for message in messages):
        yield "a message has no content"
    if len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) > 32 * MB:
        yield "the request is over 32 MB"

    # The service joins neighbouring messages of one role before it checks them.
    turns = [
        [block for message in run for block in blocks(message["content"])]
        for _, run in groupby(messages, lambda message: message["role"])
    ]
    for before, after in pairwise([[], *turns, []]):
        yield from _pairing(before, after)
    for turn in turns:
        yield from _order(turn)

    outer = [block for turn in turns for block in turn]
    inner = [block for result in _of("tool_result", outer) for block in blocks(result.get("content") or [])]
    for call_id in repeated(call["id"] for call in _of("tool_use", outer)):
        yield f"tool_use id {call_id!r} is not unique"
    for block in outer + inner:
        yield from _block(block)
    yield from _images(_of("image", outer + inner))


def blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _of(kind: str, turn: list[Json]) -> list[Json]:
    return [block for block in turn if block["type"] == kind]


def _pairing(before: list[Json], after: list[Json]) -> Iterator[str]:
    calls = [call["id"] for call in _of("tool_use", before)]
    answers = [result["tool_use_id"] for result in _of("tool_result", after)]
    yield from (f"tool_use {id!r} has no tool_result in the next message" for id in calls if id not in answers)
    yield from (f"tool_result {id!r} names no tool_use in the message before" for id in answers if id not in calls)
    yield from (f"tool_use {id!r} has several results" for id in repeated(answers))


def _order(turn: list[Json]) -> Iterator[str]:
    for first, second in pairwise(block["type"] for block in turn):
        if second == "tool_result" and first != "tool_result":
            yield "a tool_result comes after other content"
        if first == "tool_use" and second == "text":
            yield "text comes after a tool_use"
    calls = {call["id"] for call in _of("server_tool_use", turn)}
    if calls != {block["tool_use_id"] for block in turn if block["type"].endswith("_tool_result")}:
        yield "a server tool call and its result are apart"


def _block(block: Json) -> Iterator[str]:
    match block["type"]:
        case "text" if not block["text"].strip():
            yield "a text block is empty or only whitespace"
        case "thinking" | "redacted_thinking" if SIGNATURE not in (block.get("signature"), block.get("data")):
            yield "a thinking block lacks its original signature"
        case "tool_use":
            if not is_plain(block["id"]):
                yield f"tool_use id {block['id']!r} has characters outside [a-zA-Z0-9_-]"
            if not 1 <= len(block["name"]) <= 200:
                yield "a tool name is not 1 to 200 characters"
            if not isinstance(block["input"], dict):
                yield "a tool_use input is not an object"
        case "tool_result" if block.get("is_error"):
            if {part["type"] for part in blocks(block.get("content") or [])} != {"text"}:
                yield "a tool_result with is_error must have content, and only text"


def _images(images: list[Json]) -> Iterator[str]:
    if len(images) > 100:
        yield "the request has over 100 images"
    for source in (image["source"] for image in images if image["source"]["type"] == "base64"):
        if len(source["data"]) > 5 * MB:
            yield "an image is over 5 MB of base64"
        yield from image_faults(source["media_type"], source["data"], 2000 if len(images) > 20 else 8000)
