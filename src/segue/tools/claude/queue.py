"""Find the prompts that are stored only in Claude Code's queue.

A prompt typed during a turn is recorded by a `queue-operation`, with the operation `enqueue`. It leaves the queue by:

- `dequeue`: it starts the next turn, and gets a `user` record.
- `remove`: the model is given it during this turn. Newer versions then write an attachment, but older ones do not.
- `popAll`: the person took it back to edit it.
"""

from collections import deque
from contextlib import suppress
from typing import NamedTuple

from segue.core.coerce import as_dict, as_text
from segue.tools.claude.records import INJECTED_TAGS, Record
from segue.tools.reader import OPENING_TAG

DELIVERY_REASONS = (None, "absorbed_mid_turn")  # only newer versions say why an entry was removed


class Delivered(NamedTuple):
    """A prompt that left the queue for the model."""

    text: str
    timestamp: str

    def record(self) -> Record:
        """Return the attachment that a newer version would have written."""
        attachment = {"type": "queued_command", "prompt": self.text}
        return Record(type="attachment", attachment=attachment, timestamp=self.timestamp)


class Queue:
    """Replays the queue. It must be given the conversation's records in the order of the file."""

    def __init__(self) -> None:
        self._waiting: deque[str] = deque()
        self._unanswered: list[Delivered] = []
        self._answered: dict[str, list[tuple[str, Delivered]]] = {}  # by text: the reply's uuid, and the prompt
        self._last_reply_id: object = None
        self._has_dequeued = False  # since the last prompt

    def is_empty(self) -> bool:
        """Say whether no entry is waiting, either in the queue or for a reply."""
        return not (self._waiting or self._unanswered)

    def prompts_by_reply(self) -> dict[str, list[Delivered]]:
        """Return the prompts that have no record of their own, by the uuid of the reply that followed them."""
        answered = [entry for entries in self._answered.values() for entry in entries]
        by_reply: dict[str, list[Delivered]] = {}
        for reply_uuid, prompt in sorted(answered, key=lambda entry: entry[1].timestamp):
            by_reply.setdefault(reply_uuid, []).append(prompt)
        return by_reply

    def note_operation(self, record: Record) -> None:
        """Take in a `queue-operation` record."""
        text = as_text(record.content)
        if record.operation == "enqueue":
            self._waiting.append(text)
        elif record.operation == "popAll":
            self._waiting.clear()
        elif record.operation == "dequeue":
            self._take(text)
            self._has_dequeued = True
        elif record.operation == "remove":
            text = self._take(text)
            if record.reason in DELIVERY_REASONS and _is_prompt(text):
                self._unanswered.append(Delivered(text, as_text(record.timestamp)))

    def note_message(self, record: Record) -> None:
        """Take in a record that is a message."""
        if record.type == "assistant":
            self._note_reply(record)
        elif self._answered or not self.is_empty():
            self._note_prompt(record)
        elif record.type == "user":
            self._has_dequeued = False

    def _take(self, text: str) -> str:
        """Remove an entry from the queue, and return it. Older versions do not name the entry, and take the oldest."""
        if not text:
            return self._waiting.popleft() if self._waiting else ""
        with suppress(ValueError):
            self._waiting.remove(text)
        return text

    def _note_reply(self, record: Record) -> None:
        """Place the delivered prompts before this reply, unless the reply had already begun."""
        reply_id = as_dict(record.message).get("id")
        is_new_reply = not reply_id or reply_id != self._last_reply_id
        self._last_reply_id = reply_id
        # Queue operations are written at once and messages later, so the file's order alone does not tell.
        while is_new_reply and self._unanswered and self._unanswered[0].timestamp <= as_text(record.timestamp):
            prompt = self._unanswered.pop(0)
            self._answered.setdefault(prompt.text, []).append((as_text(record.uuid), prompt))

    def _note_prompt(self, record: Record) -> None:
        """Forget the entry that this record repeats, so that its prompt is read once."""
        texts = [as_text(block.get("text")) for block in record.blocks() if block.get("type") == "text"]
        if not texts or record.is_meta or record.is_compact_summary:
            return
        repeated = next((prompt for prompt in self._unanswered if prompt.text in texts), None)
        if repeated:
            self._unanswered.remove(repeated)
        elif record.type == "attachment":
            for text in texts:
                if self._answered.get(text):
                    self._answered[text].pop()
        elif self._has_dequeued:
            with suppress(ValueError):  # entries have priorities, so the oldest may not be the one that left
                self._waiting.remove(texts[-1])
        else:  # the person began a turn, so whatever still waited was lost when Claude Code quit
            self._waiting.clear()
        if record.type == "user":
            self._has_dequeued = False


def _is_prompt(text: str) -> bool:
    """Say whether the person typed an entry. The queue also holds notices, such as the end of a background task."""
    tag = OPENING_TAG.match(text)
    is_notice = tag and tag[1] in INJECTED_TAGS
    return bool(text.strip()) and not is_notice
