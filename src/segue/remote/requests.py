"""Send a job a message, or cancel it, at most once for a key."""

import time
from contextlib import suppress

from segue.core.errors import SegueError
from segue.core.http import ServiceError
from segue.remote import inputs
from segue.remote.inputs import Folder
from segue.remote.observing import Sight, look
from segue.remote.provider import Provider
from segue.remote.providers import admitted, connect, never_happened, provider_named, require_allowed
from segue.remote.record import Job, Kind, Request, Slot
from segue.remote.status import JobStatus, projection

MAX_KEYS = 128


def remote_message(
    alias: str,
    *,
    request: str,
    input_file: Folder = None,
    text: str | None = None,
    acknowledge_delivered: bool = False,
    provider: str | None = None,
    state_dir: Folder = None,
    apply: bool = False,
    cwd: Folder = None,
) -> JobStatus:
    """From then on, only a result that answers this message makes the job complete."""
    provider, key = provider_named(provider), _key_of(alias, request)
    if not acknowledge_delivered:
        inputs.check_source(input_file, text)
    if not apply:
        return projection(provider, "not_applied")
    if acknowledge_delivered:
        return _acknowledge(Slot(alias, state_dir), provider, "message", key)
    provider = admitted(provider, alias, state_dir, cwd)
    return _request(Slot(alias, state_dir), provider, "message", key, inputs.text_of(input_file, text, cwd))


def remote_cancel(
    alias: str,
    *,
    request: str,
    acknowledge_delivered: bool = False,
    provider: str | None = None,
    state_dir: Folder = None,
    apply: bool = False,
) -> JobStatus:
    """End the job for good. It needs neither the role nor the allow-list, so that paid work can always be stopped."""
    provider, key = provider_named(provider), _key_of(alias, request)
    if not apply:
        return projection(provider, "not_applied")
    slot = Slot(alias, state_dir)
    if acknowledge_delivered:
        return _acknowledge(slot, provider, "cancel", key)
    return _request(slot, provider, "cancel", key, "")


def _key_of(alias: str, request: str) -> str:
    inputs.plain_name(alias, "alias")
    return inputs.plain_name(request, "request key")


def _request(slot: Slot, provider: str | None, kind: Kind, key: str, text: str) -> JobStatus:
    with slot.held(provider) as job:
        service = connect(job, slot)
        if earlier := _earlier(job, kind, key):
            if earlier.content != job.fingerprint(text):
                raise _key_taken()
            return job.status()
        if job.unresolved():
            raise SegueError("request_unresolved", "An earlier request was cut off.", job.status().advice)
        if len(job.requests) >= MAX_KEYS:
            raise SegueError("too_large", f"The job has had its {MAX_KEYS} requests.", "Go on at the provider.")
        if kind == "message":
            require_allowed(job)
        _send(job, slot, service, Request(kind, job.fingerprint(key), job.fingerprint(text), time.time()), text)
        return job.status()


def _send(job: Job, slot: Slot, provider: Provider, request: Request, text: str) -> None:
    # A provider may refuse to touch an ended job in a way that cannot be told from a lost reply. So look first.
    sight = Sight()
    with suppress(ServiceError):
        sight = look(job, slot, provider)
    if not job.id:
        raise SegueError("job_uncertain", "The job has not been found since its dispatch.", job.status().advice)
    if sight.has_ended and request.kind == "message":
        raise SegueError("job_ended", "The job has ended, and takes no message.", "Dispatch one under a new alias.")
    job.requests.append(request)
    slot.save(job)
    try:
        if request.kind == "message":
            provider.message(job.id, text, request.id)
        elif not sight.has_ended:
            provider.cancel(job.id)
    except ServiceError as error:
        if never_happened(error):
            job.requests.remove(request)
            slot.save(job)
            raise
    else:
        _finish(job, slot, request)


def _acknowledge(slot: Slot, provider: str | None, kind: Kind, key: str) -> JobStatus:
    """It takes the user's word, and asks the provider nothing."""
    with slot.held(provider) as job:
        if not (request := _earlier(job, kind, key)):
            raise SegueError("not_found", "The job has no request with that key.", "Give the interrupted one's key.")
        if not request.is_done:
            _finish(job, slot, request)
        return job.status()


def _finish(job: Job, slot: Slot, request: Request) -> None:
    request.is_done = True
    if request.kind == "message":
        job.reason = "message_sent"
    elif job.reason != "result_ready":  # a result outlasts the job
        job.reason = "terminated"
    slot.save(job)


def _earlier(job: Job, kind: Kind, key: str) -> Request | None:
    fingerprint = job.fingerprint(key)
    found = next((each for each in job.requests if each.key == fingerprint), None)
    if found and found.kind != kind:
        raise _key_taken()
    return found


def _key_taken() -> SegueError:
    return SegueError("request_changed", "That key was used for another request.", "Give a new request a new key.")
