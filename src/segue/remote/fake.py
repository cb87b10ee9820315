"""An offline provider. Its jobs stay in a state until they are set to another, and it keeps none of their text."""

from collections.abc import Mapping

import msgspec

from segue.core.errors import SegueError
from segue.core.vault import Vault
from segue.remote.provider import Matches, Observation, Order, Phase

SAMPLE = {"summary": "A simulated result.", "branch": None, "head": None}


class Simulated(msgspec.Struct):
    """A fake job. `request` is the id of its latest text. A job that is not `is_listed` cannot be found by its tag."""

    request: str
    phase: Phase = "working"
    output: dict[str, object] | None = None
    is_listed: bool = True


class Fake:
    """Implements `Provider` with local files. A job's id is its tag. The caller holds the lock of the job's alias."""

    account = "simulator"

    def __init__(self, vault: Vault) -> None:
        self._vault = vault.inner("fake")

    def create(self, order: Order, tag: str, request: str) -> str:
        """Record a working job."""
        self._vault.write(tag, Simulated(request=request))
        return tag

    def reconcile(self, tag: str) -> Matches:
        """Find the job with `tag`, unless it is simulated as lost."""
        job = self._vault.read(tag, Simulated)
        ids = {tag} if job and job.is_listed else set()
        return Matches(ids, is_whole=True)

    def get(self, id: str) -> Observation:
        """Return the phase and the output that the job was last given."""
        job = self._load(id)
        return Observation(phase=job.phase, output=job.output)

    def message(self, id: str, text: str, request: str) -> None:
        """Set the job working again. Its old output stays, as at a real provider."""
        job = self._load(id)
        self._vault.write(id, Simulated(request=request, phase="working", output=job.output))

    def cancel(self, id: str) -> None:
        """Mark the job as terminated."""
        job = self._load(id)
        self._vault.write(id, msgspec.structs.replace(job, phase="terminated"))

    def set_state(self, id: str, phase: Phase, result: Mapping[str, object] | None, is_listed: bool = True) -> None:
        """Set the job's phase and output.

        `result` has the fields that differ from the sample result, which answers the latest text.
        """
        request = self._load(id).request
        output = None if result is None else {"request": request, **SAMPLE, **result}
        self._vault.write(id, Simulated(request=request, phase=phase, output=output, is_listed=is_listed))

    def _load(self, id: str) -> Simulated:
        job = self._vault.read(id, Simulated)
        if not job:
            raise SegueError("not_found", "The simulator has no such job.", "Dispatch a job under a new alias.")
        return job
