"""Remember where each moved conversation belongs now.

A move is recorded for each conversation, not for the folder, because another project may later take the old path.
"""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from segue.conversation.overview import Overview
from segue.core import records
from segue.core.paths import state_dir

VERSION = 1


class Relocation(NamedTuple):
    """One moved conversation. `recorded` is its workspace in the tool's file, and `workspace` is where it belongs now.

    `subfolder` is the workspace's path inside the project that moved. The fields are the table's columns, in order.
    """

    tool: str
    id: str
    recorded: str
    workspace: str
    subfolder: str

    def project_folders(self) -> tuple[str, str]:
        """Return the project's old and new folders, which may be above the workspaces."""
        ending = os.sep + self.subfolder
        if self.subfolder and self.recorded.endswith(ending):
            return self.recorded.removesuffix(ending), self.workspace.removesuffix(ending)
        return self.recorded, self.workspace


class Moves:
    """The moves that `segue moved` has recorded, by each conversation's tool and id."""

    def __init__(self, relocations: Iterable[Relocation] = ()) -> None:
        self.relocations = {(each.tool, each.id): each for each in relocations}

    @classmethod
    def load(cls) -> "Moves":
        """Read the recorded moves."""
        if not _path().exists():
            return cls()
        with _database() as database:
            return cls(map(Relocation._make, database.execute("SELECT * FROM moves")))

    def of(self, key: tuple[str, str], recorded: str | None) -> Relocation | None:
        """Return a conversation's move. Returns None if the tool itself has given it another workspace since.

        `recorded` may start with ~, as it does in a scrubbed archive entry.
        """
        relocation = self.relocations.get(key)
        if relocation and recorded and relocation.recorded == os.path.expanduser(recorded):
            return relocation
        return None

    def workspace_of(self, key: tuple[str, str], recorded: str | None) -> str | None:
        """Return where a conversation belongs now, given the workspace in the tool's file."""
        relocation = self.of(key, recorded)
        return relocation.workspace if relocation else recorded

    def applied_to(self, about: Overview) -> Overview:
        """Return an overview with the workspace that the conversation belongs to now."""
        return about._replace(workspace=self.workspace_of((about.tool, about.id), about.workspace))


def save(relocations: Iterable[Relocation]) -> None:
    """Record moves in one transaction. A conversation that is back in its recorded workspace loses its record."""
    with _database(write=True) as database:
        database.executemany("INSERT OR REPLACE INTO moves VALUES (?, ?, ?, ?, ?)", relocations)
        database.execute("DELETE FROM moves WHERE recorded = workspace")


def _path() -> Path:
    return state_dir() / "moves.db"


def _database(write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    schema = f"CREATE TABLE moves ({', '.join(Relocation._fields)}, UNIQUE (tool, id))"
    return records.opened(_path(), schema, VERSION, write)
