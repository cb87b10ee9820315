"""Replay a log in which later records replace, patch, remove and reorder the earlier ones."""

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


class Entry(Struct, eq=False, gc=False):
    """A message. One that is not `held` is read again from `offset` when its turn comes."""

    id: str
    offset: int
    held: Record | None
    patches: list[Record] = []


class Log:
    """The records between two offsets. `compacted` holds the messages that the model no longer sees."""

    def __init__(self, path: str, reading: Reading, start: int = 0, end: int | None = None) -> None:
        self.path, self.reading = path, reading
        self.header: Record = {}
        self.live: dict[str, Entry] = {}
        self.compacted: list[Entry] = []
        self._summary: Entry | None = None  # one that has yet to take the place of what it stands for
        for offset, record in self._records(start, end):
            if as_text(record.get("id")) and "$patch" not in record:
                self._add(record, offset, is_held=offset - start < HELD)
            else:
                self._apply(record, offset)

    def entries(self) -> list[Entry]:
        return [*self.compacted, *self.live.values()]

    def message(self, entry: Entry) -> Record:
        again = jsonl.records(self.path, jsonl.OBJECTS, Counter(), entry.offset, entry.offset + 1)
        message = entry.held or next(record for _, record in again if record.get("id") == entry.id)
        for patch in entry.patches:
            results = {as_text(call.get("id")): call.get("result") for call in dicts(patch.get("toolCalls"))}
            calls = [
                call | {"result": result} if (result := results.get(as_text(call.get("id")))) else call
                for call in dicts(message.get("toolCalls"))
            ]
            message = message | {"content": patch.get("content", message.get("content")), "toolCalls": calls}
        return message

    def _records(self, start: int, end: int | None) -> Iterator[tuple[int, Record]]:
        if self.path.endswith(".jsonl"):
            return jsonl.records(self.path, jsonl.OBJECTS, self.reading.skipped, start, end)
        # The older format is one object: a header with all the messages in it.
        if not isinstance(whole := jsonl.loads(Path(self.path).read_bytes()), dict):
            raise ValueError("it is not a JSON object")
        return iter([(0, {"$set": whole})])

    def _add(self, message: Record, offset: int, is_held: bool = True) -> None:
        entry = Entry(as_text(message.get("id")) or f"@{len(self.live)}", offset, message if is_held else None)
        if entry.id not in self.live and is_summary(message):
            self._summary = entry
        self.live[entry.id] = entry

    def _apply(self, record: Record, offset: int) -> None:
        fields = record if "sessionId" in record else as_dict(record.get("$set"))
        if self.reading.start and ("$patch" in record or "$rewindTo" in record or "messages" in fields):
            raise StartOver
        if wanted := as_text(record.get("$rewindTo")):
            while self.live and self.live.popitem()[0] != wanted:
                pass
        elif patch := as_dict(record.get("$patch")):
            self._patch(patch)
        elif fields:
            self.header |= {key: value for key, value in fields.items() if key != "messages"}
            if isinstance(messages := fields.get("messages"), list):
                self._replace(dicts(messages), offset)
        else:
            self.reading.pass_over(record.get("type") or min(record, default="{}"))

    def _replace(self, messages: list[Record], offset: int) -> None:
        before = list(self.live)
        for message in messages:
            self._add(message, offset)
        ids = [as_text(message.get("id")) for message in messages]
        kept = set(ids)
        self._arrange([each for each in before if each not in kept], ids)

    def _patch(self, patch: Record) -> None:
        for update in [patch, *dicts(patch.get("updates"))]:
            # Masking spares the model old output, which a reader still wants.
            if (entry := self.live.get(as_text(update.get("id")))) and MASKED not in str(update):
                entry.patches.append(update)
        removed, order = ([as_text(each) for each in as_list(patch.get(key))] for key in ("removeIds", "orderIds"))
        self._arrange(removed, order)

    def _arrange(self, removed: list[str], order: list[str]) -> None:
        """Take out `removed`, and move `order` to the end."""
        gone, before = set(removed), list(self.live.items())
        self.live = {key: entry for key, entry in before if key not in gone}
        self.live |= [(key, self.live.pop(key)) for key in order if key in self.live]
        if gone and self._summary in self.live.values():
            self._compact([entry for key, entry in before if key in gone])
        elif gone or order:
            self._restore(before, set(order))
        self._summary = None

    def _compact(self, removed: list[Entry]) -> None:
        """The kept messages were written again under new ids, without their times and tokens: use the originals."""
        originals: dict[object, list[Entry]] = {}
        for entry in removed:
            originals.setdefault(_likeness(self.message(entry)), []).append(entry)
        for key, entry in reversed(list(self.live.items())):
            if entry is self._summary:
                break
            message = self.message(entry)
            is_copy = "model" not in message and text_of(message.get("content")) != THANKS
            if is_copy and (same := originals.get(_likeness(message))):
                self.live[key] = same.pop()
        kept = set(self.live.values())
        self.compacted += [entry for entry in removed if entry not in kept]

    def _restore(self, before: list[tuple[str, Entry]], ordered: set[str]) -> None:
        """Resuming removes the prompts that Gemini CLI will not send again. They were said, and keep their places."""
        ahead_of: dict[str, list[tuple[str, Entry]]] = {}
        waiting: list[tuple[str, Entry]] = []
        for key, entry in before:
            if key in self.live and (key in ordered or not ordered):
                ahead_of[key], waiting = waiting, []
            elif _is_unsent(self.message(entry)):
                waiting.append((key, entry))
                self.live.pop(key, None)
        self.live = dict([each for pair in self.live.items() for each in (*ahead_of.get(pair[0], ()), pair)] + waiting)


def is_summary(message: Record) -> bool:
    """The model may put its notes ahead of the snapshot. `NEEDS_GUARD` must match each of these openings."""
    text = text_of(message.get("content")).lstrip() if message.get("type") == "user" else ""
    return text.startswith((SNAPSHOT, "<scratchpad>", "```xml")) and SNAPSHOT in text


def _is_unsent(message: Record) -> bool:
    opening = NEEDS_GUARD.match(text_of(message.get("content")))
    return message.get("type") == "user" and opening is not None and opening[0].strip() in ("/", "?", "<hook_context>")


def _likeness(message: Record) -> tuple[str, int, frozenset[str]]:
    """What a message has in common with its copy."""
    content = blocks_of(message.get("content"))
    calls = [as_dict(block.get("functionCall") or block.get("functionResponse")) for block in content]
    ids = frozenset(as_text(call.get("id")) for call in calls + dicts(message.get("toolCalls"))) - {""}
    return as_text(message.get("type")), hash(text_of(content).strip()), ids
