"""What the OpenAI Responses API refuses, with `store` off as agents use it."""

from collections.abc import Iterator

from segue.scripted import Json
from segue.scripted.rules.common import SIGNATURE, is_plain, repeated, rule
from segue.scripted.rules.images import image_url_faults

CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
OUTPUTS = {"function_call_output", "custom_tool_call_output"}
ID_PREFIXES = {"message": "msg", "function_call": "fc", "custom_tool_call": "ctc", "reasoning": "rs"}


@rule
def responses(body: Json) -> Iterator[str]:
    history = items(body)
    if not 1 <= len(history) <= 16_384:
        yield "input does not hold 1 to 16,384 items"
    yield from _pairing(history)
    for item in history:
        kind = item["type"]
        if item.get("id") is not None and not item["id"].startswith(ID_PREFIXES.get(kind, "")):
            yield f"item id {item['id']!r} does not begin with {ID_PREFIXES[kind]!r}"
        if kind == "message":
            yield from _parts(item["content"], "output_text" if item["role"] == "assistant" else "input_text")
        elif kind in CALLS:
            yield from _call(item)
        elif kind in OUTPUTS:
            yield from _output(item["output"])
        elif kind in ("reasoning", "compaction"):
            yield from _encrypted(item)
    yield from _lost_reasoning(history)


def items(body: Json) -> list[Json]:
    """The input, with the API's shorthands spelled out."""
    given = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    return [{"type": "message"} | item for item in given]


def _pairing(history: list[Json]) -> Iterator[str]:
    waiting = {}
    for item in history:
        if item["type"] in CALLS:
            waiting[item["call_id"]] = f"{item['type']}_output"
        elif item["type"] in OUTPUTS and waiting.pop(item["call_id"], None) != item["type"]:
            yield f"output {item['call_id']!r} has no call"
    yield from (f"call {call_id!r} has no output" for call_id in waiting)
    for call_id in repeated(item["call_id"] for item in history if item["type"] in CALLS):
        yield f"call_id {call_id!r} is not unique"


def _call(call: Json) -> Iterator[str]:
    if not 1 <= len(call["call_id"]) <= 64:
        yield "a call_id is not 1 to 64 characters"
    if not is_plain(call["name"]) or len(call["name"]) > 128:
        yield f"name {call['name']!r} is not up to 128 of [a-zA-Z0-9_-]"
    if not isinstance(call[CALLS[call["type"]]], str):
        yield f"a call's {CALLS[call['type']]} is not a string"


def _output(output: str | list[Json]) -> Iterator[str]:
    if isinstance(output, str) and len(output) > 10_485_760:
        yield "an output is over 10,485,760 characters"
    yield from _parts(output, "input_text")


def _parts(content: str | list[Json], text_type: str) -> Iterator[str]:
    for part in [] if isinstance(content, str) else content:
        is_image = part["type"] == "input_image"
        if (part["type"].endswith("text") and part["type"] != text_type) or (is_image and text_type == "output_text"):
            yield f"a part is {part['type']} where {text_type} belongs"
        if is_image and "image_url" in part:
            if len(part["image_url"]) > 20_971_520:
                yield "an image URL is over 20,971,520 characters"
            yield from image_url_faults(part["image_url"])


def _encrypted(item: Json) -> Iterator[str]:
    if item.get("encrypted_content") != SIGNATURE:
        yield f"a {item['type']} item has no encrypted content that verifies"
    if item.get("content"):
        yield f"a {item['type']} item has a filled content array"


def _lost_reasoning(history: list[Json]) -> Iterator[str]:
    """The service knows by a message's id that it came with reasoning. The scripted model says so in the id."""
    known = {item.get("id") for item in history}
    for item in history:
        _, _, reasoning_id = (item.get("id") or "").partition("_after_")
        if reasoning_id and reasoning_id not in known:
            yield f"message {item['id']!r} comes without its reasoning item"
