"""Where private state is kept, and the names under which it is."""

from collections.abc import Iterator
from contextlib import contextmanager

from segue.core import git
from segue.core.errors import SegueError
from segue.core.paths import data_dir
from segue.core.vault import Vault
from segue.core.workcopy import WorkCopy

PATIENCE = 180  # seconds to wait for a lock, whose holder may be waiting for a service


def shelf(name: str) -> Vault:
    return Vault.own("context").inner(name)


def is_in_use() -> bool:
    return (data_dir() / "context").exists()


def repository_key(workcopy: WorkCopy) -> str:
    return git.repository_of(workcopy.root) or str(workcopy.main)


@contextmanager
def discreetly() -> Iterator[None]:
    """The system's own errors name a path, and so an alias."""
    try:
        yield
    except OSError as error:
        message = f"Cannot use Segue's files for context: {error.strerror or type(error).__name__}."
        hint = "Check the disk and the permissions. In an agent's sandbox, run this outside it."
        raise SegueError("context_unavailable", message, hint) from None
