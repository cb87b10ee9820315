"""Read a chat of Cursor's command-line agent into Segue's model."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from segue.conversation.model import Context, Message
from segue.core.coerce import as_dict, as_text
from segue.core.jsonl import loads
from segue.core.sqlite import read_only
from segue.core.times import parse_time
from segue.tools.cursor_cli.chat import Chat
from segue.tools.cursor_cli.records import NO_MODEL, Record, ending_of
from segue.tools.cursor_cli.store import SIDE_FILE
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref

PLACEHOLDER_TITLES = ("", "New Agent")
STATED_WORKSPACE = re.compile(r"^Workspace Path: (.+?)\r?$", re.MULTILINE)
OPENING_MESSAGES = 3  # the workspace is stated within this many


class CursorCliReader(Reader):
    """Reads the agent's chats."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a chat from its `meta` row, the side file, and its first and last messages."""
        side_path = Path(ref.path).with_name(SIDE_FILE)
        side_file = as_dict(loads(side_path.read_bytes())) if side_path.is_file() else {}
        with read_only(ref.path) as database:
            chat = Chat(database, Reading())
            sub_agent = as_dict(chat.meta.get("subagentInfo"))
            return Glance(
                title=_title(chat, side_file),
                workspace=as_text(side_file.get("cwd")) or _stated_workspace(chat),
                started_at=parse_time(chat.meta.get("createdAt")) or parse_time(side_file.get("createdAtMs")),
                updated_at=parse_time(side_file.get("updatedAtMs")),
                ending=ending_of(chat.newest_first()),
                parent=as_text(sub_agent.get("parentAgentId")) or None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, always from the start. A reply that names no model gets the chat's last model."""
        with read_only(ref.path) as database:
            chat = Chat(database, reading)
            last_model = as_text(chat.meta.get("lastUsedModel"))
            for message in chat.messages():
                lacks_model = message.role == "assistant" and not message.model
                if lacks_model and last_model not in NO_MODEL:
                    message = replace(message, model=last_model)
                yield message


def _title(chat: Chat, side_file: Record) -> str:
    for title in (as_text(chat.meta.get("name")), as_text(side_file.get("title"))):
        if title not in PLACEHOLDER_TITLES:
            return title
    return first_prompt(chat.messages())


def _stated_workspace(chat: Chat) -> str | None:
    """Return the workspace that the agent named to its model, ahead of the first prompt."""
    injected = []
    for message in islice(chat.messages(), OPENING_MESSAGES):
        injected += [part.text for part in message.parts if isinstance(part, Context)]
    stated = STATED_WORKSPACE.search("\n".join(injected))
    return stated[1] if stated else None


READER = CursorCliReader
