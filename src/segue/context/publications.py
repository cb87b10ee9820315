"""A publication: the record of the last input revision that this machine tried to post on a pull request.

It outlives the session.
"""

import hashlib
from contextlib import AbstractContextManager

from msgspec import Struct

from segue.context.store import LOCK_SECONDS, context_vault, repository_key
from segue.core.workcopy import WorkCopy
from segue.forge.marks import InputMark


class Publication(Struct, frozen=True):
    """An input revision, and what became of it."""

    mark: InputMark
    packet: str | None  # None if the revision declares an outage
    is_uncertain: bool = True  # true from before it is sent until it is known to have arrived
    comment: int | None = None  # the id that the forge gave the comment
    is_replaced: bool = False  # true once its session has fetched a new packet


def name_of(workcopy: WorkCopy, pull_number: int) -> str:
    """Return the name under which a pull request's publication is kept."""
    repository = repository_key(workcopy).encode(errors="replace")
    repository_hash = hashlib.sha256(repository).hexdigest()[:16]
    return f"{repository_hash}-{pull_number}"


def load(name: str) -> Publication | None:
    """Return the publication with this name, or None."""
    return context_vault("pulls").read(name, Publication)


def save(name: str, publication: Publication | None) -> None:
    """Write the publication, or delete it if given None."""
    if publication:
        context_vault("pulls").write(name, publication)
    else:
        context_vault("pulls").delete(name)


def locked(name: str) -> AbstractContextManager[int]:
    """Lock a publication, so that two commands cannot post on one pull request at once."""
    return context_vault("pulls").locked(name, LOCK_SECONDS)
