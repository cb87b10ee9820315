"""Decode Codex's records, and turn the content of user messages into parts.

Each line is `{"timestamp", "ordinal", "type", "payload"}`. The outer `type` is the record's kind:

- `session_meta`: the header, with the thread's id and workspace.
- `response_item`: a message, a call or a call's output, as the model is sent it.
- `event_msg`: what the screen showed, and turn boundaries, token counts and errors.
- `turn_context`: the settings of a turn, such as its model.
- `compacted`: a summary that replaces the model's history. The earlier lines stay in the file.
"""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.conversation.images import from_url
from segue.conversation.model import Context, Part, Text
from segue.core.coerce import as_dict, as_list, as_text, dicts
from segue.tools.codex import wrappers
from segue.tools.prompts import unread_document
from segue.tools.reader import Reading, user_parts

INJECTED_TAGS = frozenset(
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
OUTPUT_OPENINGS = ("<subagent_notification>\n", "<user_shell_command>\n")
# The only headings that a legacy reading knows. `wrappers.py` has them all.
EDITOR_HEADINGS = ("# Context from my IDE setup", "# Files mentioned by the user", "# In app browser")
REQUEST_HEADING = "## My request for Codex:"
DOCUMENT_BLOCKS = {"input_file": "file", "input_audio": "audio"}
IMAGE_WRAPPER = re.compile(r"<image( name=[^\n]*)?>|</image>")


class Payload(Struct, gc=False):
    """The content of a record of any kind, with only the fields that Segue reads.

    Every field takes any type, so that a newer Codex cannot make a record undecodable.
    """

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
    collaboration_mode: Any = None
    thread_name: Any = None
    forked_from_id: Any = None
    goal: Any = None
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
    """One line of a rollout. The oldest rollouts have no envelope, and there a record is its own payload."""

    payload: Payload | None = None
    ordinal: Any = None

    def unwrapped(self) -> tuple[str, Payload]:
        """Return the record's kind and payload. The kind is empty if an old record has neither a type nor an id."""
        if self.payload:
            return as_text(self.type), self.payload
        if self.type:
            return "response_item", self
        if self.id:
            return "session_meta", self
        return "", self


RECORDS = Decoder(Record)


def prompt_parts(payload: Payload, reading: Reading) -> list[Part]:
    """Turn a user message into parts."""
    return user_content_parts(payload.content, payload.internal_chat_message_metadata_passthrough, reading)


def user_content_parts(content: object, metadata: object, reading: Reading) -> list[Part]:
    """Turn a user message's content into parts, telling what the user typed from what Codex injected.

    Newer versions label each block in `metadata`. In older versions, only the text tells.
    """
    labels = as_list(as_dict(metadata).get("content_item_kinds"))
    blocks = [{"text": content}] if isinstance(content, str) else dicts(content)
    parts: list[Part] = []
    for number, block in enumerate(blocks):
        if image := from_url(block.get("image_url")):
            parts.append(image)
            continue
        if kind := DOCUMENT_BLOCKS.get(as_text(block.get("type"))):
            parts.append(unread_document(kind, reading))
        text = as_text(block.get("text"))
        wraps_image = len(blocks) > 1 and IMAGE_WRAPPER.fullmatch(text)
        if text.strip() and not wraps_image:
            label = as_text(labels[number]) if number < len(labels) else ""
            parts += _text_parts(text, label, reading.legacy)
    return parts


def texts(content: object) -> list[str]:
    """Return the texts that are not blank, from a string or a list of blocks."""
    if isinstance(content, str):
        return [content] if content.strip() else []
    found = []
    for block in dicts(content):
        text = as_text(block.get("text"))
        if text.strip():
            found.append(text)
    return found


def _text_parts(text: str, label: str, legacy: bool) -> list[Part]:
    """Turn one text block of a user message into parts."""
    if text.startswith(OUTPUT_OPENINGS):
        return [Context(text, is_output=True)]
    is_labelled_injected = "." in label and not label.startswith("user.")
    if is_labelled_injected or text.startswith(NOTICES):
        return [Context(text)]
    if not legacy:
        return wrappers.prompt_parts(text, INJECTED_TAGS)
    if text.lstrip().startswith(EDITOR_HEADINGS) and REQUEST_HEADING in text:
        context, _, request = text.rpartition(REQUEST_HEADING)
        return [Context(context.strip()), Text(request.strip())]
    return user_parts(text, INJECTED_TAGS)
