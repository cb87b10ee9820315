"""Read Gemini CLI's requests. A reply is written again each time that it changes, under the same id."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.times import parse_time
from segue.tools.meter import Bookmark, LogMeter, Refusal, Request, uncached
from segue.tools.store import Ref


class GeminiMeter(LogMeter):
    """Reads Gemini CLI's requests. It stores neither limits nor quota."""

    def read(self, ref: Ref, bookmark: Bookmark) -> Iterator[Request | Refusal]:
        """Yield the requests. An older `.json` file is one object, so it is always read whole."""
        if not ref.path.endswith(".json"):
            return super().read(ref, bookmark)
        whole_file = as_dict(jsonl.loads(Path(ref.path).read_bytes()))
        return self.events_in(whole_file, ref, bookmark.notes)

    def events_in(self, record: dict[str, Any], ref: Ref, notes: dict[str, Any]) -> Iterator[Request]:
        """Yield the request of a reply, or of each reply in a record that sets all the messages."""
        all_messages = record.get("messages") or as_dict(record.get("$set")).get("messages")
        for message in [record, *dicts(all_messages)]:
            if tokens := as_dict(message.get("tokens")):
                yield _request(message, tokens)


def _request(reply: dict[str, Any], tokens: dict[str, Any]) -> Request:
    cache_reads = as_int(tokens.get("cached"))
    return Request(
        key=f"{reply.get('id')} {reply.get('timestamp')}",
        at=parse_time(reply.get("timestamp")),
        model=as_text(reply.get("model")),
        input_tokens=uncached(as_int(tokens.get("input")), cache_reads) + as_int(tokens.get("tool")),
        output_tokens=as_int(tokens.get("output")) + as_int(tokens.get("thoughts")),
        cache_read_tokens=cache_reads,
    )


METER = GeminiMeter
