"""Read Cline's requests, from the `metrics` on its replies."""

from collections.abc import Iterator

from segue.core.coerce import as_dict, as_int, as_number, as_text
from segue.core.times import parse_time
from segue.tools.cline.reader import read_manifest, stored_messages, usage_limit
from segue.tools.meter import Bookmark, Meter, Refusal, Request, uncached
from segue.tools.store import Ref


class ClineMeter(Meter):
    """Reads Cline's requests. Cline stores no quota."""

    def read(self, ref: Ref, bookmark: Bookmark) -> Iterator[Request | Refusal]:
        """Yield every request and refusal, because the file is rewritten whole."""
        fork = as_dict(as_dict(read_manifest(ref).get("metadata")).get("fork"))
        forked_at = parse_time(fork.get("forkedAt"))
        for message in stored_messages(ref):
            at = parse_time(message.get("ts"))
            if limit := usage_limit(message):
                yield Refusal(at, limit.resets_at)
            metrics = as_dict(message.get("metrics"))
            if not metrics:
                continue
            cache_reads = as_int(metrics.get("cacheReadTokens"))
            cache_writes = as_int(metrics.get("cacheWriteTokens"))
            yield Request(
                key=f"{message.get('id')} {message.get('ts')}",
                at=at,
                model=as_text(as_dict(message.get("modelInfo")).get("id")),
                input_tokens=uncached(as_int(metrics.get("inputTokens")), cache_reads, cache_writes),
                output_tokens=as_int(metrics.get("outputTokens")),
                cache_read_tokens=cache_reads,
                cache_write_tokens=cache_writes,
                recorded_cost=as_number(metrics.get("cost")) or None,
                is_inherited=bool(at and forked_at and at < forked_at),
            )


METER = ClineMeter
