"""Start a remote job, follow it, and collect its result.

A job costs money, so an alias is dispatched at most once. Only `remote_dispatch` changes anything at a real provider.
"""

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple, cast

import msgspec

from segue.core.errors import SegueError
from segue.core.http import ServiceError
from segue.remote import inputs
from segue.remote.fake import Fake
from segue.remote.inputs import Folder
from segue.remote.provider import JobResult, Observation, Order, Phase, Provider
from segue.remote.providers import builder_provider, connect, never_happened, provider_named, require_allowed
from segue.remote.record import Job, Slot, changed_error
from segue.remote.status import STATES, JobStatus, status_of

MAX_RESULT = 256 * 1024  # bytes
WAKING_SECONDS = 120  # how long after a message the provider may still show the previous turn

# The reason to report for a phase, if the job has no valid result for the latest text.
REASON_WITHOUT_RESULT: dict[Phase, str] = {
    "starting": "starting",
    "working": "working",
    "finished": "result_missing",
    "idle": "suspended",
    "waiting_for_user": "user_input_required",
    "terminated": "terminated",
    "archived": "archived",
}
# These phases need attention, so they are reported even if the job has a result.
REASON_DESPITE_RESULT: dict[Phase, str] = {
    "waiting_for_approval": "approval_required",
    "suspended": "suspended",
    "limit_reached": "limit_reached",
    "failed": "failed",
    "unknown": "unknown_state",
}
# The phase that simulates a state. Any other state has a phase of the same name.
SIMULATED_PHASES: dict[str, Phase] = {"uncertain": "working", "running": "working", "complete": "finished"}


class Outcome(NamedTuple):
    """What a refresh learned beyond the job's record. `result` is set only if the job is complete."""

    has_ended: bool = False
    result: JobResult | None = None


def remote_dispatch(
    alias: str,
    *,
    repo: str,
    input_file: Folder = None,
    text: str | None = None,
    max_acu_limit: int = inputs.DEFAULT_ACUS,
    secrets: Iterable[str] = (),
    provider: str | None = None,
    state_dir: Folder = None,
    apply: bool = False,
    cwd: Folder = None,
) -> JobStatus:
    """Start a job on a remote agent, under the private name `alias`. Without `apply`, only return a preview.

    A repeat with the same terms only refreshes the job's status. A repeat with other terms is refused.
    `cwd` is the repository whose settings decide whether the provider may build.
    """
    provider = provider_named(provider)
    repo = inputs.repository_of(repo)
    secret_ids = inputs.secrets_of(secrets)
    inputs.plain_name(alias, "alias")
    inputs.check_budget(max_acu_limit)
    inputs.check_source(input_file, text)
    if not apply:
        return status_of(provider, "not_applied")

    provider = builder_provider(provider, alias, state_dir, cwd)
    task = inputs.text_of(input_file, text, cwd)
    order = Order(text=task, repository=repo, max_acu_limit=max_acu_limit, secrets=secret_ids)
    terms = _terms_of(order)
    slot = Slot(alias, state_dir)
    with slot.locked():
        job = slot.find()
        if job:
            if job.provider != provider:
                raise changed_error("provider")
            job.require_same(terms)
            refresh(job, slot, connect(job, slot))
        else:
            job = Job(provider=provider)
            job.terms = {name: job.fingerprint(term) for name, term in terms.items()}
            require_allowed(job)
            _create(job, slot, connect(job, slot), order)
        return job.status()


def remote_status(
    alias: str, *, provider: str | None = None, state_dir: Folder = None, dry_run: bool = False
) -> JobStatus:
    """Ask the provider for a job's status. If the dispatch was interrupted, search for the job first."""
    provider = provider_named(provider)
    inputs.plain_name(alias, "alias")
    if dry_run:
        return status_of(provider, "dry_run")
    slot = Slot(alias, state_dir)
    with slot.held(provider) as job:
        refresh(job, slot, connect(job, slot))
        return job.status()


def remote_collect(
    alias: str, *, provider: str | None = None, state_dir: Folder = None, apply: bool = False
) -> JobStatus:
    """Save a complete job's result, unless one is already saved. Without `apply`, only return a preview.

    `counters.collected` says whether a result is saved. The result is private, so no command prints it.
    """
    provider = provider_named(provider)
    inputs.plain_name(alias, "alias")
    if not apply:
        return status_of(provider, "not_applied")
    slot = Slot(alias, state_dir)
    with slot.held(provider) as job:
        if not job.result:
            job.result = _current_result(job, slot)
            if job.result:
                slot.save(job)
        return job.status()


