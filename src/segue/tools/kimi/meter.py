"""Read Kimi Code's requests, from its `usage.record` records."""

from collections.abc import Iterator
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.kimi.reader import read_state, usage_limit
from segue.tools.kimi.records import RECORDS, Record
from segue.tools.meter import LogMeter, Refusal, Request
from segue.tools.store import Ref


class KimiMeter(LogMeter):
    """Reads Kimi Code's requests. Kimi Code stores no quota."""

    decoder = RECORDS

    def events_in(self, record: Record, ref: Ref, notes: dict[str, Any]) -> Iterator[Request | Refusal]:
        """Yield the request or the refusal in a record."""
        if record.type == "llm.request":  # a usage record has only the user's alias for the model
            notes["model"] = as_text(record.model)
        elif record.type == "usage.record":
            if "created_at" not in notes:
                notes["created_at"] = as_int(read_state(ref).get("createdAt"))
            yield _request(record, notes)
        elif limit := usage_limit(record):
            yield Refusal(parse_time(record.time), limit.resets_at)


def _request(record: Record, notes: dict[str, Any]) -> Request:
    usage = as_dict(record.usage)
    input_tokens = as_int(usage.get("inputOther"))
    output_tokens = as_int(usage.get("output"))
    cache_reads = as_int(usage.get("inputCacheRead"))
    return Request(
        key=f"{record.time} {input_tokens} {output_tokens} {cache_reads}",  # it has no id, and a fork repeats it
        at=parse_time(record.time),
        model=notes.get("model") or as_text(record.model),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cache_reads,
        cache_write_tokens=as_int(usage.get("inputCacheCreation")),
        is_inherited=as_int(record.time) < notes["created_at"],
        is_aside=record.usage_scope == "session",
    )


METER = KimiMeter
