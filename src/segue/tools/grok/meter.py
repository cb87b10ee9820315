"""Read Grok Build's requests. It stores only their sum for each turn and model, so such a sum counts as one request."""

from collections.abc import Iterator
from typing import Any

from segue.core.coerce import as_dict, as_int
from segue.core.times import parse_time
from segue.tools.grok.updates import TURN_END, is_subagent, summary_of, update_of
from segue.tools.meter import LogMeter, Refusal, Request, uncached
from segue.tools.store import Ref

TICKS_PER_DOLLAR = 10**10


class GrokMeter(LogMeter):
    """Reads Grok Build's turns. Grok Build stores no quota."""

    def events_in(self, record: dict[str, Any], ref: Ref, notes: dict[str, Any]) -> Iterator[Request | Refusal]:
        """Yield a finished turn's requests. A sub-agent has none, because its parent's turn includes them."""
        update = update_of(record)
        if update.kind != TURN_END:
            return
        summary = summary_of(ref)
        if is_subagent(summary):
            return
        if update.fields.get("stop_reason") == "rate_limit":
            yield Refusal(update.at, resets_at=None)

        forked_at = parse_time(summary.get("forked_at"))
        usage_by_model = as_dict(as_dict(update.fields.get("usage")).get("modelUsage"))
        for model, stored in usage_by_model.items():
            usage = as_dict(stored)
            cache_reads = as_int(usage.get("cachedReadTokens"))
            cache_writes = as_int(usage.get("cacheCreationTokens"))
            ticks = 0 if usage.get("costIsPartial") else as_int(usage.get("costUsdTicks"))
            yield Request(
                key=f"{update.fields.get('prompt_id')} {model}",
                at=update.at,
                model=model,
                input_tokens=uncached(as_int(usage.get("inputTokens")), cache_reads, cache_writes),
                output_tokens=as_int(usage.get("outputTokens")),
                cache_read_tokens=cache_reads,
                cache_write_tokens=cache_writes,
                recorded_cost=ticks / TICKS_PER_DOLLAR if ticks else None,
                is_inherited=bool(forked_at and update.at and update.at < forked_at),
                is_aside=as_int(usage.get("modelCalls")) > 1,  # a sum does not show how full the context is
            )


METER = GrokMeter
