"""Turn one of a conversation's `requests` into messages.

A request is a whole turn. `message` is the prompt, and `variableData` has its attachments. The reply is there twice:

    result.metadata.toolCallRounds    what the model said and called, with the results in `toolCallResults`
    response                          what was drawn, which has few of a call's arguments and results

The rounds are stored only when a turn ends. So `response` is read for a turn that has no rounds.
"""

import base64
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from segue.conversation.model import Image, Message, Part, Reasoning, Summary, Text, ToolCall, ToolResult
from segue.core.coerce import as_dict, as_list, as_text, dicts
from segue.core.times import parse_time
from segue.tools.prompts import attached
from segue.tools.vscode.calls import call_of, calls_and_results

IMPLICIT_IDS = ("vscode.implicit", "vscode.prompt", "vscode.instructions")  # the editor attached these by itself


def metadata_of(request: dict[str, Any]) -> dict[str, Any]:
    """Return what Copilot stored with a turn's result."""
    return as_dict(as_dict(request.get("result")).get("metadata"))


def model_of(request: dict[str, Any]) -> str:
    """Return the model that answered a turn."""
    chosen = as_text(request.get("modelId")).rpartition("/")[2]  # as in "copilot/gpt-4.1"
    return as_text(metadata_of(request).get("resolvedModel")) or chosen


def prompt_of(request: dict[str, Any]) -> str:
    """Return what the person typed."""
    message = request.get("message")
    return as_text(as_dict(message).get("text") or message)


def messages_of(request: dict[str, Any], summaries: dict[str, str]) -> Iterator[Message]:
    """Yield a turn's messages. `summaries` has each compaction's text, by the id of the last round that it covers."""
    at = parse_time(request.get("timestamp"))
    model = model_of(request) or None
    prompt: list[Part] = [Text(prompt_of(request))] if prompt_of(request).strip() else []
    prompt += _attachments(request)
    if prompt:
        yield Message("user", prompt, at)

    metadata = metadata_of(request)
    rounds = dicts(metadata.get("toolCallRounds"))
    if not rounds:
        for message in _drawn_messages(dicts(request.get("response"))):
            yield replace(message, at=at, model=model if message.role == "assistant" else None)
    for stored_round in rounds:
        at = parse_time(stored_round.get("timestamp")) or at
        calls, results = calls_and_results(stored_round, as_dict(metadata.get("toolCallResults")))
        if reply := [*_words(stored_round), *calls]:
            yield Message("assistant", reply, at, model)
        if results:
            yield Message("user", [*results], at)
        if summary := summaries.get(as_text(stored_round.get("id"))):
            yield Message("user", [Summary(summary)], at)


def _attachments(request: dict[str, Any]) -> Iterator[Part]:
    for variable in dicts(as_dict(request.get("variableData")).get("variables")):
        value = as_dict(variable.get("value"))
        if as_text(variable.get("id")).startswith(IMPLICIT_IDS):
            continue
        if variable.get("kind") == "image" and (data := _image_data(value)):
            yield Image(as_text(variable.get("mimeType")) or "image/png", data)
        elif path := _path_in(value):
            yield attached(path)


def _image_data(value: dict[str, Any]) -> str:
    """Return an image in base64. It is stored as that, or as an object with a number for each byte."""
    if "$base64" in value:
        return as_text(value["$base64"])
    try:
        return base64.b64encode(bytes(value.values())).decode()
    except (TypeError, ValueError):
        return ""


def _path_in(value: object) -> str:
    """Return the path of a stored URI, or of a place in a file."""
    uri = as_dict(as_dict(value).get("uri") or value)
    return as_text(uri.get("fsPath") or uri.get("path"))


def _words(stored_round: dict[str, Any]) -> list[Part]:
    parts: list[Part] = []
    if reasoning := _joined(as_dict(stored_round.get("thinking")).get("text")):
        parts.append(Reasoning(reasoning))
    if as_text(stored_round.get("response")).strip():
        parts.append(Text(stored_round["response"]))
    return parts


def _joined(value: object) -> str:
    """Return text that is stored either whole or as a list of pieces."""
    return as_text(value) or "".join(map(as_text, as_list(value)))


def _drawn_messages(items: list[dict[str, Any]]) -> Iterator[Message]:
    """Yield a reply from what was drawn. Its text is in pieces, and items that only decorate the screen are skipped."""
    pieces: list[str] = []
    for item in items:
        if item.get("kind") != "toolInvocationSerialized":
            pieces.append(_drawn_text(item))
            continue
        call, output = _drawn_call(item)
        yield Message("assistant", [*_text_parts(pieces), call])
        pieces = []
        if output:
            yield Message("user", [ToolResult(call.id, output)])
    if parts := _text_parts(pieces):
        yield Message("assistant", parts)


def _text_parts(pieces: list[str]) -> list[Part]:
    text = "".join(pieces)
    return [Text(text)] if text.strip() else []


def _drawn_text(item: dict[str, Any]) -> str:
    kind = item.get("kind")
    if kind is None:
        return as_text(item.get("value"))
    if kind in ("markdownContent", "markdownVuln"):
        return as_text(as_dict(item.get("content")).get("value"))
    if kind == "inlineReference":  # a link to a file or a symbol, in the middle of a sentence
        reference = as_dict(item.get("inlineReference"))
        return as_text(item.get("name") or reference.get("name")) or _path_in(reference)
    return ""


def _drawn_call(item: dict[str, Any]) -> tuple[ToolCall, str]:
    """Return a call and its output. Only a command is stored in full. Of any other call, its description is kept."""
    details = as_dict(item.get("toolSpecificData"))
    lines = as_dict(details.get("commandLine"))
    command = as_text(lines.get("userEdited") or lines.get("original") or details.get("command"))
    if command:
        output = as_text(as_dict(details.get("terminalCommandOutput")).get("text"))
        return call_of(item.get("toolCallId"), "run_in_terminal", {"command": command}), output
    label = item.get("invocationMessage")
    description = as_text(as_dict(label).get("value") or label)
    return call_of(item.get("toolCallId"), item.get("toolId"), {"description": description}), ""
