"""The providers, and the checks to make before a provider is given new work."""

from collections.abc import Callable
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.http import ServiceError
from segue.core.vault import Vault
from segue.core.workcopy import WorkCopy
from segue.remote import devin_access
from segue.remote.devin import Devin
from segue.remote.fake import Fake
from segue.remote.inputs import Folder
from segue.remote.provider import Provider
from segue.remote.record import Job, Slot
from segue.session.participants import participant_named
from segue.session.roles import decide
from segue.session.settings import session_settings


class Entry(NamedTuple):
    """How to reach a provider, and what limits it.

    `participant` is the name under which `[roles]` knows the provider. `allowed` lists the repositories that it may
    work on. A simulator has neither.
    """

    connect: Callable[[Vault], Provider]
    participant: str | None = None
    allowed: Callable[[], list[str]] | None = None
    allow_hint: str = ""


DEFAULT = "fake"
PROVIDERS = {
    "fake": Entry(connect=Fake),
    "devin": Entry(
        connect=lambda _vault: Devin(),
        participant=devin_access.PARTICIPANT,
        allowed=devin_access.repositories,
        allow_hint=devin_access.ALLOW_HINT,
    ),
}


def provider_named(name: str | None) -> str | None:
    """Check a provider's name, and return it in lower case. None stays None."""
    if name is None:
        return None
    name = name.strip().lower()
    if name not in PROVIDERS:
        raise SegueError("usage", "That is not a provider.", f"Use one of: {', '.join(PROVIDERS)}.")
    return name


def builder_provider(provider: str | None, alias: str, state_dir: Folder, cwd: Folder) -> str:
    """Return the provider for new work: the one named, else the job's own, else the default.

    Raises `role_ineligible` if the settings of the repository at `cwd` do not let that provider build.
    """
    if not provider:
        job = Slot(alias, state_dir).find()
        provider = job.provider if job else DEFAULT
    participant = _entry(provider).participant
    if participant:
        policy = session_settings(WorkCopy.at(cwd)).policy
        decision = decide(participant_named(participant), "builder", policy, is_bounded=True)
        if decision.status != "eligible":
            hint = "Change [roles] in segue.toml, or use another builder."
            raise SegueError("role_ineligible", decision.reason, hint)
    return provider


def connect(job: Job, slot: Slot) -> Provider:
    """Return a client for the job's provider, with the current credentials.

    They must lead to the account that the job was dispatched to. In any other account, the job would seem lost.
    """
    provider = _entry(job.provider).connect(slot.vault)
    job.terms.setdefault("organization", job.fingerprint(provider.account))  # binds a new job to this account
    job.require_same({"organization": provider.account})
    return provider


def require_allowed(job: Job) -> None:
    """Refuse a job whose repository is not on the user's allow-list."""
    entry = _entry(job.provider)
    if not entry.allowed:
        return
    # The job knows its repository only as a fingerprint.
    allowed = [job.fingerprint(repository) for repository in entry.allowed()]
    if job.terms["repository"] not in allowed:
        raise SegueError("repository_not_allowed", "You have not allowed work on that repository.", entry.allow_hint)


def require_ready(provider: str, repo: str, cwd: Folder) -> None:
    """Check the role, the allow-list and the credentials as a dispatch would, without contacting anything.

    This is for a caller that must push to the repository before it can dispatch.
    """
    job = Job(provider=builder_provider(provider, alias="", state_dir=None, cwd=cwd))
    job.terms["repository"] = job.fingerprint(repo.lower())
    require_allowed(job)
    _entry(provider).connect(Vault.own("jobs"))


def never_happened(error: ServiceError) -> bool:
    """Say whether a failed call certainly did nothing, because it was not sent or was plainly refused."""
    if error.is_uncertain:
        return False
    was_not_sent = error.status == 0
    # A conflict (409) or a redirect may follow a call that took effect.
    was_refused = 400 <= error.status < 500 and error.status != 409
    return was_not_sent or was_refused


def _entry(name: str) -> Entry:
    if name not in PROVIDERS:
        raise SegueError("unreadable", "The job is with a provider of a newer Segue.", "Upgrade Segue.")
    return PROVIDERS[name]
