"""Turn the editor's bubbles into messages.

A bubble holds one thing: a prompt or a reply's `text`, reasoning in `thinking`, or a call together with its result
in `toolFormerData`. So one reply is a run of bubbles.
"""

from collections.abc import Iterable, Iterator

from segue.conversation.calls import tool_call
from segue.conversation.marks import NO_IMAGE
from segue.conversation.model import Context, Message, Part, Reasoning, Text, ToolResult
from segue.core.coerce import as_dict, as_int, as_list, as_text, dicts
from segue.core.jsonl import loads
from segue.core.times import parse_time
from segue.tools.cursor_cli.records import NO_MODEL, Record, as_output
from segue.tools.prompts import attached
from segue.tools.reader import Reading

# A bubble's `type`.
USER = 1
ASSISTANT = 2

FAILED_STATUSES = ("error", "failed", "cancelled")
OUTPUT_FIELDS = ("output", "contents", "modelVisibleErrorMessage")


def messages_of(bubbles: Iterable[Record], chosen_model: str, reading: Reading) -> Iterator[Message]:
    """Yield a chat's messages. A prompt names the model that answers it; until then, `chosen_model` is assumed."""
    model = chosen_model
    for group in _group_by_message(bubbles, reading):
        for bubble in group:
            model = as_text(as_dict(bubble.get("modelInfo")).get("modelName")) or model
        first = group[0]
        at = parse_time(first.get("createdAt")) or parse_time(first.get("timestamp"))

        reply: list[Part] = []
        sent: list[Part] = []
        if first["type"] == USER:
            sent = _prompt_parts(first)
            if not reading.legacy:
                sent += _attached_files(as_dict(first.get("context")))
        else:
            _count_tokens(group, reading)
            for bubble in group:
                reply += _reply_parts(bubble)
                if result := _result(bubble):
                    sent.append(result)
        if reply:
            yield Message(role="assistant", parts=reply, at=at, model=None if model in NO_MODEL else model)
        if sent:
            yield Message(role="user", parts=sent, at=at)


def _group_by_message(bubbles: Iterable[Record], reading: Reading) -> Iterator[list[Record]]:
    """Yield groups of bubbles. A group is one prompt, or all that the model said before it saw a result."""
    group: list[Record] = []
    for bubble in bubbles:
        if bubble.get("type") not in (USER, ASSISTANT):
            reading.pass_over(f"bubble of type {bubble.get('type')}")
            continue
        if group and not _is_same_reply(group[-1], bubble):
            yield group
            group = []
        group.append(bubble)
    if group:
        yield group


def _is_same_reply(previous: Record, bubble: Record) -> bool:
    if USER in (previous["type"], bubble["type"]):
        return False
    previous_call = _call_data(previous)
    if not previous_call:
        return True
    # After a call, only a parallel call continues the reply. Parallel calls share this id.
    request_id = previous_call.get("modelCallId")
    return bool(request_id) and request_id == _call_data(bubble).get("modelCallId")


def _count_tokens(reply: list[Record], reading: Reading) -> None:
    """Count a reply once, from its last bubble that has any tokens."""
    for bubble in reversed(reply):
        counts = as_dict(bubble.get("tokenCount"))
        input_tokens = as_int(counts.get("inputTokens"))
        output_tokens = as_int(counts.get("outputTokens"))
        if input_tokens or output_tokens:
            reading.spend(input_tokens, output_tokens)
            return


def _text(bubble: Record) -> str:
    text = as_text(bubble.get("text")) or as_text(bubble.get("rawText"))
    return text if text.strip() else ""


def _prompt_parts(bubble: Record) -> list[Part]:
    """Read a prompt. It is not known how images are stored, so a note stands in for each."""
    parts: list[Part] = []
    if text := _text(bubble):
        parts.append(Context(text) if bubble.get("isSimulatedMsg") else Text(text))
    context = as_dict(bubble.get("context"))
    images = as_list(bubble.get("images")) or as_list(context.get("selectedImages"))
    parts += [Text(NO_IMAGE) for _ in images]
    return parts


def _attached_files(context: Record) -> list[Part]:
    """Name the files and folders that the person added to a prompt."""
    uris = [as_dict(selection.get("uri")) for selection in dicts(context.get("fileSelections"))]
    paths = [as_text(uri.get("fsPath") or uri.get("path")) for uri in uris]
    paths += [as_text(folder.get("relativePath")) for folder in dicts(context.get("folderSelections"))]
    return [attached(path) for path in paths if path]


def _reply_parts(bubble: Record) -> Iterator[Part]:
    thought = as_text(as_dict(bubble.get("thinking")).get("text"))
    if thought.strip():
        yield Reasoning(thought)
    if text := _text(bubble):
        yield Text(text)
    if call := _call_data(bubble):
        yield tool_call(_call_id(bubble), call["name"], _arguments(call))


def _arguments(call: Record) -> object:
    """Return the arguments that the model sent. If those are missing or cut off, use the editor's own form of them."""
    sent = call.get("rawArgs")
    is_json = isinstance(sent, str) and sent.startswith("{")
    decoded = loads(str(sent)) if is_json else sent
    if decoded:
        return sent
    return call.get("params") or sent


def _call_data(bubble: Record) -> Record:
    """Return a bubble's call, or an empty record. A bubble of plain text may have the field too, but with no name."""
    call = as_dict(bubble.get("toolFormerData"))
    return call if as_text(call.get("name")) else {}


def _call_id(bubble: Record) -> str:
    return as_text(_call_data(bubble).get("toolCallId")) or as_text(bubble.get("bubbleId"))


def _result(bubble: Record) -> ToolResult | None:
    """Return the result of a bubble's call, if it has finished. It is stored as plain text or as a JSON object."""
    call = _call_data(bubble)
    status = call.get("status")
    stored = as_output(call.get("result") or call.get("error"))
    if not stored and status not in ("completed", *FAILED_STATUSES):
        return None

    fields = as_dict(loads(stored)) if stored.startswith("{") else {}
    outputs = [fields[key] for key in OUTPUT_FIELDS if isinstance(fields.get(key), str)]
    is_error = status in FAILED_STATUSES or fields.get("rejected") is True or as_int(fields.get("exitCode")) != 0
    return ToolResult(call_id=_call_id(bubble), output=outputs[0] if outputs else stored, is_error=is_error)
