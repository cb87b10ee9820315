"""A folder of private records, outside any repository. A link, or a right of anyone else's, is refused."""

import os
import stat
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

import msgspec

from segue.core.errors import SegueError
from segue.core.files import make_private_dirs, write_atomically
from segue.core.locks import locked
from segue.core.paths import data_dir, is_repository

Record = TypeVar("Record")
VERSION = 1


class Vault:
    """Its errors name no record, since a name may be private. Reading makes nothing."""

    def __init__(self, folder: Path) -> None:
        if sys.platform == "win32":
            raise SegueError("unsupported", "Private records need Linux or macOS.", "Use WSL.")
        self.folder = Path(os.path.abspath(folder))
        if any(each.is_symlink() for each in (self.folder, *self.folder.parents)):
            raise _unsafe("is reached through a link", "Name its real path.")
        above = (each for each in (self.folder, *self.folder.parents) if each != Path.home().resolve())
        if any(map(is_repository, above)):
            raise _unsafe("is in a git repository", "Keep it outside any.")
        _check(self.folder, stat.S_IFDIR)

    @classmethod
    def own(cls, name: str) -> "Vault":
        """In Segue's data folder, to which the way may lead through links."""
        return cls(data_dir().resolve() / name)

    def inner(self, name: str) -> "Vault":
        return Vault(self.folder / name)

    def read(self, name: str, shape: type[Record]) -> Record | None:
        if not _check(path := self.folder / f"{name}.json", stat.S_IFREG):
            return None
        try:
            version, record = msgspec.json.decode(path.read_bytes(), type=tuple[int, msgspec.Raw])
            if version == VERSION:
                return msgspec.json.decode(record, type=shape)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError):
            pass
        raise SegueError("unreadable", "A private record is damaged, or is from a newer Segue.", "Upgrade Segue.")

    def write(self, name: str, record: object) -> None:
        """It is on the disk when this returns. The caller holds a lock."""
        self.make()
        _check(path := self.folder / f"{name}.json", stat.S_IFREG)
        write_atomically(path, [msgspec.json.encode([VERSION, record])])
        _sync(self.folder)

    def delete(self, name: str) -> None:
        (self.folder / f"{name}.json").unlink(missing_ok=True)

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.json"))

    def locked(self, name: str, seconds: float = 30) -> AbstractContextManager[int]:
        self.make()
        _check(path := self.folder / f"{name}.lock", stat.S_IFREG)
        return locked(path, seconds, SegueError("busy", "Another command is at work on this.", "Try again later."))

    def make(self) -> None:
        for made in make_private_dirs(self.folder):
            _sync(made.parent)
        if not os.path.lexists(ignore := self.folder / ".gitignore"):  # the home folder may be a repository
            ignore.touch(mode=0o600)
            ignore.write_text("*\n")


def _check(path: Path, kind: int) -> bool:
    """Whether it is there."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return False
    if stat.S_IFMT(found.st_mode) != kind or (kind == stat.S_IFREG and found.st_nlink > 1):
        raise _unsafe("has a link, or something that Segue did not put there", "Remove that.")
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise _unsafe("is open to other users", "Make it yours alone, with chmod -R go= FOLDER.")
    return True


def _unsafe(problem: str, hint: str) -> SegueError:
    return SegueError("unsafe_path", f"The folder for private records {problem}.", hint)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
