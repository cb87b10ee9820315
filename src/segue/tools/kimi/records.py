"""Decode one line of a Kimi Code log.

Every record has a `type`, and a `time` in milliseconds. These hold the conversation:

    context.append_message       a whole `message`. Its `origin` says whether the person typed it
    context.append_loop_event    an `event` of a reply: `step.begin`, `content.part`, `tool.call`, `step.end`;
                                 or a `tool.result`
    context.apply_compaction     a `summary` that replaces all but the person's own prompts
    context.clear                the model is sent nothing from before this record
    context.undo                 takes back the last `count` prompts, and all that followed them

`turn.prompt` and `agent.message.appended` repeat those records, so they are not read.
"""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.core.coerce import as_dict, as_text

MESSAGE = "context.append_message"
LOOP_EVENT = "context.append_loop_event"
COMPACTION = "context.apply_compaction"
CLEAR = "context.clear"
UNDO = "context.undo"
TURN_END = "turn.ended"

# A type begins with its family. Records of these families are bookkeeping, and are skipped without being counted.
BOOKKEEPING_FAMILIES = frozenset(
    "agent config cron file_history forked full_compaction goal interaction llm mcp metadata micro_compaction"
    " permission plan plan_mode plugin profile prompt runtime skill subagent swarm_mode task token_counting tools"
    " tower tower_mode turn usage".split()
)
BOOKKEEPING_TYPES = ("context.undone", "context.update_token_count", UNDO)


class Record(Struct, rename="camel", gc=False):
    """The fields that Segue reads. They accept any type, so that a newer version's records can still be decoded."""

    type: Any = None
    time: Any = None
    message: Any = None
    event: Any = None
    count: Any = None
    summary: Any = None
    context_summary: Any = None
    kept_user_message_count: Any = None
    model: Any = None
    usage: Any = None
    usage_scope: Any = None
    reason: Any = None
    error: Any = None

    def is_bookkeeping(self) -> bool:
        """Say whether this is a known record that holds nothing of the conversation."""
        family = as_text(self.type).partition(".")[0]
        return family in BOOKKEEPING_FAMILIES or self.type in BOOKKEEPING_TYPES

    def starts_turn(self) -> bool:
        """Say whether this is a prompt that an undo counts. A prompt that was typed during a turn is not."""
        message = as_dict(self.message)
        if self.type != MESSAGE or message.get("role") != "user":
            return False
        origin = as_dict(message.get("origin"))
        return is_from_person(origin) and not origin.get("inTurn")


RECORDS = Decoder(Record)


def is_from_person(origin: dict[str, Any]) -> bool:
    """Say whether a user message with this origin is something that the person typed."""
    return origin.get("kind", "user") == "user" or origin.get("trigger") == "user-slash"
