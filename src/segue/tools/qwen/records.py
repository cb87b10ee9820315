"""Qwen Code's records, and what one says."""

from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.conversation.model import Message
from segue.core.coerce import as_dict, as_text
from segue.core.times import parse_time
from segue.tools.chain import Link
from segue.tools.gemini.parts import as_injected, as_typed, blocks_of, reply_parts, sent_parts
from segue.tools.reader import Reading

TYPES = ("user", "assistant", "tool_result", "system")
TYPED = (None, "mid_turn_user_message", "realtime_message")  # other user records come from timers, goals and agents
UNCHAINED = ("session_artifact_", "session_sources_snapshot", "managed_session_")


class Record(Struct, rename="camel", gc=False):
    """Only the fields that are read, and of any type: a newer version must not make a record undecodable."""

    type: Any = None
    subtype: Any = None
    provenance: Any = None
    uuid: Any = None
    parent_uuid: Any = ""
    timestamp: Any = None
    cwd: Any = None
    git_branch: Any = None
    model: Any = None
    message: Any = None
    usage_metadata: Any = None
    system_payload: Any = None

    def blocks(self) -> list[dict[str, Any]]:
        return blocks_of(as_dict(self.message).get("parts"))

    def payload(self, key: str) -> Any:
        return as_dict(self.system_payload).get(key)

    def link(self) -> Link | None:
        if as_text(self.subtype).startswith(UNCHAINED) or not (self.uuid or self.message):
            return None
        return Link(as_text(self.uuid), None if self.parent_uuid is None else as_text(self.parent_uuid))


RECORDS = Decoder(Record)


def message_of(record: Record, reading: Reading, root: Path | None = None) -> Message | None:
    """Spilled output is looked for under `root`."""
    at = parse_time(record.timestamp)
    if record.type == "assistant":
        parts = reply_parts(record.blocks(), reading)
        return Message("assistant", parts, at, as_text(record.model) or None) if parts else None
    if record.type not in ("user", "tool_result"):
        return None
    parts = sent_parts(record.blocks(), reading, root)
    is_typed = record.type == "user" and record.subtype in TYPED and record.provenance in (None, "real_user")
    parts = as_typed(parts, as_text(record.payload("displayText"))) if is_typed else as_injected(parts)
    return Message("user", parts, at) if parts else None
