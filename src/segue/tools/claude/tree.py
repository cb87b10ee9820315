"""Find the live branch in a file that also keeps rewound turns, sub-agents and hook records.

Each record has a `uuid` and a `parentUuid`. The live branch is the path from the newest message back to the root,
with three corrections:

- Parallel calls fork the tree, because each result hangs from its own call. A plain walk would lose all but one.
- A compaction starts a new root, and names the earlier history in `logicalParentUuid`.
- A summary is stored after the records that were kept with it, but the model saw the summary first.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from segue.core import jsonl
from segue.core.coerce import as_dict, as_list, as_text
from segue.tools.chain import HELD, MISSING_PARENT
from segue.tools.claude.modes import ModeLog
from segue.tools.claude.queue import Queue
from segue.tools.claude.records import KNOWN_TYPES, RECORDS, Record
from segue.tools.reader import Reading, StartOver

FOLLOWS_PREVIOUS = ""
"""The `parent` of a node that has no link, and continues from the record before it in the file."""


class Node(Struct, eq=False, gc=False):
    """What the walk needs to know about a record."""

    uuid: str
    parent: str | None  # None for a root
    previous: "Node | None"  # the node before this one in the file
    offset: int
    role: str  # empty for a record that is only a link in the chain, such as a hook's
    record: Record | None  # None if the record was not held in memory
    reply_id: str = ""
    calls: Sequence[str] = ()  # the ids of the calls that it makes
    answers: Sequence[str] = ()  # the ids of the calls whose results it holds
    is_summary: bool = False
    can_resume: bool = True  # false while a prompt is queued, since reading from here would miss that prompt
    preserved: tuple[str, ...] = ()  # for a compaction: the earlier records that the model still saw


class Tree:
    """The records of one file, from the byte offset `start` on."""

    def __init__(self, path: str, is_subagent: bool, reading: Reading, start: int = 0) -> None:
        self.path = path
        self.reading = reading
        self.start = start
        self.nodes: dict[str, Node] = {}
        self.leaf: Node | None = None
        self.modes = ModeLog()
        self._queue = Queue()
        self._load(is_subagent)

    def branch(self) -> list[Node]:
        """Return the nodes of the live messages, in order.

        Raises `StartOver` if the branch no longer passes through `start`.
        """
        chain = self._ancestry()
        if self.start and (not chain or chain[0].offset != self.start):
            raise StartOver
        if len(chain) < len(self.nodes):
            chain = self._with_siblings(chain)
        if any(node.preserved for node in chain):
            chain = self._summaries_first(chain)
        messages = [node for node in chain if node.role]
        return messages if self.reading.legacy else self._with_queued_prompts(messages)

    def record(self, node: Node) -> Record:
        """Return a node's record, reading it from the file again if it was not held in memory."""
        if node.record:
            return node.record
        # A damaged line can hold several records.
        on_line = jsonl.records(self.path, RECORDS, Counter(), node.offset, node.offset + 1)
        return next(record for _, record in on_line if not record.uuid or record.uuid == node.uuid)

    def _load(self, is_subagent: bool) -> None:
        """Read the file into `nodes`, and find the leaf."""
        previous = None
        for offset, record in jsonl.records(self.path, RECORDS, self.reading.skipped, self.start):
            if as_text(record.type) not in KNOWN_TYPES:
                self.reading.pass_over(record.type)
            self.modes.note(offset, record)
            self.reading.note_branch(record.git_branch)
            if record.explicit and record.type == "last-prompt":  # pins the leaf, as after a rewind
                self.leaf = self.nodes.get(as_text(record.leaf_uuid), self.leaf)
                continue
            if record.type == "queue-operation":
                self._queue.note_operation(record)
            uuid = as_text(record.uuid)
            if not uuid and record.is_message():
                uuid = f"@{offset}"
            if not uuid or uuid in self.nodes:
                continue
            if record.is_sidechain and not is_subagent:  # old versions kept sub-agents in the parent's file
                continue
            node = _node(record, uuid, offset, previous, is_held=offset - self.start < HELD)
            self.nodes[uuid] = node
            previous = node
            if node.role:
                self.leaf = node
                self._queue.note_message(record)
                node.can_resume = self._queue.is_empty()

    def _with_queued_prompts(self, messages: list[Node]) -> list[Node]:
        """Put each prompt that is stored only in the queue before the reply that followed it."""
        prompts_by_reply = self._queue.prompts_by_reply()
        if not prompts_by_reply:
            return messages
        merged = []
        for node in messages:
            for prompt in prompts_by_reply.get(node.uuid, ()):
                merged.append(_node(prompt.record(), uuid="", offset=node.offset, previous=None, is_held=True))
            merged.append(node)
        return merged

    def _ancestry(self) -> list[Node]:
        """Return the path from the root to the leaf. A broken or circular link is joined to the record before."""
        seen: dict[Node, None] = {}  # an ordered set
        node = self.leaf
        while node:
            seen[node] = None
            if node.parent is None:
                break
            parent = self.nodes.get(node.parent)
            if not parent or parent in seen:
                if self.start and node.parent:  # the parent lies before the part that was read
                    break
                parent = node.previous
                while parent and parent in seen:
                    parent = parent.previous
                if parent and node.parent:
                    self.reading.skipped[MISSING_PARENT] += 1
            node = parent
        return list(reversed(seen))

    def _with_siblings(self, chain: list[Node]) -> list[Node]:
        """Merge the live siblings into the chain by file offset, without reordering the chain itself."""
        sort_key: dict[Node, int] = {}
        furthest = 0
        for node in chain:  # a parent may be stored after its child
            if node.offset > furthest:
                furthest = node.offset
            sort_key[node] = furthest
        for node in self._siblings(chain):
            sort_key[node] = node.offset
        return sorted(sort_key, key=sort_key.__getitem__)

    def _siblings(self, chain: list[Node]) -> Iterator[Node]:
        """Yield the live records that are off the chain: parallel calls, their results, and replies beside a hook."""
        live = {node.uuid for node in chain}
        live_replies = {node.reply_id for node in chain if node.reply_id}
        open_calls = {call_id for node in chain for call_id in node.calls}
        open_calls -= {call_id for node in chain for call_id in node.answers}
        # Where the chain goes on through a hook's record, the real reply can hang from the same parent.
        hook_parents = {node.parent for node in chain if not node.role}

        for node in self.nodes.values():
            if node.uuid in live:
                continue
            has_live_parent = node.parent in live
            is_beside_hook = has_live_parent and node.parent in hook_parents
            if node.role == "user":
                # A rewound branch always starts with a user record, so only an awaited result is live.
                is_live = not open_calls.isdisjoint(node.answers)
            else:
                is_reply_or_link = node.reply_id in live_replies or not node.role
                is_live = is_beside_hook or (has_live_parent and is_reply_or_link)
            if not is_live:
                continue
            live.add(node.uuid)
            if node.reply_id:
                live_replies.add(node.reply_id)
            open_calls.update(node.calls)
            open_calls.difference_update(node.answers)
            if is_beside_hook:
                hook_parents.add(node.uuid)
            yield node

    def _summaries_first(self, nodes: list[Node]) -> list[Node]:
        """Move each summary ahead of the earlier records that the model still saw after it."""
        places: dict[Node, float] = {node: number for number, node in enumerate(nodes)}
        first_kept = None
        for node in nodes:
            if node.preserved:
                first_kept = self._first_kept_place(node, places)
            elif node.is_summary and first_kept is not None:
                just_ahead = first_kept - 0.5
                places[node] = min(just_ahead, places[node])
                first_kept = None
        return sorted(nodes, key=places.__getitem__)

    def _first_kept_place(self, compaction: Node, places: dict[Node, float]) -> float | None:
        """Return the place of the first live record that a compaction kept.

        Raises `StartOver` if a kept record may lie before the part that was read.
        """
        kept_places = []
        for uuid in compaction.preserved:
            kept = self.nodes.get(uuid)
            if kept and kept in places:
                kept_places.append(places[kept])
            elif self.start:
                raise StartOver
        return min(kept_places, default=None)


