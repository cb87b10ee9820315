"""The live branch among a conversation's nodes. Most are off it: retries, and chains that Devin has rebuilt."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from segue.core.coerce import as_dict
from segue.core.jsonl import loads
from segue.core.times import parse_time

DAMAGED = "damaged message"


class Node(NamedTuple):
    """`about` is the message's own metadata. `summarized_from` is where the chain that a summary replaced ends."""

    id: int
    parent: int | None
    message: dict[str, Any]
    about: dict[str, Any]
    at: datetime | None
    summarized_from: int | None
    is_system_prompt: bool

    @property
    def role(self) -> object:
        return self.message.get("role")

    @property
    def extensions(self) -> dict[str, Any]:
        return as_dict(self.about.get("extensions"))

    @property
    def is_summary(self) -> bool:
        is_written = self.summarized_from is not None and self.role in ("assistant", "system")
        return "devin-rs/summary" in self.extensions or (is_written and not self.message.get("tool_calls"))


class Forest:
    def __init__(self, database: sqlite3.Connection, conversation_id: str, head: object) -> None:
        self.database, self.conversation_id, self.head = database, conversation_id, head

    def node(self, node_id: object) -> Node | None:
        return self._find("node_id = ?", node_id)

    def newest_first(self, skipped: Counter[str]) -> Iterator[Node]:
        """Across compactions. A message that was carried into a later chain counts there, where the model saw it."""
        carried: set[str] = set()
        for node in self._ancestry(skipped):
            message_id = node.message.get("message_id")
            if not node.message:
                skipped[DAMAGED] += 1
            elif not (message_id and isinstance(message_id, str)):
                yield node
            elif message_id not in carried:
                carried.add(message_id)
                yield node

    def _ancestry(self, skipped: Counter[str]) -> Iterator[Node]:
        seen: set[int] = set()
        replaced = None
        node = self.node(self.head)
        while node and node.id not in seen:
            seen.add(node.id)
            yield node
            replaced = replaced if node.summarized_from is None else node.summarized_from
            if node.parent is None:
                node, replaced = self.node(replaced), None
            elif parent := self.node(node.parent):
                node = parent
            elif node := self._find("node_id < ? ORDER BY node_id DESC", node.id):
                skipped["missing parent, joined to the record before"] += 1

    def _find(self, condition: str, value: object) -> Node | None:
        query = f"SELECT * FROM message_nodes WHERE session_id = ? AND {condition} LIMIT 1"
        found = self.database.execute(query, (self.conversation_id, value))
        found.row_factory = lambda cursor, values: _node(dict(sqlite3.Row(cursor, values)))
        node: Node | None = found.fetchone()
        return node


def _node(row: dict[str, Any]) -> Node:
    message, links = _object(row["chat_message"]), _object(row.get("metadata"))
    about = as_dict(message.get("metadata"))
    at = parse_time(about.get("created_at")) or parse_time(row.get("created_at"))
    replaced = links.get("summarized_from")
    return Node(
        id=row["node_id"],
        parent=row["parent_node_id"],
        message=message,
        about=about,
        at=at,
        summarized_from=replaced if isinstance(replaced, int) and replaced.bit_length() < 64 else None,
        is_system_prompt=links.get("is_system_prefix") is True,
    )


def _object(stored: object) -> dict[str, Any]:
    return as_dict(loads(stored)) if isinstance(stored, str | bytes) else {}
