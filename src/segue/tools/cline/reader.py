"""Read a Cline conversation into Segue's model. Its messages are one JSON document, which is decoded whole."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from segue.conversation.model import Message
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.times import parse_time
from segue.tools.cline.parts import Content, text_of
from segue.tools.cline.store import COMPACTION_SUFFIX, MANIFEST_SUFFIX
from segue.tools.failures import failure_in, reset_time_in
from segue.tools.reader import Glance, Reader, Reading, ending_at, first_prompt
from segue.tools.store import Ref

Stored = dict[str, Any]


class ClineReader(Reader):
    """Reads Cline's conversations."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from its manifest and its messages."""
        manifest = read_manifest(ref)
        stored = stored_messages(ref)
        messages = list(_messages(stored, Reading()))
        updated_at, ending = _find_ending(stored, messages)
        folder_name = Path(ref.path).parent.name
        is_sub_agent = ref.id != folder_name
        name = "" if is_sub_agent else as_text(as_dict(manifest.get("metadata")).get("title"))
        started_at = messages[0].at if messages else None
        return Glance(
            title=name or first_prompt(messages),
            workspace=as_text(manifest.get("cwd")) or None,
            started_at=started_at or parse_time(manifest.get("started_at")),
            updated_at=updated_at,
            ending=ending,
            parent=folder_name if is_sub_agent else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, always from the start."""
        return _messages(_with_summary(ref, stored_messages(ref)), reading)


def stored_messages(ref: Ref) -> list[Stored]:
    """Return the messages as they are stored. Raises ValueError if the file is damaged."""
    document = jsonl.loads(Path(ref.path).read_bytes())
    messages = document.get("messages") if isinstance(document, dict) else document
    if not isinstance(messages, list):
        raise ValueError("it is not a JSON list of messages")
    return dicts(messages)


def read_manifest(ref: Ref) -> Stored:
    """Return the conversation's manifest. A sub-agent has its parent's manifest."""
    folder = Path(ref.path).parent
    return jsonl.read_object(folder / f"{folder.name}{MANIFEST_SUFFIX}")


def _with_summary(ref: Ref, stored: list[Stored]) -> list[Stored]:
    """Insert the newest compaction's summary before the messages that were kept with it."""
    compaction = jsonl.read_object(Path(ref.path).with_name(f"{ref.id}{COMPACTION_SUFFIX}"))
    replacement = dicts(compaction.get("messages"))
    summaries = [each for each in replacement if _metadata(each).get("kind") == "compaction_summary"]
    sent = [each for each in stored if not _metadata(each).get("displayOnly")]
    covered_count = as_int(compaction.get("source_message_count"))
    if not summaries or covered_count > len(sent):  # the second means that a checkpoint was restored since
        return stored

    kept_count = len(replacement) - replacement.index(summaries[-1]) - 1
    position = max(covered_count - kept_count, 0)
    return [*sent[:position], summaries[-1], *sent[position:]]


def _metadata(message: Stored) -> Stored:
    return as_dict(message.get("metadata"))


def _messages(stored: list[Stored], reading: Reading) -> Iterator[Message]:
    content = Content(reading)
    for message in stored:
        metrics = as_dict(message.get("metrics"))
        reading.spend(
            input_tokens=as_int(metrics.get("inputTokens")),
            output_tokens=as_int(metrics.get("outputTokens")),
            cached_tokens=as_int(metrics.get("cacheReadTokens")),
        )
        if parts := content.parts(message):
            yield Message(
                role="assistant" if message.get("role") == "assistant" else "user",
                parts=parts,
                at=parse_time(message.get("ts")),
                model=as_text(as_dict(message.get("modelInfo")).get("id")) or None,
                plan_mode=content.plan_mode,
            )


def _find_ending(stored: list[Stored], messages: list[Message]) -> tuple[datetime | None, Ending | None]:
    """Return the time of the last message, and how the conversation stopped there."""
    if stored and (limit := usage_limit(stored[-1])):
        return parse_time(stored[-1].get("ts")), limit
    for message in reversed(messages):
        if ending := ending_at(message):
            return message.at, ending
    return None, None


def usage_limit(message: Stored) -> Ending | None:
    """Return the usage limit that a stored error tells of. Cline keeps only the error's words."""
    if _metadata(message).get("displayRole") != "error":
        return None
    words = text_of(message)
    if failure_in(words) != "usage_limit":
        return None
    return Ending("usage_limit", reset_time_in(words, parse_time(message.get("ts"))))


READER = ClineReader
