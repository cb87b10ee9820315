"""Present the archive as one more tool's store.

Git never checks the archive out. Instead, `unpacking` puts the entries that are safe into one flat folder.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.core.paths import data_dir
from segue.history.archive.unpacked import Unpacked
from segue.tools.store import Ref, Store, files
from segue.tools.tool import Entry, Tool

NAME = "archive"


def is_entry(ref: Ref, name: str) -> bool:
    """Say whether `ref` is the archive entry with this short name."""
    return ref.path.endswith(f",{name},{ref.stamp}")


def archives_dir() -> Path:
    """Return the folder that holds every archive that the user has used."""
    return data_dir() / "archives" / "v1"


def current_folder() -> Path | None:
    """Return the folder of the archive in use, or None if there is no archive yet.

    Each archive has its own folder, so that its entries never end up in another archive.
    """
    try:
        name = (archives_dir() / "current").read_text(encoding="utf-8").strip()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return archives_dir() / name


class ArchiveStore(Store):
    """The unpacked entries of the archive in use."""

    def default_root(self) -> Path:
        """Return the folder of unpacked entries, which need not exist."""
        return (current_folder() or archives_dir()) / "entries"

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield a ref for each entry, from its file name alone."""
        for name, path, stat in files(self.root, ".jsonl", 0, problems):
            if name.count(",") == len(Unpacked._fields) - 1:
                tool, conversation_id, _, blob = name.split(",")
                yield Ref(
                    tool=tool, id=conversation_id, path=path, stamp=blob, modified=stat.st_mtime, size=stat.st_size
                )


class Archive(Tool):
    """The archive as a read-only tool. Its refs carry the names of the tools that the conversations came from."""

    def __init__(self) -> None:
        super().__init__(Entry(NAME, "archived", None, "none"))

    def _part_class(self, part: str) -> Any:
        if part == "store":
            return ArchiveStore
        from segue.history.archive import reader

        return {"reader": reader.ArchiveReader, "host": reader.NoHost}[part]
