"""What the Gemini API refuses."""

import re
from collections.abc import Iterator
from itertools import pairwise

from segue.scripted import Json
from segue.scripted.rules.common import SIGNATURE, rule
from segue.scripted.rules.images import image_faults

SIGNATURES = (SIGNATURE, "skip_thought_signature_validator")
NOTHING: Json = {"role": None, "parts": []}


@rule
def gemini(body: Json) -> Iterator[str]:
    turns = [{"role": "user"} | turn for turn in body["contents"]]
    if not turns:
        yield "there are no turns"
    for before, after in pairwise([NOTHING, *turns, NOTHING]):
        calls, answers = _count("functionCall", before), _count("functionResponse", after)
        if calls != answers:
            yield f"a turn of {calls} calls is followed by {answers} responses"
        if _count("functionCall", after) and before["role"] != "user":
            yield "a call turn follows neither a user turn nor a response turn"
    for turn in turns:
        if not turn["parts"]:
            yield "a turn has no parts"
        for part in turn["parts"]:
            yield from _part(part)
    yield from _signatures(turns)
    for tool in body.get("tools") or []:
        for declaration in tool.get("functionDeclarations") or []:
            yield from _name(declaration["name"])


def _count(kind: str, turn: Json) -> int:
    return sum(kind in part for part in turn["parts"])


def _name(name: str) -> Iterator[str]:
    if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}", name):
        yield f"{name!r} is not a valid function name"


def _part(part: Json) -> Iterator[str]:
    if part == {"text": ""}:
        yield "a text part is empty"
    if "functionCall" in part:
        yield from _name(part["functionCall"]["name"])
        if not isinstance(part["functionCall"].get("args", {}), dict):
            yield "a call's args is not an object"
    if "functionResponse" in part:
        if not isinstance(part["functionResponse"]["response"], dict):
            yield "a response is not an object"
        for inner in part["functionResponse"].get("parts") or []:
            yield from _part(inner)
    if "inlineData" in part and part["inlineData"]["mimeType"].startswith("image/"):
        yield from image_faults(part["inlineData"]["mimeType"], part["inlineData"]["data"])


def _signatures(turns: list[Json]) -> Iterator[str]:
    """Only the steps since the user last wrote are checked, and only the first call of each."""
    for turn in reversed(turns):
        if turn["role"] == "user" and _count("text", turn) and not _count("functionResponse", turn):
            return
        first = next((part for part in turn["parts"] if "functionCall" in part), None)
        if first and first.get("thoughtSignature") not in SIGNATURES:
            yield "a call in the current turn has no valid thoughtSignature"
