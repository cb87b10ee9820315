"""Send a job a message, or cancel it, at most once for a key."""

import time
from contextlib import suppress

from segue.core.errors import SegueError
from segue.core.http import ServiceError
from segue.remote import inputs
from segue.remote.inputs import Folder
from segue.remote.jobs import Outcome, refresh
from segue.remote.provider import Provider
from segue.remote.providers import builder_provider, connect, never_happened, provider_named, require_allowed
from segue.remote.record import Job, Kind, Request, Slot
from segue.remote.status import JobStatus, status_of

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
    """Send a job more instructions, at most once for the key `request`. Without `apply`, only return a preview.

    Afterwards, only a result that answers this message makes the job complete.
    With `acknowledge_delivered`, send nothing, and record that the interrupted message did arrive.
    """
    provider = provider_named(provider)
    key = _key_of(alias, request)
    if not acknowledge_delivered:
        inputs.check_source(input_file, text)
    if not apply:
        return status_of(provider, "not_applied")
    if acknowledge_delivered:
        return _acknowledge(Slot(alias, state_dir), provider, "message", key)
    provider = builder_provider(provider, alias, state_dir, cwd)
    slot = Slot(alias, state_dir)
    message = inputs.text_of(input_file, text, cwd)
    return _request(slot, provider, "message", key, message)


def remote_cancel(
    alias: str,
    *,
    request: str,
    acknowledge_delivered: bool = False,
    provider: str | None = None,
    state_dir: Folder = None,
    apply: bool = False,
) -> JobStatus:
    """End a job for good, at most once for the key `request`. Without `apply`, only return a preview.

    It checks neither the role nor the allow-list, so that paid work can always be stopped.
    With `acknowledge_delivered`, send nothing, and record that the interrupted cancel did arrive.
    """
    provider = provider_named(provider)
    key = _key_of(alias, request)
    if not apply:
        return status_of(provider, "not_applied")
    slot = Slot(alias, state_dir)
    if acknowledge_delivered:
        return _acknowledge(slot, provider, "cancel", key)
    return _request(slot, provider, "cancel", key, text="")


def _key_of(alias: str, request: str) -> str:
    """Check the alias and the request key, and return the key in standard form."""
    inputs.plain_name(alias, "alias")
    return inputs.plain_name(request, "request key")


def _request(slot: Slot, provider: str | None, kind: Kind, key: str, text: str) -> JobStatus:
    """Send a message or a cancel, unless its key has been used."""
    with slot.held(provider) as job:
        service = connect(job, slot)
        earlier = _earlier(job, kind, key)
        if earlier:
            if earlier.content != job.fingerprint(text):
                raise _key_taken()
            return job.status()
        # While a request is in doubt, Segue cannot tell which text the job is answering.
        if job.unresolved():
            raise SegueError("request_unresolved", "An earlier request was interrupted.", job.status().advice)
        if len(job.requests) >= MAX_KEYS:
            message = f"The job has reached its limit of {MAX_KEYS} requests."
            raise SegueError("too_large", message, "Continue at the provider.")
        if kind == "message":
            require_allowed(job)
        request = Request(kind=kind, key=job.fingerprint(key), content=job.fingerprint(text), at=time.time())
        _send(job, slot, service, request, text)
        return job.status()


def _send(job: Job, slot: Slot, provider: Provider, request: Request, text: str) -> None:
    """Save the request, then send it once. If its reply is lost, it stays unresolved."""
    # Refresh first, because a provider's refusal to touch an ended job can look just like a lost reply.
    outcome = Outcome()
    with suppress(ServiceError):
        outcome = refresh(job, slot, provider)
    if not job.id:
        raise SegueError("job_uncertain", "The job has not been found since its dispatch.", job.status().advice)
    if outcome.has_ended and request.kind == "message":
        raise SegueError("job_ended", "The job has ended, and takes no message.", "Dispatch a job under a new alias.")

    job.requests.append(request)
    slot.save(job)  # before sending, so that a kill cannot lead to a second send
    try:
        if request.kind == "message":
            provider.message(job.id, text, request.id)
        elif not outcome.has_ended:
            provider.cancel(job.id)
    except ServiceError as error:
        if never_happened(error):
            job.requests.remove(request)  # its key is free again
            slot.save(job)
            raise
    else:
        _mark_done(job, slot, request)


def _acknowledge(slot: Slot, provider: str | None, kind: Kind, key: str) -> JobStatus:
    """Mark an interrupted request as delivered, on the user's word. The provider is not contacted."""
    with slot.held(provider) as job:
        request = _earlier(job, kind, key)
        if not request:
            hint = "Give the key of the interrupted request."
            raise SegueError("not_found", "The job has no request with that key.", hint)
        if not request.is_done:
            _mark_done(job, slot, request)
        return job.status()


def _mark_done(job: Job, slot: Slot, request: Request) -> None:
    request.is_done = True
    if request.kind == "message":
        job.reason = "message_sent"
    elif job.reason != "result_ready":  # a cancelled job's result can still be collected
        job.reason = "terminated"
    slot.save(job)


def _earlier(job: Job, kind: Kind, key: str) -> Request | None:
    """Return the request that used this key, if any. A key that another kind of request used is refused."""
    fingerprint = job.fingerprint(key)
    for request in job.requests:
        if request.key == fingerprint:
            if request.kind != kind:
                raise _key_taken()
            return request
    return None


def _key_taken() -> SegueError:
    return SegueError("request_changed", "That key was used for another request.", "Give a new request a new key.")
