"""Read Copilot CLI's requests. Newer versions record each request, and older versions only a total at each exit."""

from collections.abc import Iterator
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.meter import LogMeter, Refusal, Request, uncached
from segue.tools.store import Ref

LIMIT_TYPES = ("rate_limit", "quota")


class CopilotMeter(LogMeter):
    """Reads Copilot CLI's requests and limits. Its `cost` field is a multiplier and not dollars, so it is unused."""

    def events_in(self, record: dict[str, Any], ref: Ref, notes: dict[str, Any]) -> Iterator[Request | Refusal]:
        """Yield the requests or the refusal in an event."""
        kind = record.get("type")
        data = as_dict(record.get("data"))
        if kind == "session.usage_record":
            notes["has_usage_records"] = True
            usage = as_dict(data.get("usage"))
            accounting = as_dict(usage.get("accounting"))
            is_subagent = bool(record.get("agentId"))
            if not is_subagent:  # a sub-agent's record is inherited if the reply that started the sub-agent was
                notes["is_inherited"] = accounting.get("sourceSessionId") not in (None, ref.id)
            key = as_text(accounting.get("usageId") or record.get("id"))
            request = _request(key, record, as_text(usage.get("model")), usage)
            yield request._replace(is_inherited=notes.get("is_inherited", False), is_aside=is_subagent)
        elif kind == "session.shutdown" and not notes.get("has_usage_records"):
            for model, metrics in as_dict(data.get("modelMetrics")).items():
                # Each total replaces the earlier total, since it has the same key.
                total = _request(f"{ref.id} {model}", record, model, as_dict(as_dict(metrics).get("usage")))
                yield total._replace(is_aside=True)  # a total says nothing about the context
        elif kind == "session.error" and data.get("errorType") in LIMIT_TYPES:
            yield Refusal(parse_time(record.get("timestamp")), resets_at=None)


def _request(key: str, event: dict[str, Any], model: str, usage: dict[str, Any]) -> Request:
    cache_reads = as_int(usage.get("cacheReadTokens"))
    cache_writes = as_int(usage.get("cacheWriteTokens"))
    return Request(
        key=key,
        at=parse_time(event.get("timestamp")),
        model=model,
        input_tokens=uncached(as_int(usage.get("inputTokens")), cache_reads, cache_writes),
        output_tokens=as_int(usage.get("outputTokens")),
        cache_read_tokens=cache_reads,
        cache_write_tokens=cache_writes,
        window=as_int(usage.get("maxPromptTokens")) or None,
    )


METER = CopilotMeter
