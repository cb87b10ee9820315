"""An offline provider. Its jobs stay in a state until they are set to another, and it keeps none of their text."""

from collections.abc import Mapping

import msgspec

from segue.core.errors import SegueError
from segue.core.vault import Vault
from segue.remote.provider import Matches, Observation, Order, Phase

SAMPLE = {"summary": "A simulated result.", "branch": None, "head": None}


class Simulated(msgspec.Struct):
    request: str
    phase: Phase = "working"
    output: dict[str, object] | None = None
    is_listed: bool = True


class Fake:
    """A job's id is its tag. Each call is made under the lock of the job's alias."""

    account = "simulator"

    def __init__(self, vault: Vault) -> None:
        self._vault = vault.inner("fake")

    def create(self, order: Order, tag: str, request: str) -> str:
        self._vault.write(tag, Simulated(request))
        return tag

    def reconcile(self, tag: str) -> Matches:
        job = self._vault.read(tag, Simulated)
        return Matches({tag} if job and job.is_listed else set(), True)

    def get(self, id: str) -> Observation:
        job = self._load(id)
        return Observation(job.phase, job.output)

    def message(self, id: str, text: str, request: str) -> None:
        self._vault.write(id, Simulated(request, "working", self._load(id).output))

    def cancel(self, id: str) -> None:
        self._vault.write(id, msgspec.structs.replace(self._load(id), phase="terminated"))

    def set_state(self, id: str, phase: Phase, result: Mapping[str, object] | None, is_listed: bool = True) -> None:
        """`result` has the fields that differ from the sample's. By default it answers the latest text."""
        request = self._load(id).request
        output = None if result is None else {"request": request, **SAMPLE, **result}
        self._vault.write(id, Simulated(request, phase, output, is_listed))

    def _load(self, id: str) -> Simulated:
        if job := self._vault.read(id, Simulated):
            return job
        raise SegueError("not_found", "The simulator has no such job.", "Dispatch one under a new alias.")
