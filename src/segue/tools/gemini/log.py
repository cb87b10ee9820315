"""Replay Gemini CLI's log, in which later records change the earlier ones.

Each line of a `.jsonl` file is one of these:

    {"sessionId": ..., "projectHash": ...}     the header
    {"id": ..., "type": ..., "content": ...}   a message; a repeated id replaces the earlier message in place
    {"$set": {...}}                            changes the header; a "messages" field replaces all messages
    {"$patch": {...}}                          edits ("updates"), removes ("removeIds") or moves ("orderIds") messages
    {"$rewindTo": id}                          drops that message and all later ones

A compaction appends a summary, then copies of the kept messages under new ids, and then removes all the originals.
An older `.json` file is a single object: the header, with the messages inside it.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from segue.core import jsonl
from segue.core.coerce import as_dict, as_list, as_text, dicts
from segue.tools.chain import HELD
from segue.tools.gemini.parts import NEEDS_GUARD, SNAPSHOT, THANKS, blocks_of, text_of
from segue.tools.reader import Reading, StartOver

Record = dict[str, Any]

MASKED = "<tool_output_masked>"
# The model may put its notes ahead of the snapshot. `NEEDS_GUARD` must match each of these openings.
SUMMARY_OPENINGS = (SNAPSHOT, "<scratchpad>", "```xml")
UNSENT_OPENINGS = ("/", "?", "<hook_context>")


class Entry(Struct, eq=False, gc=False):
    """A message in the log. If its record is not `held` in memory, it is read again from `offset` when needed."""

    id: str
    offset: int
    held: Record | None
    patches: list[Record] = []


class Log:
    """The state of a conversation after replaying the records between two byte offsets.

    `live` has the messages that the model still sees, by id and in order. `compacted` has those that a summary
    has replaced.
    """

    def __init__(self, path: str, reading: Reading, start: int = 0, end: int | None = None) -> None:
        self.path = path
        self.reading = reading
        self.header: Record = {}
        self.live: dict[str, Entry] = {}
        self.compacted: list[Entry] = []
        self._pending_summary: Entry | None = None  # appended, but the messages that it replaces are not yet removed
        for offset, record in self._records(start, end):
            if as_text(record.get("id")) and "$patch" not in record:
                self._add(record, offset, is_held=offset - start < HELD)
            else:
                self._apply(record, offset)

    def entries(self) -> list[Entry]:
        """Return every message in order, including the compacted ones."""
        return [*self.compacted, *self.live.values()]

    def message(self, entry: Entry) -> Record:
        """Return an entry's record, with its patches applied."""
        message = entry.held or self._read_again(entry)
        for patch in entry.patches:
            message = _patched(message, patch)
        return message

    def _read_again(self, entry: Entry) -> Record:
        line = jsonl.records(self.path, jsonl.OBJECTS, Counter(), entry.offset, entry.offset + 1)
        return next(record for _, record in line if record.get("id") == entry.id)

    def _records(self, start: int, end: int | None) -> Iterator[tuple[int, Record]]:
        """Return the records with their offsets. A file in the older format becomes one `$set` record."""
        if self.path.endswith(".jsonl"):
            return jsonl.records(self.path, jsonl.OBJECTS, self.reading.skipped, start, end)
        whole = jsonl.loads(Path(self.path).read_bytes())
        if not isinstance(whole, dict):
            raise ValueError("it is not a JSON object")
        return iter([(0, {"$set": whole})])

    def _add(self, message: Record, offset: int, is_held: bool = True) -> None:
        """Append a message, or replace the message with the same id in place."""
        message_id = as_text(message.get("id")) or f"@{len(self.live)}"
        entry = Entry(id=message_id, offset=offset, held=message if is_held else None)
        if message_id not in self.live and is_summary(message):
            self._pending_summary = entry
        self.live[message_id] = entry

    def _apply(self, record: Record, offset: int) -> None:
        """Apply a record that is not a message."""
        fields = record if "sessionId" in record else as_dict(record.get("$set"))
        changes_earlier_messages = "$patch" in record or "$rewindTo" in record or "messages" in fields
        if self.reading.start and changes_earlier_messages:
            raise StartOver

        if message_id := as_text(record.get("$rewindTo")):
            self._rewind_to(message_id)
        elif patch := as_dict(record.get("$patch")):
            self._patch(patch)
        elif fields:
            self._set(fields, offset)
        else:
            kind = record.get("type") or min(record, default="{}")
            self.reading.pass_over(kind)

    def _rewind_to(self, message_id: str) -> None:
        """Drop a message and all later ones. An unknown id drops everything, as it does in Gemini CLI."""
        while self.live:
            dropped_id, _ = self.live.popitem()
            if dropped_id == message_id:
                break

    def _set(self, fields: Record, offset: int) -> None:
        """Merge fields into the header. A list of messages among them replaces all live messages."""
        for key, value in fields.items():
            if key != "messages":
                self.header[key] = value
        messages = fields.get("messages")
        if isinstance(messages, list):
            self._replace_messages(dicts(messages), offset)

    def _replace_messages(self, messages: list[Record], offset: int) -> None:
        old_ids = list(self.live)
        for message in messages:
            self._add(message, offset)
        new_ids = [as_text(message.get("id")) for message in messages]
        removed = set(old_ids).difference(new_ids)
        self._rearrange(removed, new_ids)

    def _patch(self, patch: Record) -> None:
        # A single update may be written directly in the patch.
        for update in [patch, *dicts(patch.get("updates"))]:
            entry = self.live.get(as_text(update.get("id")))
            # Gemini CLI masks old output to save the model's context. A reader still wants that output.
            if entry and MASKED not in str(update):
                entry.patches.append(update)
        removed = set(_ids(patch.get("removeIds")))
        order = _ids(patch.get("orderIds"))
        self._rearrange(removed, order)

    def _rearrange(self, removed: set[str], order: list[str]) -> None:
        """Take out the messages in `removed`, and move those in `order` to the end."""
        before = self.live
        self.live = {key: entry for key, entry in before.items() if key not in removed}
        for key in order:
            if key in self.live:
                self.live[key] = self.live.pop(key)

        if removed and self._pending_summary in self.live.values():
            self._compact([entry for key, entry in before.items() if key in removed])
        elif removed or order:
            self._restore_unsent_prompts(before, set(order))
        self._pending_summary = None

    def _compact(self, removed: list[Entry]) -> None:
        """Move the messages that a summary has replaced to `compacted`.

        The kept messages were written again after the summary, under new ids and without their times and tokens.
        Each such copy is swapped for its original.
        """
        originals: dict[object, list[Entry]] = {}
        for entry in removed:
            fingerprint = _fingerprint(self.message(entry))
            originals.setdefault(fingerprint, []).append(entry)

        for key, entry in reversed(list(self.live.items())):
            if entry is self._pending_summary:
                break
            message = self.message(entry)
            is_copy = "model" not in message and text_of(message.get("content")) != THANKS
            if not is_copy:
                continue
            matches = originals.get(_fingerprint(message))
            if matches:
                self.live[key] = matches.pop()

        kept = set(self.live.values())
        self.compacted += [entry for entry in removed if entry not in kept]

    def _restore_unsent_prompts(self, before: dict[str, Entry], ordered: set[str]) -> None:
        """Put back the prompts that a resume removed because Gemini CLI will not send them again.

        The person did say them, so each returns to its place, ahead of the message that followed it.
        """
        prompts_ahead_of: dict[str, dict[str, Entry]] = {}
        waiting: dict[str, Entry] = {}
        for key, entry in before.items():
            is_kept = key in self.live and (key in ordered or not ordered)
            if is_kept:
                prompts_ahead_of[key] = waiting
                waiting = {}
            elif _is_unsent(self.message(entry)):
                waiting[key] = entry
                self.live.pop(key, None)

        restored: dict[str, Entry] = {}
        for key, entry in self.live.items():
            restored.update(prompts_ahead_of.get(key, {}))
            restored[key] = entry
        self.live = restored | waiting


