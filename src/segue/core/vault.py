"""A folder of private records, outside any repository. Links, and files open to other users, are refused."""

import os
import stat
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

import msgspec

from segue.core.errors import SegueError
from segue.core.files import make_private_dirs, write_atomically
from segue.core.locks import locked
from segue.core.paths import data_dir, is_repository
from segue.core.system import refuse_on_windows

Record = TypeVar("Record")
VERSION = 1


class Vault:
    """Keeps one JSON file a record. Errors name no record, since a name may be private. Reading creates nothing."""

    def __init__(self, folder: Path) -> None:
        refuse_on_windows("Keeping private records")
        self.folder = Path(os.path.abspath(folder))
        upwards = (self.folder, *self.folder.parents)
        if any(path.is_symlink() for path in upwards):
            raise _unsafe("is reached through a link", "Name its real path.")
        home = Path.home().resolve()  # it may be a repository of dotfiles, which `make` allows for
        if any(path != home and is_repository(path) for path in upwards):
            raise _unsafe("is in a git repository", "Keep it outside any.")
        _check(self.folder, stat.S_IFDIR)

    @classmethod
    def own(cls, name: str) -> "Vault":
        """Open a vault in Segue's data folder. The path to the data folder itself may lead through links."""
        return cls(data_dir().resolve() / name)

    def inner(self, name: str) -> "Vault":
        """Open a vault inside this vault."""
        return Vault(self.folder / name)

    def read(self, name: str, shape: type[Record]) -> Record | None:
        """Return a record, or None if there is no record of that name."""
        path = self._record_file(name)
        if not _check(path, stat.S_IFREG):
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
        """Save a record, which is on the disk when this returns. The caller holds a lock."""
        self.make()
        path = self._record_file(name)
        _check(path, stat.S_IFREG)
        write_atomically(path, [msgspec.json.encode([VERSION, record])])
        _sync(self.folder)

    def delete(self, name: str) -> None:
        """Remove a record, if it exists."""
        self._record_file(name).unlink(missing_ok=True)

    def names(self) -> list[str]:
        """Return the names of all records, sorted."""
        return sorted(path.stem for path in self.folder.glob("*.json"))

    def locked(self, name: str, seconds: float = 30) -> AbstractContextManager[int]:
        """Hold a named lock in this vault. Raises `busy` after waiting `seconds` for it."""
        self.make()
        path = self.folder / f"{name}.lock"
        _check(path, stat.S_IFREG)
        return locked(path, seconds, SegueError("busy", "Another command is at work on this.", "Try again later."))

    def make(self) -> None:
        """Create the vault's folder if it is missing, and keep it out of git."""
        for made in make_private_dirs(self.folder):
            _sync(made.parent)
        ignore = self.folder / ".gitignore"  # the home folder may be a repository
        if not os.path.lexists(ignore):
            ignore.touch(mode=0o600)
            ignore.write_text("*\n")

    def _record_file(self, name: str) -> Path:
        return self.folder / f"{name}.json"


def _check(path: Path, kind: int) -> bool:
    """Say whether `path` exists. Raises `unsafe_path` if it is not of this `kind`, or is not the user's alone."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return False
    is_hard_link = kind == stat.S_IFREG and found.st_nlink > 1
    if stat.S_IFMT(found.st_mode) != kind or is_hard_link:
        raise _unsafe("has a link, or something that Segue did not put there", "Remove that.")
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise _unsafe("is open to other users", "Make it yours alone, with chmod -R go= FOLDER.")
    return True


def _unsafe(problem: str, hint: str) -> SegueError:
    return SegueError("unsafe_path", f"The folder for private records {problem}.", hint)


def _sync(folder: Path) -> None:
    """Flush a folder's list of names to the disk, so that a new file survives a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
