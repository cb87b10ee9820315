import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from segue.conversation.model import Context, Message
from segue.core.coerce import as_dict, as_text
from segue.core.jsonl import loads
from segue.core.sqlite import read_only
from segue.core.times import parse_time
from segue.tools.cursor_cli.chat import Chat
from segue.tools.cursor_cli.records import ending_of
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref

UNNAMED = ("", "New Agent")
WORKSPACE = re.compile(r"^Workspace Path: (.+?)\r?$", re.MULTILINE)


class CursorCliReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        side = Path(ref.path).with_name("meta.json")
        beside = as_dict(loads(side.read_bytes())) if side.is_file() else {}
        with read_only(ref.path) as database:
            chat = Chat(database, Reading())
            names = (as_text(chat.meta.get("name")), as_text(beside.get("title")))
            return Glance(
                title=next((name for name in names if name not in UNNAMED), "") or first_prompt(chat.messages()),
                workspace=as_text(beside.get("cwd")) or _workspace(islice(chat.messages(), 3)),
                started_at=parse_time(chat.meta.get("createdAt")) or parse_time(beside.get("createdAtMs")),
                updated_at=parse_time(beside.get("updatedAtMs")),
                ending=ending_of(chat.newest_first()),
                parent=as_text(as_dict(chat.meta.get("subagentInfo")).get("parentAgentId")) or None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        with read_only(ref.path) as database:
            chat = Chat(database, reading)
            chosen = as_text(chat.meta.get("lastUsedModel"))
            for message in chat.messages():
                is_unknown = message.role == "assistant" and not message.model
                yield replace(message, model=chosen) if is_unknown and chosen not in ("", "default") else message


def _workspace(opening: Iterable[Message]) -> str | None:
    injected = "\n".join(part.text for message in opening for part in message.parts if isinstance(part, Context))
    return found[1] if (found := WORKSPACE.search(injected)) else None


READER = CursorCliReader