def is_summary(message: Record) -> bool:
    """Say whether a message is a compaction's summary, which Gemini CLI stores in the user's role."""
    if message.get("type") != "user":
        return False
    text = text_of(message.get("content")).lstrip()
    return text.startswith(SUMMARY_OPENINGS) and SNAPSHOT in text


def _ids(value: object) -> list[str]:
    return [as_text(message_id) for message_id in as_list(value)]


def _patched(message: Record, patch: Record) -> Record:
    """Return a copy of a message with the patch's content and call results."""
    new_results = {}
    for call in dicts(patch.get("toolCalls")):
        new_results[as_text(call.get("id"))] = call.get("result")

    calls = []
    for call in dicts(message.get("toolCalls")):
        result = new_results.get(as_text(call.get("id")))
        calls.append(call | {"result": result} if result else call)

    content = patch.get("content", message.get("content"))
    return message | {"content": content, "toolCalls": calls}


def _is_unsent(message: Record) -> bool:
    """Say whether Gemini CLI drops this prompt on resuming, taking it for a command or a hook's output."""
    if message.get("type") != "user":
        return False
    opening = NEEDS_GUARD.match(text_of(message.get("content")))
    return opening is not None and opening[0].strip() in UNSENT_OPENINGS


def _fingerprint(message: Record) -> tuple[str, int, frozenset[str]]:
    """Return what a message has in common with its copy: its type, its text and the ids of its calls."""
    blocks = blocks_of(message.get("content"))
    calls = [as_dict(block.get("functionCall") or block.get("functionResponse")) for block in blocks]
    calls += dicts(message.get("toolCalls"))
    call_ids = frozenset(as_text(call.get("id")) for call in calls) - {""}
    text = text_of(blocks).strip()
    return as_text(message.get("type")), hash(text), call_ids
