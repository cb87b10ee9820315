"""Encode a copy as the editor's rows: a composer, its head for the list of chats, and its bubbles."""

import json
import uuid
from collections.abc import Iterator

from segue.conversation.model import Message, Text, ToolCall, ToolResult
from segue.core.times import iso
from segue.tools.cursor.bubbles import ASSISTANT, USER
from segue.tools.cursor.composer import ORDER_FIELD
from segue.tools.cursor.row_defaults import BUBBLE, COMPOSER, CONTEXT, TOOL_CAPABILITY
from segue.tools.cursor_cli.records import Record
from segue.tools.writer import Draft

TOOL_NUMBERS = {"run_terminal_command_v2": 15, "read_file_v2": 40, "write": 38, "search_replace": 38}
EDITOR_ARGUMENT_NAMES = {"target_file": "targetFile", "file_path": "relativeWorkspacePath"}
PREVIEW_LENGTH = 100


def common_fields(draft: Draft, workspace: Record, now: int) -> Record:
    """Return the fields that a composer and its head both have."""
    return {
        "composerId": draft.id,
        "name": draft.title,
        "workspaceIdentifier": workspace,
        "createdAt": now,
        "lastUpdatedAt": now,
        "unifiedMode": "agent",
        "forceMode": "edit",
        "isDraft": False,
    }


def head(common: Record) -> Record:
    """Return a chat's entry for the list of chats."""
    return {"type": "head", "subtitle": "", "isArchived": False} | common


def composer(common: Record, chat_bubbles: list[Record]) -> Record:
    """Return a chat's `composerData` row."""
    order = [_order_entry(bubble) for bubble in chat_bubbles]
    return COMPOSER | common | {ORDER_FIELD: order}


def bubbles(draft: Draft) -> Iterator[Record]:
    """Yield the bubbles of a draft that has no images."""
    results = draft.results()
    for at, message in draft.timed():
        for body in _bodies(message, results):
            yield BUBBLE | {"bubbleId": str(uuid.uuid4()), "createdAt": iso(at)} | body


def _bodies(message: Message, results: dict[str, ToolResult]) -> list[Record]:
    """Encode a message as bubbles without ids or times. A result has no bubble, since it is stored with its call."""
    texts = [part.text for part in message.parts if isinstance(part, Text)]
    if message.role == "user":
        return [_prompt("\n\n".join(texts))] if texts else []

    bodies: list[Record] = [{"text": text} for text in texts]
    calls = [part for part in message.parts if isinstance(part, ToolCall)]
    request_id = str(uuid.uuid4())
    for index, call in enumerate(calls):
        bodies.append(_call(call, results[call.id], index, request_id))
    return [{"type": ASSISTANT, "codeBlocks": []} | body for body in bodies]


def _prompt(text: str) -> Record:
    """Encode a prompt. The screen draws it from `richText`, which is a document of the Lexical editor."""
    paragraphs = []
    for line in text.split("\n"):
        children = [_text_node(line)] if line else []
        paragraphs.append(_parent_node("paragraph", children))
    document = {"root": _parent_node("root", paragraphs)}
    return {"type": USER, "text": text, "richText": as_json(document), "context": CONTEXT}


def _parent_node(kind: str, children: list[Record]) -> Record:
    return {"type": kind, "children": children, "direction": "ltr", "format": "", "indent": 0, "version": 1}


def _text_node(text: str) -> Record:
    return {"type": "text", "detail": 0, "format": 0, "mode": "normal", "style": "", "version": 1, "text": text}


def _call(call: ToolCall, result: ToolResult, index: int, request_id: str) -> Record:
    editor_arguments = {EDITOR_ARGUMENT_NAMES.get(key, key): value for key, value in call.input.items()}
    return {
        "capabilityType": TOOL_CAPABILITY,
        "toolFormerData": {
            "tool": TOOL_NUMBERS.get(call.name, 0),
            "name": call.name,
            "toolCallId": call.id,
            "toolIndex": index,
            "modelCallId": request_id,
            "status": "error" if result.is_error else "completed",
            "rawArgs": as_json(call.input),
            "params": as_json(editor_arguments),
            "result": as_json({"output": result.output}),  # the screen does not show bare text
        },
    }


def _order_entry(bubble: Record) -> Record:
    """Return a bubble's entry in the composer's list. The chat does not open if an entry has no `grouping`."""
    grouping = {
        "isRenderable": True,
        "toolDisplayComputed": True,
        "hasText": bool(bubble["text"]),
        "textPreview": bubble["text"][:PREVIEW_LENGTH],
    }
    if call := bubble.get("toolFormerData"):
        grouping |= {
            "capabilityType": TOOL_CAPABILITY,
            "isToolGroupable": True,
            "toolCallId": call["toolCallId"],
            "toolFormerTool": call["tool"],
            "toolFormerStatus": call["status"],
        }
    return {
        "bubbleId": bubble["bubbleId"],
        "type": bubble["type"],
        "createdAt": bubble["createdAt"],
        "grouping": grouping,
    }


def as_json(value: object) -> str:
    """Encode a value as compactly as the editor does."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
