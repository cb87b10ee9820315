"""Turn the blocks of a Goose message into parts.

A block's `type` is `text`, `image`, `thinking`, `toolRequest` or `toolResponse`, or a notice for the screen. A call and
a result are each wrapped as `{"status": "success", "value": ...}` or `{"status": "error", "error": ...}`.
"""

from typing import Any

from msgspec.structs import replace

from segue.conversation.calls import KINDS, tool_call
from segue.conversation.model import CallKind, Image, Part, Reasoning, ToolCall, ToolResult
from segue.core.coerce import as_dict, as_list, as_text, dicts
from segue.tools.reader import Reading, user_parts

SCREEN_ONLY = (
    "actionRequired",
    "conversationCompacted",
    "error",
    "redactedThinking",
    "systemNotification",
    "toolConfirmationRequest",
)
INJECTED_TAGS = frozenset({"info-msg", "turn-context"})
OWN_EXTENSIONS = ("developer__", "todo__")  # another extension's `read` need not read a file
EDITOR_KINDS: dict[str, CallKind] = {"view": "read", "write": "write", "str_replace": "edit", "insert": "edit"}


def parts_of(blocks: list[dict[str, Any]], is_reply: bool, reading: Reading) -> list[Part]:
    """Return the parts of one message."""
    parts: list[Part] = []
    for block in blocks:
        kind = block.get("type")
        text = as_text(block.get("text") or block.get("thinking"))
        if kind == "text":
            parts += user_parts(text, frozenset() if is_reply else INJECTED_TAGS)
        elif kind in ("thinking", "reasoning"):
            parts += [Reasoning(text)] if text else []
        elif kind == "image":
            parts.append(_image(block))
        elif kind in ("toolRequest", "frontendToolRequest"):
            parts.append(_call(block))
        elif kind == "toolResponse":
            parts.append(_result(block))
        elif kind not in SCREEN_ONLY:
            reading.pass_over(kind)
    return parts


def _call(block: dict[str, Any]) -> ToolCall:
    """Read a call. If Goose could not parse the model's call, it stored only the error."""
    wrapper = as_dict(block.get("toolCall"))
    request = as_dict(wrapper.get("value"))
    if not request:
        return tool_call(block.get("id"), "invalid_call", {"error": as_text(wrapper.get("error"))})
    call = tool_call(block.get("id"), request.get("name"), request.get("arguments"))
    short_name = call.name.partition("__")[2] if call.name.startswith(OWN_EXTENSIONS) else call.name
    if short_name == "text_editor":
        return replace(call, kind=EDITOR_KINDS.get(as_text(call.input.get("command")), "other"))
    if short_name == "edit" and {"before", "after"} <= call.input.keys():
        arguments = {"path": call.input.get("path"), "old_str": call.input["before"], "new_str": call.input["after"]}
        return replace(call, kind="edit", input=arguments)
    return replace(call, kind=KINDS.get(short_name, call.kind))


def _result(block: dict[str, Any]) -> ToolResult:
    call_id = as_text(block.get("id"))
    wrapper = as_dict(block.get("toolResult"))
    if wrapper.get("status") == "error":
        return ToolResult(call_id, as_text(wrapper.get("error")), is_error=True)

    value = wrapper.get("value")  # in older versions, the list of content itself
    items = [item for item in dicts(as_dict(value).get("content") or value) if _is_for_model(item)]
    texts = [as_text(item.get("text") or as_dict(item.get("resource")).get("text")) for item in items]
    return ToolResult(
        call_id=call_id,
        output="\n".join(text for text in texts if text),
        is_error=as_dict(value).get("isError") is True,
        images=tuple(_image(item) for item in items if item.get("type") == "image"),
    )


def _is_for_model(item: dict[str, Any]) -> bool:
    """Say whether the model was sent this content. Output is often stored twice: for the model and for the screen."""
    audience = as_list(as_dict(item.get("annotations")).get("audience"))
    return not audience or "assistant" in audience


def _image(block: dict[str, Any]) -> Image:
    return Image(media_type=as_text(block.get("mimeType")), data=as_text(block.get("data")))
