"""A compaction's summary, and where it belongs. It is recorded after the turns that the model went on seeing."""

from collections import Counter
from typing import Any

from segue.core.coerce import as_text, dicts
from segue.tools.gemini.parts import SNAPSHOT, THANKS, text_of
from segue.tools.qwen.records import Record

COMPACTION = "chat_compression"
INSTRUCTION = "\n\nResume the prior task using the summary above."


def summary_of(compaction: Record) -> str:
    turns = _from_summary(compaction)
    return text_of(turns[0].get("parts")).partition(INSTRUCTION)[0].strip() if turns else ""


class Prompts:
    """The prompts so far. A compaction has the kept ones without their ids, so they are known by their text."""

    def __init__(self) -> None:
        self._seen: list[tuple[str, int]] = []

    def note(self, record: Record) -> None:
        if record.type == "user" and (text := text_of(record.blocks())):
            self._seen.append((as_text(record.uuid), hash(text)))

    def first_kept(self, compaction: Record) -> str:
        turns = _from_summary(compaction)[1:]
        kept = Counter(hash(text_of(turn.get("parts"))) for turn in turns if turn.get("role") == "user")
        first = ""
        for uuid, text in reversed(self._seen):
            if kept[text]:
                kept[text] -= 1
                first = uuid
        return first


def _from_summary(compaction: Record) -> list[dict[str, Any]]:
    """The model's new history from its summary on, or nothing if it has none."""
    turns = dicts(compaction.payload("compressedHistory"))
    texts = [text_of(turn.get("parts")) for turn in turns]
    if THANKS in texts[1:]:
        return turns[texts.index(THANKS, 1) - 1 :]
    return turns if len(turns) == 1 or any(SNAPSHOT in text for text in texts[:1]) else []
