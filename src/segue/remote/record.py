"""What is kept of a job. Whatever the user wrote is kept only as a hash."""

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
from segue.remote.status import REASONS, Counters, JobStatus, projection

Kind = Literal["message", "cancel"]


def opaque() -> str:
    return os.urandom(16).hex()


class Request(msgspec.Struct):
    """`key` and `content` are fingerprints. It is saved before it is sent, and `is_done` only afterwards."""

    kind: Kind
    key: str
    content: str
    at: float
    id: str = msgspec.field(default_factory=opaque)
    is_done: bool = False


class Job(msgspec.Struct):
    """A new one is the intent to dispatch. `id` is the provider's, once known; `reason` is what was last seen."""

    provider: str
    salt: str = msgspec.field(default_factory=opaque)
    tag: str = msgspec.field(default_factory=lambda: f"segue-{opaque()}")
    first_request: str = msgspec.field(default_factory=opaque)
    terms: dict[str, str] = {}
    id: str | None = None
    reason: str = "reply_lost"
    requests: list[Request] = []
    result: JobResult | None = None

    def __post_init__(self) -> None:
        if self.reason not in REASONS:
            raise ValueError("not a reason")  # the vault reports the record as unreadable

    def fingerprint(self, text: str) -> str:
        """Blind to what an editor changes unseen, so that a repeat is known as one."""
        plain = "\n".join(line.rstrip() for line in unicodedata.normalize("NFC", text).split("\n"))
        return hmac.new(self.salt.encode(), plain.encode(), "sha256").hexdigest()

    def require_same(self, terms: dict[str, str]) -> None:
        for name, text in terms.items():
            if self.terms.get(name) != self.fingerprint(text):
                raise changed(name)

    def last_message(self) -> Request | None:
        return next((each for each in reversed(self.requests) if each.kind == "message"), None)

    def latest_request(self) -> str:
        """The id that a result must echo. A message that may have arrived counts."""
        return last.id if (last := self.last_message()) else self.first_request

    def unresolved(self) -> Request | None:
        return next((each for each in self.requests if not each.is_done), None)

    def status(self) -> JobStatus:
        done, unresolved = [each.kind for each in self.requests if each.is_done], self.unresolved()
        reason = "result_collected" if self.result and self.reason == "result_ready" else self.reason
        counters = Counters(done.count("message"), done.count("cancel"), int(bool(unresolved)), int(bool(self.result)))
        return projection(self.provider, f"{unresolved.kind}_unresolved" if unresolved else reason, counters)


class Slot:
    """The place of an alias's job. Making one reads and writes no record."""

    def __init__(self, alias: str, state_dir: Folder) -> None:
        self.name = hashlib.sha256(f"segue job {plain_name(alias, 'alias')}".encode()).hexdigest()
        if state_dir is None:
            self.vault = Vault.own("jobs")
        elif os.path.isabs(folder := os.path.expanduser(state_dir)):
            self.vault = Vault(Path(folder))
        else:  # from another folder, the same command would find no job and start a second
            raise SegueError("unsafe_path", "The state folder is a relative path.", "Give its full path.")

    def find(self) -> Job | None:
        return self.vault.read(self.name, Job)

    def load(self) -> Job:
        if job := self.find():
            return job
        raise SegueError("not_found", "No job has that alias.", "Check the alias and --state-dir, or dispatch it.")

    def save(self, job: Job) -> None:
        self.vault.write(self.name, job)

    def forget(self) -> None:
        self.vault.delete(self.name)

    def locked(self) -> AbstractContextManager[int]:
        return self.vault.locked(self.name)

    @contextmanager
    def held(self, provider: str | None) -> Iterator[Job]:
        """The job, under its lock. An unknown alias leaves no file."""
        self.load()
        with self.locked():
            job = self.load()
            if provider not in (None, job.provider):
                raise changed("provider")
            yield job


def changed(term: str) -> SegueError:
    hint = "Give what it was dispatched with. For a separate job, choose a new alias."
    return SegueError("job_changed", f"The job with that alias has another {term}.", hint)


def exists(alias: str, *, state_dir: Folder = None) -> bool:
    """Whether the alias was dispatched, or may have been. No provider is asked."""
    return Slot(alias, state_dir).find() is not None
