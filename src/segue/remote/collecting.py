"""Keep a job's result, and read it. A result is private: no command prints it."""

import msgspec

from segue.core.errors import SegueError
from segue.remote.inputs import Folder, plain_name
from segue.remote.observing import look
from segue.remote.provider import JobResult
from segue.remote.providers import connect, provider_named
from segue.remote.record import Job, Slot
from segue.remote.status import JobStatus, projection

MAX_RESULT = 256 << 10


def remote_collect(
    alias: str, *, provider: str | None = None, state_dir: Folder = None, apply: bool = False
) -> JobStatus:
    """Keep the result if the job is complete, unless one is kept already. `counters.collected` says whether one is."""
    provider = provider_named(provider)
    plain_name(alias, "alias")
    if not apply:
        return projection(provider, "not_applied")
    slot = Slot(alias, state_dir)
    with slot.held(provider) as job:
        if not job.result and (result := _current(job, slot)):
            job.result = result
            slot.save(job)
        return job.status()


def remote_result(alias: str, *, state_dir: Folder = None) -> JobResult | None:
    """The collected result, if any. No provider is asked."""
    return Slot(alias, state_dir).load().result


def latest_result(alias: str, *, provider: str | None = None, state_dir: Folder = None) -> JobResult | None:
    """The answer to the latest text, if the job is complete now. It is not kept."""
    slot = Slot(alias, state_dir)
    with slot.held(provider_named(provider)) as job:
        return _current(job, slot)


def _current(job: Job, slot: Slot) -> JobResult | None:
    result = look(job, slot, connect(job, slot)).result
    if len(msgspec.json.encode(result)) > MAX_RESULT:
        hint = "Send a message that asks for a shorter summary."
        raise SegueError("too_large", f"The job's result is over {MAX_RESULT >> 10} KiB.", hint)
    return result
