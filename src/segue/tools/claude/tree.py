"""Find the live branch in a file that also keeps rewound turns, sub-agents and hook records."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec import Struct

from segue.core import jsonl
from segue.core.coerce import as_dict, as_list, as_text
from segue.tools.chain import HELD
from segue.tools.claude.records import KNOWN_TYPES, RECORDS, Record
from segue.tools.reader import Reading, StartOver


class Node(Struct, eq=False, gc=False):
    """What the walk needs of a record. `role` is empty for one that is only a link in the chain."""

    uuid: str
    parent: str | None
    previous: "Node | None"
    offset: int
    role: str
    record: Record | None
    reply_id: str = ""
    calls: Sequence[str] = ()
    answers: Sequence[str] = ()
    is_summary: bool = False
    preserved: tuple[str, ...] = ()


class Tree:
    def __init__(self, path: str, is_subagent: bool, reading: Reading, start: int = 0) -> None:
        self.path, self.reading, self.start = path, reading, start
        self.nodes: dict[str, Node] = {}
        self.leaf: Node | None = None
        previous = None
        for offset, record in jsonl.records(path, RECORDS, reading.skipped, start):
            if as_text(record.type) not in KNOWN_TYPES:
                reading.pass_over(record.type)
            uuid = as_text(record.uuid) or (f"@{offset}" if record.is_message() else "")
            if record.explicit and record.type == "last-prompt":
                self.leaf = self.nodes.get(as_text(record.leaf_uuid), self.leaf)
            elif uuid and uuid not in self.nodes and (is_subagent or not record.is_sidechain):
                previous = self.nodes[uuid] = _node(record, uuid, offset, previous, held=offset - start < HELD)
                self.leaf = previous if previous.role else self.leaf

    def branch(self) -> list[Node]:
        """The live messages in order."""
        chain = self._chain()
        if self.start and (not chain or chain[0].offset != self.start):
            raise StartOver
        if len(chain) < len(self.nodes):
            place = dict(zip(chain, accumulate((node.offset for node in chain), max), strict=True))
            chain = sorted([*chain, *self._siblings(chain)], key=lambda node: place.get(node, node.offset))
        if any(node.preserved for node in chain):
            chain = self._summaries_first(chain)
        return [node for node in chain if node.role]

    def record(self, node: Node) -> Record:
        if node.record:
            return node.record
        again = jsonl.records(self.path, RECORDS, Reading().skipped, node.offset, node.offset + 1)
        return next(record for _, record in again if (record.uuid or node.uuid) == node.uuid)

    def _chain(self) -> list[Node]:
        seen: dict[Node, None] = {}
        node = self.leaf
        while node:
            seen[node] = None
            if node.parent is None:
                break
            parent = self.nodes.get(node.parent)
            if not parent or parent in seen:
                if self.start and node.parent:
                    break
                parent = node.previous
                while parent in seen:
                    parent = parent.previous if parent else None
                if parent and node.parent:
                    self.reading.skipped["missing parent, joined to the record before"] += 1
            node = parent
        return list(reversed(seen))

    def _siblings(self, chain: list[Node]) -> Iterator[Node]:
        """Records off the chain that were not rewound: parallel calls, their results, and replies beside a hook."""
        live = {node.uuid for node in chain}
        replies = {node.reply_id for node in chain} - {""}
        open_calls = {call for node in chain for call in node.calls} - {c for node in chain for c in node.answers}
        bypassed = {node.parent for node in chain if not node.role}
        for node in self.nodes.values():
            if node.uuid in live:
                continue
            beside_hook = node.parent in bypassed and node.parent in live
            if node.role == "user":  # a rewound branch always starts with what the user sent
                belongs = not open_calls.isdisjoint(node.answers)
            else:
                belongs = beside_hook or (node.parent in live and (node.reply_id in replies or not node.role))
            if belongs:
                live.add(node.uuid)
                replies.add(node.reply_id or "-")
                open_calls.update(node.calls)
                open_calls.difference_update(node.answers)
                if beside_hook:
                    bypassed.add(node.uuid)
                yield node

    def _summaries_first(self, nodes: list[Node]) -> list[Node]:
        """Move each summary ahead of the earlier records that the model still saw after it."""
        place: dict[Node, float] = {node: number for number, node in enumerate(nodes)}
        ahead_of = None
        for node in nodes:
            if node.preserved:
                kept = [place[each] for uuid in node.preserved if (each := self.nodes.get(uuid)) in place and each]
                if self.start and len(kept) < len(node.preserved):
                    raise StartOver
                ahead_of = min(kept, default=None)
            elif node.is_summary and ahead_of is not None:
                place[node], ahead_of = min(ahead_of - 0.5, place[node]), None
        return sorted(nodes, key=place.__getitem__)


def _node(record: Record, uuid: str, offset: int, previous: Node | None, held: bool) -> Node:
    """An empty `parent` means the record before: a compaction and a record with no links go on from there."""
    role = record.type if record.type in ("user", "assistant") else "user" if record.queued() else ""
    parent = as_text(record.parent_uuid) or as_text(record.logical_parent_uuid) or None
    node = Node(uuid, parent, previous, offset, role, record if held and role else None)
    if role == "assistant":
        node.reply_id = as_text(as_dict(record.message).get("id"))
        node.calls = [as_text(block["id"]) for block in record.blocks() if "id" in block]
    elif role:
        node.answers = [as_text(block["tool_use_id"]) for block in record.blocks() if "tool_use_id" in block]
        node.is_summary = bool(record.is_compact_summary)
    if record.subtype == "compact_boundary":
        metadata = as_dict(record.compact_metadata)
        head = as_dict(metadata.get("preservedSegment")).get("headUuid")
        uuids = as_list(as_dict(metadata.get("preservedMessages")).get("uuids")) or [head]
        node.preserved = tuple(filter(None, map(as_text, uuids)))
    if parent is None and (record.subtype == "compact_boundary" or not record.uuid):
        node.parent = ""
    return node