def _node(record: Record, uuid: str, offset: int, previous: Node | None, is_held: bool) -> Node:
    """Build the node for a record. The record itself is kept only if it is a message and `is_held` is set."""
    if record.type in ("user", "assistant"):
        role = record.type
    elif record.queued_command():
        role = "user"
    else:
        role = ""

    is_compaction = record.subtype == "compact_boundary"
    parent = as_text(record.parent_uuid) or as_text(record.logical_parent_uuid) or None
    if parent is None and (is_compaction or not record.uuid):
        parent = FOLLOWS_PREVIOUS

    node = Node(
        uuid=uuid,
        parent=parent,
        previous=previous,
        offset=offset,
        role=role,
        record=record if is_held and role else None,
    )
    if role == "assistant":
        node.reply_id = as_text(as_dict(record.message).get("id"))
        node.calls = [as_text(block["id"]) for block in record.blocks() if "id" in block]
    elif role == "user":
        node.answers = [as_text(block["tool_use_id"]) for block in record.blocks() if "tool_use_id" in block]
        node.is_summary = bool(record.is_compact_summary)
    if is_compaction:
        node.preserved = _preserved_uuids(record)
    return node


def _preserved_uuids(compaction: Record) -> tuple[str, ...]:
    """Return the ids of the records that a compaction kept. Some compactions name only the first."""
    metadata = as_dict(compaction.compact_metadata)
    listed = as_dict(metadata.get("preservedMessages")).get("uuids")
    first = as_dict(metadata.get("preservedSegment")).get("headUuid")
    uuids = as_list(listed) or [first]
    return tuple(uuid for uuid in uuids if as_text(uuid))
