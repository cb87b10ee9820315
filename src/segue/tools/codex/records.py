"""Codex's records, and what one says."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.conversation.images import from_url
from segue.conversation.model import Context, Part, Text
from segue.core.coerce import as_dict, as_list, as_text, dicts
from segue.tools.reader import user_parts

INJECTED = frozenset(
    "environment_context user_instructions turn_aborted subagent_notification user_shell_command user_action"
    " skill hook_prompt goal_context codex_internal_context recommended_plugins permissions"
    " system_instructions".split()
)
NOTICES = (
    "# AGENTS.md instructions for ",
    "# AGENTS.md instructions\n",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of",
)
EDITOR_CONTEXT = ("# Context from my IDE setup", "# Files mentioned by the user", "# In app browser")
REQUEST = "## My request for Codex:"
IMAGE_WRAPPER = re.compile(r"<image( name=[^\n]*)?>|</image>")


class Payload(Struct, gc=False):
    """Only the fields that are read, and of any type: a newer version must not make a record undecodable."""

    type: Any = None
    id: Any = None
    timestamp: Any = None
    # The thread
    cwd: Any = None
    git: Any = None
    source: Any = None
    parent_thread_id: Any = None
    history_base: Any = None
    history_mode: Any = None
    model: Any = None
    thread_name: Any = None
    # What the model is sent
    role: Any = None
    content: Any = None
    internal_chat_message_metadata_passthrough: Any = None
    summary: Any = None
    call_id: Any = None
    name: Any = None
    namespace: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    result: Any = None
    message: Any = None
    replacement_history: Any = None
    # Events
    turn_id: Any = None
    item: Any = None
    aggregated_output: Any = None
    exit_code: Any = None
    num_turns: Any = None
    info: Any = None
    rate_limits: Any = None
    error: Any = None
    codex_error_info: Any = None


class Record(Payload, gc=False):
    """The oldest rollouts have no envelope: there, a record is its own payload."""

    payload: Payload | None = None
    ordinal: Any = None

    def unwrapped(self) -> tuple[str, Payload]:
        if self.payload:
            return as_text(self.type), self.payload
        return "response_item" if self.type else "session_meta" if self.id else "", self


RECORDS = Decoder(Record)


def said_by_user(content: object, metadata: object) -> list[Part]:
    """Newer versions label each part of a user message; in older ones only the text tells."""
    labels = as_list(as_dict(metadata).get("content_item_kinds"))
    blocks = [{"text": content}] if isinstance(content, str) else dicts(content)
    parts: list[Part] = []
    for number, block in enumerate(blocks):
        text = as_text(block.get("text"))
        label = as_text(labels[number]) if number < len(labels) else ""
        if image := from_url(block.get("image_url")):
            parts.append(image)
        elif not text.strip() or (len(blocks) > 1 and IMAGE_WRAPPER.fullmatch(text)):
            continue
        elif text.startswith(("<subagent_notification>\n", "<user_shell_command>\n")):
            parts.append(Context(text, is_output=True))
        elif ("." in label and not label.startswith("user.")) or text.startswith(NOTICES):
            parts.append(Context(text))
        elif text.lstrip().startswith(EDITOR_CONTEXT) and REQUEST in text:
            context, _, request = text.rpartition(REQUEST)
            parts += [Context(context.strip()), Text(request.strip())]
        else:
            parts += user_parts(text, INJECTED)
    return parts


def prompt_parts(payload: Payload) -> list[Part]:
    return said_by_user(payload.content, payload.internal_chat_message_metadata_passthrough)


def texts(content: object) -> list[str]:
    if isinstance(content, str):
        return [content] if content.strip() else []
    return [text for block in dicts(content) if (text := as_text(block.get("text"))).strip()]
