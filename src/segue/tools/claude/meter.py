"""Read Claude Code's requests. A reply has a record for each of its blocks, and the last has the full counts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.claude import quota
from segue.tools.claude.store import SUBAGENT_PREFIX
from segue.tools.meter import LogMeter, Refusal, Request
from segue.tools.quota import QuotaReading
from segue.tools.store import Ref

OWN_REPLY = "<synthetic>"  # the model of a reply that Claude Code wrote itself, such as an error


class _Reply(Struct, gc=False):
    id: Any = None
    model: Any = None
    usage: Any = None


class _Record(Struct, gc=False, rename="camel"):
    type: Any = None
    uuid: Any = None
    timestamp: Any = None
    message: _Reply | str | None = None
    session_id: Any = None
    request_session_id: Any = None
    is_sidechain: Any = None
    api_error: Any = None
    quota_limits: Any = None


class ClaudeMeter(LogMeter):
    """Reads Claude Code's requests, limits and quota."""

    decoder = Decoder(_Record)

    def events_in(self, record: _Record, ref: Ref, notes: dict[str, Any]) -> Iterator[Request | Refusal]:
        """Yield the request or the refusal that a reply's record stands for."""
        reply = record.message
        if record.type != "assistant" or not isinstance(reply, _Reply):
            return
        if record.api_error == "usage_limit_reached":
            resets_at = as_dict(record.quota_limits).get("resetsAt")
            yield Refusal(parse_time(record.timestamp), parse_time(resets_at))
        if reply.model != OWN_REPLY:
            yield _request(record, reply, ref)

    def quota(self) -> list[QuotaReading]:
        """Return the windows that recent limits found used up."""
        readings = []
        for record in self.recent_records(b'"quotaLimits"'):
            if read_at := parse_time(record.timestamp):
                readings += quota.from_limit_info(as_dict(record.quota_limits), read_at)
        return readings

    def status_line_file(self) -> Path:
        """Return the user's settings file."""
        return self.tool.store.root / "settings.json"

    def quota_in_status(self, status: dict[str, Any]) -> list[QuotaReading]:
        """Return the readings in the status line's input."""
        return quota.from_status_line(status)


def _request(record: _Record, reply: _Reply, ref: Ref) -> Request:
    usage = as_dict(reply.usage)
    hour_writes = as_dict(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")
    is_in_subagent_file = ref.id.startswith(SUBAGENT_PREFIX)
    return Request(
        key=as_text(reply.id or record.uuid),
        at=parse_time(record.timestamp),
        model=as_text(reply.model),
        input_tokens=as_int(usage.get("input_tokens")),
        output_tokens=as_int(usage.get("output_tokens")),
        cache_read_tokens=as_int(usage.get("cache_read_input_tokens")),
        cache_write_tokens=as_int(usage.get("cache_creation_input_tokens")),
        hour_cache_write_tokens=as_int(hour_writes),
        speed="fast" if usage.get("speed") == "fast" else "",
        is_inherited=record.request_session_id not in (None, record.session_id),
        is_aside=bool(record.is_sidechain) and not is_in_subagent_file,
    )


METER = ClaudeMeter
