"""Decode one line of a Qwen Code conversation.

Each record has a `uuid` and names its `parentUuid`, so the records form a tree, and a rewind starts a new branch.
The `type` is "user", "assistant" or "tool_result", with Gemini's blocks in `message.parts`, or it is "system".
A system record has a `subtype` (a title, a compaction, a rewind, telemetry), with its data in `systemPayload`.
"""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from segue.conversation.model import Message, Text
from segue.core.coerce import as_dict, as_text
from segue.core.times import parse_time
from segue.tools.chain import Link
from segue.tools.gemini.parts import as_injected, as_typed, blocks_of, reply_parts, sent_parts, text_of
from segue.tools.prompts import typed_command
from segue.tools.reader import Reading

KNOWN_TYPES = ("user", "assistant", "tool_result", "system")
# User records with any other subtype come from timers, goals and other agents.
PERSON_SUBTYPES = (None, "mid_turn_user_message", "realtime_message")
SUBTYPES_OUTSIDE_TREE = ("session_artifact_", "session_sources_snapshot", "managed_session_")
NEW_OBJECTIVE_CAUSES = ("create", "replace", "edit")  # of a `goal_state` record; the others report progress
# A headless run stores no record of a skill's command: only the skill, and then the arguments in a tag.
SKILL_OPENING = re.compile(r"Base directory for this skill: .*[/\\](?P<name>[^/\\\n]+)\nImportant: ")
SKILL_ARGUMENTS = "</skill-args-file>\n<skill-args>"
TOO_MANY_REQUESTS = 429  # the HTTP status in the telemetry record of a refused request


class Record(Struct, rename="camel", gc=False):
    """The fields that Segue reads. They accept any type, so that a newer version's records can still be decoded."""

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
        """Return the content of the record's message."""
        return blocks_of(as_dict(self.message).get("parts"))

    def payload(self, key: str) -> Any:
        """Return one field of a system record's data, or None."""
        return as_dict(self.system_payload).get(key)

    def link(self) -> Link | None:
        """Return the record's place in the tree, or None if it has no place there."""
        if as_text(self.subtype).startswith(SUBTYPES_OUTSIDE_TREE):
            return None
        if not (self.uuid or self.message):
            return None
        parent = None if self.parent_uuid is None else as_text(self.parent_uuid)
        return Link(id=as_text(self.uuid), parent=parent)

    def is_from_person(self) -> bool:
        """Say whether the person typed this, rather than the tool sending it in their name."""
        return self.type == "user" and self.subtype in PERSON_SUBTYPES and self.provenance in (None, "real_user")


RECORDS = Decoder(Record)


def message_of(record: Record, reading: Reading, root: Path | None = None) -> Message | None:
    """Return a record's message, if it has one. Output that was moved to a file is read back from under `root`."""
    at = parse_time(record.timestamp)
    if record.type == "assistant":
        parts = reply_parts(record.blocks(), reading)
        model = as_text(record.model) or None
        return Message(role="assistant", parts=parts, at=at, model=model) if parts else None
    if not reading.legacy and (request := _goal_request(record)):
        return Message(role="user", parts=[request], at=at)
    if record.type not in ("user", "tool_result"):
        return None

    parts = sent_parts(record.blocks(), reading, root)
    if record.is_from_person():
        typed = as_text(record.payload("displayText"))
        if not typed and not reading.legacy:
            typed = _skill_command(text_of(record.blocks()))
        parts = as_typed(parts, typed)
    else:
        parts = as_injected(parts)
    return Message(role="user", parts=parts, at=at) if parts else None


class Commands:
    """Puts back a slash command that Qwen Code replaced with its prompt. The command is in an earlier record."""

    def __init__(self) -> None:
        self._typed = ""

    def restored(self, record: Record) -> Record:
        """Take in the next record. Return it unchanged, unless it is the prompt that a command expanded to."""
        if record.subtype == "slash_command" and record.payload("phase") == "invocation":
            self._typed = as_text(record.payload("rawCommand")) if record.payload("sentToModel") else ""
        elif record.type in ("user", "assistant"):
            typed = self._typed
            self._typed = ""
            if typed and record.is_from_person():
                return replace(record, system_payload={"displayText": typed})
        return record


def _skill_command(text: str) -> str:
    """Return the command that a prompt was expanded from, or an empty string if the prompt is not a skill."""
    skill = SKILL_OPENING.match(text)
    if not skill:
        return ""
    after_tag = text.partition(SKILL_ARGUMENTS)[2]
    arguments = after_tag.rpartition("</skill-args>")[0]
    return typed_command(skill["name"], arguments).text


def _goal_request(record: Record) -> Text | None:
    """Return what the person typed after `/goal`, if this record sets a goal."""
    if record.subtype != "goal_state" or record.payload("cause") not in NEW_OBJECTIVE_CAUSES:
        return None
    goal = as_dict(as_dict(record.payload("snapshot")).get("goal"))
    objective = as_text(goal.get("objective"))
    return typed_command("goal", objective) if objective else None
