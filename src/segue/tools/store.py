"""The base class that finds a tool's conversations, and helpers for walking folders.

Every `list` and `search` scans every store, so this module and each tool's `store.py` import very little.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from segue.core.errors import SegueError


class Ref(NamedTuple):
    """A reference to a conversation in a store."""

    tool: str
    id: str
    path: str
    stamp: str  # changes whenever the conversation does
    modified: float  # in Unix seconds
    size: int = 0

    @property
    def key(self) -> tuple[str, str]:
        """The tool and the id, which together name a conversation wherever its file is."""
        return self.tool, self.id


class Store(ABC):
    """Finds a tool's conversations. A store never starts the tool and never changes a file."""

    variable: ClassVar[str | None] = None
    """The environment variable that names the root. It wins over the root in Segue's settings."""

    other_variables: ClassVar[tuple[str, ...]] = ()
    """The other variables that move the store. A profile ignores them."""

    side_variables: ClassVar[tuple[str, ...]] = ()
    """The variables that move other private files of the tool, such as an index. A profile obeys them too."""

    ages_by_file_date: ClassVar[bool] = False
    """Whether `retention_days` counts from the date of a conversation's file, rather than from its last message."""

    def __init__(self, tool: str, configured_root: Path | None) -> None:
        self.tool = tool
        from_environment = os.environ.get(self.variable) if self.variable else None
        if from_environment:
            self.root = expanded(from_environment)
        else:
            self.root = configured_root or self.default_root()
        # True if only Segue's settings moved the root, so that the tool's program does not know about it.
        self._configured = not from_environment and self.root != self.default_root()
        self.is_profile = False

    @abstractmethod
    def default_root(self) -> Path:
        """Return the folder that the tool uses unless it is told otherwise."""

    @abstractmethod
    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every conversation, including sub-agents', as cheaply as possible.

        If part of the store cannot be read, add a message to `problems` and continue.
        """

    def scan_with_superseded(self, problems: list[str]) -> Iterator[Ref]:
        """Yield what `scan` does, and also the files that a rewind replaced, whose requests were paid for."""
        return self.scan(problems)

    def pin_root(self, root: Path) -> None:
        """Make this a profile's store, which is at `root` whatever the environment says."""
        self.root = root
        self.is_profile = True
        self._configured = root != self.default_root()

    def profile_problem(self) -> str | None:
        """Say why the tool's program cannot be pointed at this root, or return None if it can."""
        return None

    def retention_days(self) -> float | None:
        """Return how many days the tool keeps an unused conversation, by the user's settings. None means forever."""
        return None

    def exists(self) -> bool:
        """Say whether the tool has a store on this machine."""
        return self.root.exists()

    def places(self) -> list[Path]:
        """Return the root, and every folder or database to which a variable has moved a part of the store."""
        names = [*self.other_variables, *self.side_variables]
        values = [os.environ.get(name, "").strip() for name in names]
        moved = [Path(os.path.expanduser(value)) for value in values]
        return [self.root, *(path for path in moved if path.is_absolute())]

    def locate(self, conversation_id: str) -> Ref | None:
        """Find the conversation with this id anywhere in the store, whether or not it is readable.

        Raises `list_failed` if it was not found and the scan was incomplete, because the id may still be in use.
        """
        problems: list[str] = []
        if found := newest_with_id(conversation_id, self.scan(problems)):
            return found
        if problems:
            raise SegueError("list_failed", f"Cannot look for {conversation_id}: {problems[0]}", "Try again.")
        return None

    def environment(self) -> dict[str, str]:
        """Return the variables that make the tool's program use this store."""
        if self.variable and self._configured:
            return {self.variable: str(self.root)}
        return {}

    def environment_for(self, ref: Ref | None) -> dict[str, str]:
        """Return the variables that make the tool's program find a conversation. None stands for a new one."""
        return self.environment()

    def overriding_variables(self) -> list[str]:
        """Return the variables that would lead the tool's program away from this store if it inherited them."""
        if not self.is_profile:
            return []
        names = [self.variable, *self.other_variables]
        needed = self.environment()
        return [name for name in names if name and name in os.environ and name not in needed]

    def file_ref(self, conversation_id: str, path: str, stat: os.stat_result) -> Ref:
        """Make the reference for a conversation that is a single file."""
        stamp = f"{stat.st_mtime_ns}:{stat.st_size}"
        # Positional, because keywords are slower and every scan calls this for every file.
        return Ref(self.tool, conversation_id, path, stamp, stat.st_mtime, stat.st_size)


def newest_files(refs: Iterable[Ref]) -> list[Ref]:
    """Keep one reference for each id: the file that was written last.

    An id is in two places when its folder was copied or linked, or when a tool has a second database.
    """
    newest: dict[str, Ref] = {}
    for ref in refs:
        other = newest.get(ref.id)
        if not other or (ref.modified, ref.size, ref.path) > (other.modified, other.size, other.path):
            newest[ref.id] = ref
    return list(newest.values())


def newest_with_id(conversation_id: str, refs: Iterable[Ref]) -> Ref | None:
    """Return the newest of the references that have this id, if there is any."""
    found = newest_files(ref for ref in refs if ref.id == conversation_id)
    return found[0] if found else None


def expanded(path: str | Path) -> Path:
    """Expand `~` and make a path absolute. Unlike `Path.expanduser`, this does not raise for an unknown user."""
    return Path(os.path.expanduser(path)).absolute()


def read_settings(path: Path) -> dict[str, Any]:
    """Read a tool's JSON settings, which may have comments. A file that is missing or invalid counts as empty."""
    from segue.core import jsonc

    try:
        settings = jsonc.parse(path.read_text(encoding="utf-8-sig")).value
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def log_of(database: str | Path) -> str:
    """Return the path of the log in which SQLite keeps a database's newest changes. It is beside a link's target."""
    if os.path.islink(database):
        database = os.path.realpath(database)
    return f"{database}-wal"


def with_title_stamp(ref: Ref, title_file: str) -> Ref:
    """Add the time of `title_file` to a stamp, for a tool in which a rename changes only that file."""
    try:
        status = os.stat(title_file)
    except OSError:
        return ref
    return ref._replace(stamp=f"{ref.stamp}:{status.st_mtime_ns}")


def entries(folder: str | os.PathLike[str], problems: list[str]) -> list[os.DirEntry[str]]:
    """List a folder. A missing folder is simply empty, while an unreadable folder is added to `problems`."""
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        problems.append(f"{error.strerror}: {os.fspath(folder)}")
        return []


def files(
    folder: str | Path,
    suffix: str | tuple[str, ...],
    depth: int,
    problems: list[str],
    named: str = "",
) -> Iterator[tuple[str, str, os.stat_result]]:
    """Yield the name, path and status of each file whose name ends in `suffix` and contains `named`.

    The search goes up to `depth` folders below `folder`.
    """
    for entry in entries(folder, problems):
        try:
            if entry.name.endswith(suffix) and named in entry.name and entry.is_file():
                yield entry.name, entry.path, entry.stat()
            elif depth and entry.is_dir():
                yield from files(entry.path, suffix, depth - 1, problems, named)
        except FileNotFoundError:  # the tool cleaned it up just now
            continue
        except OSError as error:
            problems.append(f"{error.strerror}: {entry.path}")
