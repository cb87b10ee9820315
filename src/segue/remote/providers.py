"""The providers, and what each asks before it is given new work."""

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
    """A simulator has no participant to decide on, and no list of allowed repositories."""

    connect: Callable[[Vault], Provider]
    participant: str | None = None
    allowed: Callable[[], list[str]] | None = None
    allow_hint: str = ""


DEFAULT = "fake"
PROVIDERS = {
    "fake": Entry(Fake),
    "devin": Entry(lambda _: Devin(), devin_access.PARTICIPANT, devin_access.repositories, devin_access.ALLOW_HINT),
}


def provider_named(name: str | None) -> str | None:
    if name is not None and (name := name.strip().lower()) not in PROVIDERS:
        raise SegueError("usage", "That is not a provider.", f"Use one of: {', '.join(PROVIDERS)}.")
    return name


def admitted(provider: str | None, alias: str, state_dir: Folder, cwd: Folder) -> str:
    """The provider that new work goes to, if it may build. State is read only to learn an unnamed one."""
    name = provider or (job.provider if (job := Slot(alias, state_dir).find()) else DEFAULT)
    if participant := _entry(name).participant:
        policy = session_settings(WorkCopy.at(cwd)).policy
        decision = decide(participant_named(participant), "builder", policy, is_bounded=True)
        if decision.status != "eligible":
            raise SegueError(
                "role_ineligible", decision.reason, "Change [roles] in segue.toml, or use another builder."
            )
    return name


def connect(job: Job, slot: Slot) -> Provider:
    """With the credentials of this moment, which must lead to where the job was dispatched."""
    provider = _entry(job.provider).connect(slot.vault)
    job.terms.setdefault("organization", job.fingerprint(provider.account))  # binds a new job
    job.require_same({"organization": provider.account})
    return provider


def require_allowed(job: Job) -> None:
    entry = _entry(job.provider)
    if entry.allowed and job.terms["repository"] not in map(job.fingerprint, entry.allowed()):
        raise SegueError("repository_not_allowed", "You have not allowed work on that repository.", entry.allow_hint)


def require_ready(provider: str, repo: str, cwd: Folder) -> None:
    """What a dispatch would refuse, for a caller that must first push to the repository. Nothing is contacted."""
    job = Job(admitted(provider, "", None, cwd))
    job.terms["repository"] = job.fingerprint(repo.lower())
    require_allowed(job)
    _entry(provider).connect(Vault.own("jobs"))


def never_happened(error: ServiceError) -> bool:
    """It was not sent, or was plainly refused. A conflict or a redirect may follow a call that took effect."""
    return not error.is_uncertain and (error.status == 0 or (400 <= error.status < 500 and error.status != 409))


def _entry(name: str) -> Entry:
    if name not in PROVIDERS:
        raise SegueError("unreadable", "The job is with a provider of a newer Segue.", "Upgrade Segue.")
    return PROVIDERS[name]
