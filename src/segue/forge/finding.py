"""Which forge a working copy's origin is on."""

from segue.core.workcopy import WorkCopy
from segue.forge.protocol import Forge


def forge_of(copy: WorkCopy) -> Forge:
    """Contacts nothing. Fails with `no_forge` if the origin is on none, and `no_credentials` if there is no token."""
    raise NotImplementedError
