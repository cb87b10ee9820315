"""A job's record on disk. Whatever the user wrote is kept only as a hash."""

import hashlib
import hmac
import os
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from segue.core.errors import SegueError
from segue.core.vault import Vault
from segue.remote.inputs import Folder, plain_name
from segue.remote.provider import JobResult
from segue.remote.status import REASONS, Counters, JobStatus, status_of

Kind = Literal["message", "cancel"]


def random_id() -> str:
    """Return an id that reveals nothing about the job."""
    return os.urandom(16).hex()


class Request(msgspec.Struct):
    """A message or a cancel. It is saved before it is sent, and marked `is_done` only afterwards.

    `key` and `content` are fingerprints.
    """

    kind: Kind
    key: str
    content: str
    at: float
    id: str = msgspec.field(default_factory=random_id)
    is_done: bool = False


class Job(msgspec.Struct):
    """A job's record. It is first saved before the dispatch, so its reason starts as `reply_lost`.

    `tag` finds the job at the provider if that reply is lost. `id` is the provider's id, once it is known.
    `terms` holds fingerprints of what the job was dispatched with. `reason` is what was last seen of the job.
    """

    provider: str
    salt: str = msgspec.field(default_factory=random_id)
    tag: str = msgspec.field(default_factory=lambda: f"segue-{random_id()}")
    first_request: str = msgspec.field(default_factory=random_id)
    terms: dict[str, str] = {}
    id: str | None = None
    reason: str = "reply_lost"
    requests: list[Request] = []
    result: JobResult | None = None

    def __post_init__(self) -> None:
        if self.reason not in REASONS:
            raise ValueError("not a reason")  # the vault reports the record as unreadable

    def fingerprint(self, text: str) -> str:
        """Return a salted hash of `text`.

        It ignores trailing spaces and Unicode form, which an editor may change unseen, so that a repeat is recognized.
        """
        lines = unicodedata.normalize("NFC", text).split("\n")
        plain = "\n".join(line.rstrip() for line in lines)
        return hmac.new(self.salt.encode(), plain.encode(), "sha256").hexdigest()

    def require_same(self, terms: dict[str, str]) -> None:
        """Raise `job_changed` if any of `terms` differs from what the job was dispatched with."""
        for name, text in terms.items():
            if self.terms.get(name) != self.fingerprint(text):
                raise changed_error(name)

    def last_message(self) -> Request | None:
        """Return the latest message, even if it is not known to have arrived."""
        for request in reversed(self.requests):
            if request.kind == "message":
                return request
        return None

    def latest_request(self) -> str:
        """Return the request id that a result must echo to count."""
        message = self.last_message()
        return message.id if message else self.first_request

    def unresolved(self) -> Request | None:
        """Return the request that may or may not have arrived, if there is one."""
        for request in self.requests:
            if not request.is_done:
                return request
        return None

    def status(self) -> JobStatus:
        """Return what may be shown of the job. An unresolved request outranks the provider's state."""
        unresolved = self.unresolved()
        if unresolved:
            reason = f"{unresolved.kind}_unresolved"
        elif self.result and self.reason == "result_ready":
            reason = "result_collected"
        else:
            reason = self.reason
        done = [request.kind for request in self.requests if request.is_done]
        counters = Counters(
            messages=done.count("message"),
            cancels=done.count("cancel"),
            unresolved=1 if unresolved else 0,
            collected=1 if self.result else 0,
        )
        return status_of(self.provider, reason, counters)


class Slot:
    """The file that holds an alias's job. Creating a Slot reads and writes no record."""

    def __init__(self, alias: str, state_dir: Folder) -> None:
        plain_alias = plain_name(alias, "alias")
        self.name = hashlib.sha256(f"segue job {plain_alias}".encode()).hexdigest()  # the alias is private
        self.vault = _vault_at(state_dir)

    def find(self) -> Job | None:
        """Return the job, or None if the alias is free."""
        return self.vault.read(self.name, Job)

    def load(self) -> Job:
        """Return the job. Raises `not_found` if the alias is free."""
        job = self.find()
        if not job:
            raise SegueError("not_found", "No job has that alias.", "Check the alias and --state-dir, or dispatch it.")
        return job

    def save(self, job: Job) -> None:
        """Write the job to disk. The caller holds the lock."""
        self.vault.write(self.name, job)

    def forget(self) -> None:
        """Delete the record, which frees the alias."""
        self.vault.delete(self.name)

    def locked(self) -> AbstractContextManager[int]:
        """Lock the alias, whether or not it has a job."""
        return self.vault.locked(self.name)

    @contextmanager
    def held(self, provider: str | None) -> Iterator[Job]:
        """Yield the job under its lock. If `provider` is given, it must be the job's."""
        self.load()  # before locking, so that an unknown alias leaves no lock file
        with self.locked():
            job = self.load()
            if provider not in (None, job.provider):
                raise changed_error("provider")
            yield job


def _vault_at(state_dir: Folder) -> Vault:
    if state_dir is None:
        return Vault.own("jobs")
    folder = os.path.expanduser(state_dir)
    # With a relative path, the same command in another folder would find no job and start a second.
    if not os.path.isabs(folder):
        raise SegueError("unsafe_path", "The state folder is a relative path.", "Give its full path.")
    return Vault(Path(folder))


def changed_error(term: str) -> SegueError:
    """Return the error for an alias that is used again with a different `term`."""
    hint = "Use the values that the job was dispatched with. For a separate job, choose a new alias."
    return SegueError("job_changed", f"The job with that alias has another {term}.", hint)


def saved_statuses() -> list[JobStatus]:
    """Return what was last seen of each job in the default state folder. The provider is not contacted."""
    vault = _vault_at(None)
    jobs = [vault.read(name, Job) for name in vault.names()]
    return [job.status() for job in jobs if job]


def exists(alias: str, *, state_dir: Folder = None) -> bool:
    """Say whether the alias was dispatched, or may have been. The provider is not contacted."""
    return Slot(alias, state_dir).find() is not None
