"""The last input revision that this machine meant to post on a pull request. It outlives the session."""

import hashlib
from contextlib import AbstractContextManager

from msgspec import Struct

from segue.context.store import PATIENCE, repository_key, shelf
from segue.core.workcopy import WorkCopy
from segue.forge.marks import InputMark


class Publication(Struct, frozen=True):
    """Saved as uncertain before it is sent. `packet` is None for an outage. `comment` is the id that the forge gave.

    It `is_replaced` once its session has fetched a new packet.
    """

    mark: InputMark
    packet: str | None
    is_uncertain: bool = True
    comment: int | None = None
    is_replaced: bool = False


def name_of(workcopy: WorkCopy, pull_number: int) -> str:
    return f"{hashlib.sha256(repository_key(workcopy).encode(errors='replace')).hexdigest()[:16]}-{pull_number}"


def load(name: str) -> Publication | None:
    return shelf("pulls").read(name, Publication)


def save(name: str, publication: Publication | None) -> None:
    if publication:
        shelf("pulls").write(name, publication)
    else:
        shelf("pulls").delete(name)


def locked(name: str) -> AbstractContextManager[int]:
    return shelf("pulls").locked(name, PATIENCE)
