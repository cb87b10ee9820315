"""Where context's private records are kept."""

from collections.abc import Iterator
from contextlib import contextmanager

from segue.core import git
from segue.core.errors import SegueError
from segue.core.paths import data_dir
from segue.core.vault import Vault
from segue.core.workcopy import WorkCopy

LOCK_SECONDS = 180  # long, because a lock's holder may be waiting for a service


def context_vault(name: str) -> Vault:
    """Return the private folder for one kind of record: `sessions`, `connections` or `pulls`."""
    return Vault.own("context").inner(name)


def is_in_use() -> bool:
    """Say whether context has ever been used on this machine."""
    return (data_dir() / "context").exists()


def repository_key(workcopy: WorkCopy) -> str:
    """Return the name that identifies the repository in private records: its origin, or else its path."""
    return git.repository_of(workcopy.root) or str(workcopy.main)


@contextmanager
def hiding_paths() -> Iterator[None]:
    """Turn an OSError into `context_unavailable`, because the path in an OSError would reveal an alias."""
    try:
        yield
    except OSError as error:
        message = f"Cannot use Segue's files for context: {error.strerror or type(error).__name__}."
        hint = "Check the disk and the permissions. In an agent's sandbox, run this outside it."
        raise SegueError("context_unavailable", message, hint) from None
