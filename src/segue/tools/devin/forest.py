"""Find the live branch among a conversation's nodes.

Most nodes are not on that branch: they are retries, or chains that Devin has since rebuilt.
"""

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
    """One stored message.

    `about` is the message's own metadata. A summary's `summarized_from` is the last node of the chain it replaced.
    """

    id: int
    parent: int | None
    message: dict[str, Any]
    about: dict[str, Any]
    at: datetime | None
    summarized_from: int | None
    is_system_prompt: bool

    @property
    def role(self) -> object:
        """Return the message's role, which may be anything in a damaged store."""
        return self.message.get("role")

    @property
    def extensions(self) -> dict[str, Any]:
        """Return the extra records that Devin keeps with the message, by name."""
        return as_dict(self.about.get("extensions"))

    @property
    def is_summary(self) -> bool:
        """Say whether the node is part of what a compaction wrote."""
        if "devin-rs/summary" in self.extensions:
            return True
        replaces_a_chain = self.summarized_from is not None and self.role in ("assistant", "system")
        return replaces_a_chain and not self.message.get("tool_calls")


class Forest:
    """A conversation's nodes. `head` is the id of the live branch's newest node."""

    def __init__(self, database: sqlite3.Connection, conversation_id: str, head: object) -> None:
        self.database = database
        self.conversation_id = conversation_id
        self.head = head

    def node(self, node_id: object) -> Node | None:
        """Return the node with this id, or None."""
        return self._find("node_id = ?", node_id)

    def newest_first(self, skipped: Counter[str]) -> Iterator[Node]:
        """Yield the live branch's messages, newest first, across compactions.

        A message that was copied into a later chain is yielded only there, where the model last saw it.
        """
        seen_messages: set[str] = set()
        for node in self._ancestry(skipped):
            message_id = node.message.get("message_id")
            if not node.message:
                skipped[DAMAGED] += 1
            elif not (message_id and isinstance(message_id, str)):
                yield node
            elif message_id not in seen_messages:
                seen_messages.add(message_id)
                yield node

    def _ancestry(self, skipped: Counter[str]) -> Iterator[Node]:
        """Walk back from the head. At a chain's first node, continue in the chain that its summary replaced."""
        seen: set[int] = set()  # a damaged store may hold a cycle
        replaced_head = None
        node = self.node(self.head)
        while node and node.id not in seen:
            seen.add(node.id)
            yield node
            if node.summarized_from is not None:
                replaced_head = node.summarized_from
            if node.parent is None:
                node = self.node(replaced_head)
                replaced_head = None
            else:
                node = self._parent_of(node, skipped)

    def _parent_of(self, node: Node, skipped: Counter[str]) -> Node | None:
        """Return the node's parent or, if that is missing, the node stored before it."""
        parent = self.node(node.parent)
        if parent:
            return parent
        previous = self._find("node_id < ? ORDER BY node_id DESC", node.id)
        if previous:
            skipped["missing parent, joined to the record before"] += 1
        return previous

    def _find(self, condition: str, value: object) -> Node | None:
        query = f"SELECT * FROM message_nodes WHERE session_id = ? AND {condition} LIMIT 1"
        rows = self.database.execute(query, (self.conversation_id, value))
        rows.row_factory = lambda cursor, values: _node(dict(sqlite3.Row(cursor, values)))
        node: Node | None = rows.fetchone()
        return node


def _node(row: dict[str, Any]) -> Node:
    message = _object(row["chat_message"])
    links = _object(row.get("metadata"))
    about = as_dict(message.get("metadata"))
    at = parse_time(about.get("created_at")) or parse_time(row.get("created_at"))
    replaced = links.get("summarized_from")
    fits_sqlite = isinstance(replaced, int) and replaced.bit_length() < 64
    return Node(
        id=row["node_id"],
        parent=row["parent_node_id"],
        message=message,
        about=about,
        at=at,
        summarized_from=replaced if fits_sqlite else None,
        is_system_prompt=links.get("is_system_prefix") is True,
    )


def _object(stored: object) -> dict[str, Any]:
    """Parse a column that holds a JSON object. Anything else gives an empty dict."""
    return as_dict(loads(stored)) if isinstance(stored, str | bytes) else {}
