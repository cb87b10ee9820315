"""Read a Goose conversation into Segue's model.

A message's metadata says whether it is `userVisible` and whether it is `agentVisible`. A compaction hides the earlier
messages from the agent. It then adds a summary, and a reply that says to go on, both hidden from the user.
"""

from collections.abc import Iterator
from itertools import chain, pairwise
from sqlite3 import Connection
from typing import Any

from segue.conversation.model import Context, Message, Part, Summary, Text
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.sqlite import read_only
from segue.core.times import parse_time
from segue.tools.goose.parts import parts_of
from segue.tools.goose.store import rows
from segue.tools.reader import Glance, Reader, Reading, ending_at, first_prompt
from segue.tools.store import Ref

Row = dict[str, Any]

OLDEST_FIRST = "SELECT * FROM messages WHERE session_id = ? ORDER BY created_timestamp, id"
NEWEST_FIRST = "SELECT * FROM messages WHERE session_id = ? ORDER BY created_timestamp DESC, id DESC"
PLACEHOLDER_NAMES = ("CLI Session", "New Chat", "ACP Session")


class GooseReader(Reader):
    """Reads the conversations in Goose's database."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from its row, and its first and last messages."""
        with read_only(ref.path) as database:
            session = session_row(database, ref)
            name = as_text(session.get("name") or session.get("description"))
            is_named = name and name not in PLACEHOLDER_NAMES
            return Glance(
                title=name if is_named else first_prompt(_messages(database, session, Reading())),
                workspace=as_text(session.get("working_dir")) or None,
                started_at=parse_time(session.get("created_at")),
                updated_at=parse_time(session.get("updated_at")),
                ending=_ending(database, ref),
                parent=as_text(session.get("parent_session_id")) or None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, always from the start."""
        with read_only(ref.path) as database:
            session = session_row(database, ref)
            yield from _messages(database, session, reading)
            reading.spend(
                input_tokens=as_int(session.get("accumulated_input_tokens")),
                output_tokens=as_int(session.get("accumulated_output_tokens")),
                cached_tokens=as_int(session.get("accumulated_cache_read_tokens")),
            )


def session_row(database: Connection, ref: Ref) -> Row:
    """Return a conversation's row. Raises ValueError if the row has gone."""
    session = next(rows(database, "SELECT * FROM sessions WHERE id = ?", ref.id), None)
    if session is None:
        raise ValueError("it is no longer in the database")
    return session


def model_of(session: Row) -> str:
    """Return the model that a conversation used last."""
    return as_text(as_dict(_decoded(session, "model_config_json")).get("model_name"))


def _decoded(row: Row, column: str) -> Any:
    return jsonl.loads(as_text(row.get(column)))


def _is_hidden_from_user(row: Row) -> bool:
    return as_dict(_decoded(row, "metadata_json")).get("userVisible") is False


def _messages(database: Connection, session: Row, reading: Reading) -> Iterator[Message]:
    model = model_of(session) or None
    stored = rows(database, OLDEST_FIRST, session["id"])
    for row, next_row in pairwise(chain(stored, [{}])):
        is_reply = row.get("role") == "assistant"
        parts = _parts(row, reading)
        if _is_hidden_from_user(row):
            parts = _hidden_parts(parts, is_reply, next_row)
        if parts:
            at = parse_time(row.get("created_timestamp"))
            yield Message("assistant", parts, at, model) if is_reply else Message("user", parts, at)


def _parts(row: Row, reading: Reading) -> list[Part]:
    blocks = _decoded(row, "content_json")
    if not isinstance(blocks, list):
        reading.skipped["damaged message"] += 1
    return parts_of(dicts(blocks), row.get("role") == "assistant", reading)


def _hidden_parts(parts: list[Part], is_reply: bool, next_row: Row) -> list[Part]:
    """Read a message that the user never saw. Its text is a summary if a hidden reply says so, or else injected."""
    others: list[Part] = [part for part in parts if not isinstance(part, Text)]
    text = "\n".join(part.text for part in parts if isinstance(part, Text))
    if is_reply or not text:
        return others
    has_hidden_reply = next_row.get("role") == "assistant" and _is_hidden_from_user(next_row)
    is_summary = has_hidden_reply and "summary" in as_text(next_row.get("content_json"))
    return [Summary(text) if is_summary else Context(text), *others]


def _ending(database: Connection, ref: Ref) -> Ending | None:
    """Say how the last turn ended."""
    for row in rows(database, NEWEST_FIRST, ref.id):
        if _is_hidden_from_user(row):
            continue
        blocks = dicts(_decoded(row, "content_json"))
        if any(block.get("notificationType") == "creditsExhausted" for block in blocks):
            return Ending("usage_limit")
        parts = _parts(row, Reading())
        if parts and (ending := ending_at(Message("assistant" if row.get("role") == "assistant" else "user", parts))):
            return ending
    return None


READER = GooseReader
