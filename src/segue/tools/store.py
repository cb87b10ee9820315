"""Where a tool keeps its conversations. Every `list` and `search` scans every store, so these modules import little."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple

from segue.core.errors import SegueError


class Ref(NamedTuple):
    """A conversation in a store. `stamp` changes whenever the conversation does; `modified` is in Unix seconds."""

    tool: str
    id: str
    path: str
    stamp: str
    modified: float
    size: int = 0

    @property
    def key(self) -> tuple[str, str]:
        """The tool and the id, which together name a conversation wherever its file is."""
        return self.tool, self.id


class Store(ABC):
    """Finds conversations. It never starts the tool and never changes a file."""

    variable: ClassVar[str | None] = None
    """The environment variable that names the root. It wins over the root in Segue's settings."""

    def __init__(self, tool: str, configured_root: Path | None) -> None:
        self.tool = tool
        named = os.environ.get(self.variable) if self.variable else None
        self.root = expanded(named) if named else configured_root or self.default_root()
        self._configured = not named and self.root != self.default_root()

    @abstractmethod
    def default_root(self) -> Path: ...

    @abstractmethod
    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Every conversation, sub-agents' too, at the least cost. A part that cannot be read goes in `problems`."""

    def exists(self) -> bool:
        return self.root.exists()

    def locate(self, conversation_id: str) -> Ref | None:
        """The conversation with this id, readable or not, anywhere in the store."""
        problems: list[str] = []
        found = next((ref for ref in self.scan(problems) if ref.id == conversation_id), None)
        if problems and not found:  # it must not pass for a free id
            raise SegueError("list_failed", f"Cannot look for {conversation_id}: {problems[0]}", "Try again.")
        return found

    def environment(self) -> dict[str, str]:
        """What the tool's program needs to be told so that it uses this store."""
        return {self.variable: str(self.root)} if self.variable and self._configured else {}

    def file_ref(self, conversation_id: str, path: str, stat: os.stat_result) -> Ref:
        return Ref(self.tool, conversation_id, path, f"{stat.st_mtime_ns}:{stat.st_size}", stat.st_mtime, stat.st_size)


def expanded(path: str | Path) -> Path:
    """Made absolute. `Path.expanduser` would raise on the `~name` of an unknown user."""
    return Path(os.path.expanduser(path)).absolute()


def log_of(database: str | Path) -> str:
    """Where SQLite keeps a database's newest changes: for a link, beside its target."""
    return f"{os.path.realpath(database) if os.path.islink(database) else database}-wal"


def entries(folder: str | os.PathLike[str], problems: list[str]) -> list[os.DirEntry[str]]:
    """What is in a folder. One that is not there is empty, and no problem."""
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        problems.append(f"{error.strerror}: {os.fspath(folder)}")
        return []


def files(
    folder: str | Path, suffix: str | tuple[str, ...], depth: int, problems: list[str], named: str = ""
) -> Iterator[tuple[str, str, os.stat_result]]:
    """The name, path and status of each file with `suffix` and with `named` in its name, `depth` folders down."""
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
