"""Read Qwen Code's requests, from the token counts on its replies."""

from collections.abc import Iterator
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.meter import LogMeter, Request, uncached
from segue.tools.store import Ref


class QwenMeter(LogMeter):
    """Reads Qwen Code's requests. Qwen Code stores no quota."""

    def events_in(self, record: dict[str, Any], ref: Ref, notes: dict[str, Any]) -> Iterator[Request]:
        """Yield the request of a reply."""
        usage = as_dict(record.get("usageMetadata"))
        if not usage:
            return
        input_tokens = as_int(usage.get("promptTokenCount"))
        cache_reads = as_int(usage.get("cachedContentTokenCount"))
        # Some providers count reasoning within the reply's tokens and some do not. The total always includes it.
        all_output = as_int(usage.get("totalTokenCount")) - input_tokens
        yield Request(
            key=as_text(record.get("uuid")),
            at=parse_time(record.get("timestamp")),
            model=as_text(record.get("model")),
            input_tokens=uncached(input_tokens, cache_reads),
            output_tokens=max(all_output, as_int(usage.get("candidatesTokenCount"))),
            cache_read_tokens=cache_reads,
            window=as_int(record.get("contextWindowSize")) or None,
            is_inherited=bool(record.get("forkedFrom")),
        )


METER = QwenMeter
