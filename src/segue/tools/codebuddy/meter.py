"""Read CodeBuddy Code's requests. Each record of a reply may repeat its token counts, in one of two shapes."""

from collections.abc import Iterator
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.times import parse_time
from segue.tools.codebuddy.store import location_of
from segue.tools.meter import LogMeter, Request, uncached
from segue.tools.store import Ref


class CodeBuddyMeter(LogMeter):
    """Reads CodeBuddy Code's requests. CodeBuddy stores no quota."""

    def events_in(self, record: dict[str, Any], ref: Ref, notes: dict[str, Any]) -> Iterator[Request]:
        """Yield the request of a record that has token counts."""
        details = as_dict(record.get("providerData"))
        if usage := as_dict(details.get("usage")):
            input_tokens = as_int(usage.get("inputTokens"))
            output_tokens = as_int(usage.get("outputTokens"))
            cache_reads = sum(as_int(part.get("cached_tokens")) for part in dicts(usage.get("inputTokensDetails")))
        elif usage := as_dict(as_dict(record.get("message")).get("usage")):
            input_tokens = as_int(usage.get("input_tokens"))
            output_tokens = as_int(usage.get("output_tokens"))
            cache_reads = as_int(usage.get("cache_read_input_tokens"))
        else:
            return

        # A sub-agent's records never carry its own id, while a fork's inherited records keep their parent's id.
        has_other_id = record.get("sessionId") not in (None, ref.id)
        yield Request(
            key=as_text(details.get("messageId") or record.get("id")),
            at=parse_time(record.get("timestamp")),
            model=as_text(details.get("model")),
            input_tokens=uncached(input_tokens, cache_reads),
            output_tokens=output_tokens,
            cache_read_tokens=cache_reads,
            is_inherited=has_other_id and not location_of(ref).parent,
        )


METER = CodeBuddyMeter
