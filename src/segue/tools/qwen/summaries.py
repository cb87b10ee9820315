"""Find a compaction's summary, and the place in the conversation where it belongs.

A compaction record holds the model's whole new history: the summary, a canned reply, and the turns that were kept.
The record is written after those kept turns, but the summary belongs before them.
"""

from collections import Counter
from typing import Any

from segue.core.coerce import as_text, dicts
from segue.tools.gemini.parts import SNAPSHOT, THANKS, text_of
from segue.tools.qwen.records import Record

COMPACTION = "chat_compression"
RESUME_INSTRUCTION = "\n\nResume the prior task using the summary above."


def summary_of(compaction: Record) -> str:
    """Return a compaction's summary without the instruction that follows it, or "" if it has no summary."""
    turns = _history_from_summary(compaction)
    if not turns:
        return ""
    summary, _, _ = text_of(turns[0].get("parts")).partition(RESUME_INSTRUCTION)
    return summary.strip()


class Prompts:
    """The prompts read so far. A compaction repeats the kept prompts without their ids, so they are matched by text."""

    def __init__(self) -> None:
        self._seen: list[tuple[str, int]] = []  # each prompt's id, and a hash of its text

    def note(self, record: Record) -> None:
        """Remember a record if it is a prompt."""
        if record.type != "user":
            return
        text = text_of(record.blocks())
        if text:
            self._seen.append((as_text(record.uuid), hash(text)))

    def first_kept(self, compaction: Record) -> str:
        """Return the id of the earliest prompt that a compaction kept, or "" if it kept none."""
        unmatched: Counter[int] = Counter()
        for turn in _history_from_summary(compaction)[1:]:
            if turn.get("role") == "user":
                unmatched[hash(text_of(turn.get("parts")))] += 1

        first = ""
        for uuid, text_hash in reversed(self._seen):
            if unmatched[text_hash]:
                unmatched[text_hash] -= 1
                first = uuid
        return first


def _history_from_summary(compaction: Record) -> list[dict[str, Any]]:
    """Return the model's new history, starting at the summary. It is empty if there is no summary."""
    turns = dicts(compaction.payload("compressedHistory"))
    if not turns:
        return []
    texts = [text_of(turn.get("parts")) for turn in turns]
    if THANKS in texts[1:]:
        summary_index = texts.index(THANKS, 1) - 1
        return turns[summary_index:]
    starts_with_summary = len(turns) == 1 or SNAPSHOT in texts[0]
    return turns if starts_with_summary else []