def remote_result(alias: str, *, state_dir: Folder = None) -> JobResult | None:
    """Return the result that `remote_collect` saved, or None. The provider is not contacted."""
    return Slot(alias, state_dir).load().result


def latest_result(alias: str, *, provider: str | None = None, state_dir: Folder = None) -> JobResult | None:
    """Return the job's answer to the latest text, without saving it. Return None if the job is not complete now."""
    slot = Slot(alias, state_dir)
    with slot.held(provider_named(provider)) as job:
        return _current_result(job, slot)


def remote_simulate(
    alias: str, state: str, *, result: Mapping[str, object] | None = None, state_dir: Folder = None
) -> JobStatus:
    """Put a job of the fake provider into `state`.

    With `result`, the job gets a sample result with those fields replaced. A complete job always gets a result.
    """
    state = state.strip().lower().replace("-", "_")
    if state not in STATES:
        raise SegueError("usage", "That is not a state.", f"Use one of: {', '.join(STATES)}.")
    if result is None and state == "complete":
        result = {}
    phase = SIMULATED_PHASES.get(state, cast(Phase, state))
    is_lost = state == "uncertain"
    slot = Slot(alias, state_dir)
    with slot.held("fake") as job:
        fake = Fake(slot.vault)
        fake.set_state(job.tag, phase, result, is_listed=not is_lost)
        if is_lost:
            job.id = None
        refresh(job, slot, fake)
        return job.status()


def refresh(job: Job, slot: Slot, provider: Provider) -> Outcome:
    """Update the job's record from the provider. The caller holds the record's lock."""
    if not job.id:
        job.id, job.reason = _find_lost_job(job, provider)
        slot.save(job)
    if not job.id:
        return Outcome()
    observation = provider.get(job.id)
    reason, result = _interpret(job, observation)
    if reason != job.reason:
        job.reason = reason
        slot.save(job)
    return Outcome(has_ended=observation.phase == "terminated", result=result)


def _terms_of(order: Order) -> dict[str, str]:
    """Return what a repeated dispatch must not change. The keys are stored, and also appear in errors."""
    return {
        "task": order.text,
        "repository": order.repository.lower(),
        "budget": str(order.max_acu_limit),
        "set of secrets": " ".join(order.secrets),
    }


def _create(job: Job, slot: Slot, provider: Provider, order: Order) -> None:
    """Send a new job to the provider, once."""
    slot.save(job)  # from here on the alias is taken, whatever stops this process
    try:
        job.id = provider.create(order, job.tag, job.first_request)
    except ServiceError as error:
        if never_happened(error):
            slot.forget()
            raise
        return  # the job may have started, so its record stays as "reply_lost"
    job.reason = "starting"
    slot.save(job)


def _find_lost_job(job: Job, provider: Provider) -> tuple[str | None, str]:
    """Search for a job by its tag. Return its id, or None, and the reason to report."""
    try:
        matches = provider.reconcile(job.tag)
    except ServiceError as error:
        if error.code == "unauthorized":  # the user can fix this, so it is not hidden
            raise
        return None, "listing_incomplete"
    if len(matches.ids) > 1:
        return None, "several_matches"
    if not matches.is_whole:  # a second match could be in the part that was not listed
        return None, "listing_incomplete"
    if not matches.ids:
        return None, "no_match"
    return matches.ids.pop(), "starting"


def _interpret(job: Job, observation: Observation) -> tuple[str, JobResult | None]:
    """Return the reason to report for what the provider shows, and the result if the job is complete."""
    phase = observation.phase
    if phase in REASON_DESPITE_RESULT:
        return REASON_DESPITE_RESULT[phase], None
    try:
        result = msgspec.convert(observation.output, JobResult)
    except msgspec.ValidationError:
        return REASON_WITHOUT_RESULT[phase], None
    if result.request == job.latest_request():
        return "result_ready", result

    # The result answers an earlier text. Just after a message, that only means that the agent has not woken yet.
    message = job.last_message()
    is_waking = message is not None and time.time() - message.at < WAKING_SECONDS
    if is_waking and phase in ("finished", "idle", "waiting_for_user"):
        return "message_sent", None
    return REASON_WITHOUT_RESULT[phase], None


def _current_result(job: Job, slot: Slot) -> JobResult | None:
    """Refresh the job, and return its result if it is complete. A result over MAX_RESULT is refused."""
    result = refresh(job, slot, connect(job, slot)).result
    if len(msgspec.json.encode(result)) > MAX_RESULT:
        hint = "Send a message that asks for a shorter summary."
        raise SegueError("too_large", f"The job's result is over {MAX_RESULT // 1024} KiB.", hint)
    return result
