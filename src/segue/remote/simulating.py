"""Put a job of the fake provider into any state."""

from collections.abc import Mapping
from typing import cast

from segue.core.errors import SegueError
from segue.remote.fake import Fake
from segue.remote.inputs import Folder
from segue.remote.observing import look
from segue.remote.provider import Phase
from segue.remote.record import Slot
from segue.remote.status import STATES, JobStatus

PHASES: dict[str, Phase] = {"uncertain": "working", "running": "working", "complete": "finished"}


def remote_simulate(
    alias: str, state: str, *, result: Mapping[str, object] | None = None, state_dir: Folder = None
) -> JobStatus:
    """`result` gives it one, with these fields in place of a sample's. A complete job always has one."""
    if (state := state.strip().lower().replace("-", "_")) not in STATES:
        raise SegueError("usage", "That is not a state.", f"Use one of: {', '.join(STATES)}.")
    slot = Slot(alias, state_dir)
    with slot.held("fake") as job:
        fake, is_lost = Fake(slot.vault), state == "uncertain"
        result = {} if result is None and state == "complete" else result
        fake.set_state(job.tag, PHASES.get(state, cast(Phase, state)), result, is_listed=not is_lost)
        if is_lost:
            job.id = None
        look(job, slot, fake)
        return job.status()
