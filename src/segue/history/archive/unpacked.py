"""Name the file that holds an entry outside git."""

from pathlib import Path
from typing import NamedTuple


class Unpacked(NamedTuple):
    """The fields of an unpacked file's name, which are all that a scan needs. `entry` is the entry's short name."""

    tool: str
    id: str
    entry: str
    blob: str

    def file_name(self) -> str:
        """Return the name of the unpacked file."""
        return ",".join(self) + ".jsonl"

    @classmethod
    def of(cls, path: str) -> "Unpacked":
        """Read the fields from an unpacked file's path."""
        return cls(*Path(path).stem.split(","))
