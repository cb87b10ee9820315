"""Look at a job, and decide what its state is. Nothing here changes anything at the provider."""

import time
from typing import NamedTuple

import msgspec

from segue.core.http import ServiceError
from segue.remote.inputs import Folder, plain_name
from segue.remote.provider import JobResult, Observation, Phase, Provider
from segue.remote.providers import connect, provider_named
from segue.remote.record import Job, Slot
from segue.remote.status import JobStatus, projection

WAKING_SECONDS = 120
WITHOUT_RESULT: dict[Phase, str] = {
    "starting": "starting",
    "working": "working",
    "finished": "result_missing",
    "idle": "suspended",
    "waiting_for_user": "user_input_required",
    "terminated": "terminated",
    "archived": "archived",
}
WHATEVER_THE_RESULT: dict[Phase, str] = {
    "waiting_for_approval": "approval_required",
    "suspended": "suspended",
    "limit_reached": "limit_reached",
    "failed": "failed",
    "unknown": "unknown_state",
}


class Sight(NamedTuple):
    """`result` is there only if the job is complete."""

    has_ended: bool = False
    result: JobResult | None = None


def remote_status(
    alias: str, *, provider: str | None = None, state_dir: Folder = None, dry_run: bool = False
) -> JobStatus:
    """Ask the provider how the job stands. If its dispatch was cut off, look for it."""
    provider = provider_named(provider)
    plain_name(alias, "alias")
    if dry_run:
        return projection(provider, "dry_run")
    slot = Slot(alias, state_dir)
    with slot.held(provider) as job:
        look(job, slot, connect(job, slot))
        return job.status()


def look(job: Job, slot: Slot, provider: Provider) -> Sight:
    """Bring the record up to date. The caller holds its lock."""
    if not job.id:
        job.id, job.reason = _recovered(job, provider)
        slot.save(job)
    if not job.id:
        return Sight()
    seen = provider.get(job.id)
    reason, result = _judged(job, seen)
    if reason != job.reason:
        job.reason = reason
        slot.save(job)
    return Sight(seen.phase == "terminated", result)


def _recovered(job: Job, provider: Provider) -> tuple[str | None, str]:
    try:
        ids, is_whole = provider.reconcile(job.tag)
    except ServiceError as error:
        if error.code == "unauthorized":  # which the user can mend
            raise
        ids, is_whole = set(), False
    if len(ids) > 1:
        return None, "several_matches"
    if not is_whole:
        return None, "listing_incomplete"
    return (ids.pop(), "starting") if ids else (None, "no_match")


def _judged(job: Job, seen: Observation) -> tuple[str, JobResult | None]:
    if seen.phase in WHATEVER_THE_RESULT:
        return WHATEVER_THE_RESULT[seen.phase], None
    try:
        result = msgspec.convert(seen.output, JobResult)
    except msgspec.ValidationError:
        return WITHOUT_RESULT[seen.phase], None
    if result.request == job.latest_request():
        return "result_ready", result
    # Just after a message, the provider may still show how the turn before it ended.
    is_waking = (last := job.last_message()) and time.time() - last.at < WAKING_SECONDS
    if is_waking and seen.phase in ("finished", "idle", "waiting_for_user"):
        return "message_sent", None
    return WITHOUT_RESULT[seen.phase], None
