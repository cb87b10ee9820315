"""Read Pi's requests, which are its replies and its compactions."""

from collections.abc import Iterator
from typing import Any

from segue.core.coerce import as_dict, as_int, as_number, as_text
from segue.core.times import parse_time
from segue.tools.meter import LogMeter, Request
from segue.tools.store import Ref


class PiMeter(LogMeter):
    """Reads Pi's requests. Pi stores no quota."""

    def events_in(self, record: dict[str, Any], ref: Ref, notes: dict[str, Any]) -> Iterator[Request]:
        """Yield the request of an entry that has token counts."""
        at = parse_time(record.get("timestamp"))
        if record.get("type") == "session" and record.get("parentSession") and at:
            notes["forked_at"] = at.timestamp()

        message = as_dict(record.get("message"))
        usage = as_dict(record.get("usage") or message.get("usage"))
        if not usage:
            return
        notes["model"] = as_text(message.get("model")) or notes.get("model", "")  # a compaction names no model
        yield Request(
            key=f"{record.get('id')} {record.get('timestamp')}",  # an id alone is only eight digits
            at=at,
            model=notes["model"],
            input_tokens=as_int(usage.get("input")),
            output_tokens=as_int(usage.get("output")),
            cache_read_tokens=as_int(usage.get("cacheRead")),
            cache_write_tokens=as_int(usage.get("cacheWrite")),
            hour_cache_write_tokens=as_int(usage.get("cacheWrite1h")),
            recorded_cost=as_number(as_dict(usage.get("cost")).get("total")),
            is_inherited=at is not None and at.timestamp() < notes.get("forked_at", 0),
            is_aside=message.get("role") != "assistant",
        )


METER = PiMeter
