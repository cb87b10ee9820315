"""Turn the archive's entries into rows, and write the rows to the team index."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from segue.conversation.overview import Overview
from segue.conversation.secrets import Redactor
from segue.history.archive.entry import short_name
from segue.history.facets import Facets
from segue.history.index.passages import passages
from segue.history.index.shard import Passage
from segue.history.reading import messages, overview
from segue.history.stores import Found
from segue.history.team.connection import Connection, storable
from segue.history.team.vectors import vectors
from segue.tools.reader import Reading

BATCH_ENTRIES = 1000
BATCH_BYTES = 16_000_000


class EntryRow(NamedTuple):
    """A row of `segue_entries`. `name` is the entry's short name, and `family` names the first original of a copy."""

    number: int
    path: str
    name: str
    blob: str
    size: int
    tool: str
    id: str
    title: str
    author: str | None
    repository: str | None
    workspace: str | None
    updated_at: datetime
    ending: str | None
    resets_at: datetime | None
    parent: str | None
    source_tool: str | None
    source_id: str | None
    family: str
    branches: list[str]
    models: list[str]
    files: list[str]


class Batch:
    """Changes that reach the database in one transaction, so that an entry is there whole or not at all."""

    def __init__(self) -> None:
        self._removed: list[int] = []
        self._entries: list[EntryRow] = []
        self._passages: list[tuple[int, int, str, list[int], list[str]]] = []
        self._vectors: list[tuple[int, int, str, str]] = []
        self._bytes = 0

    def is_full(self) -> bool:
        """Say whether the batch should be written before more is added."""
        return len(self._entries) >= BATCH_ENTRIES or self._bytes >= BATCH_BYTES

    def remove(self, number: int) -> None:
        """Remove the entry with this number, with its passages and vectors."""
        self._removed.append(number)

    def add(self, number: int, path: str, found: Found) -> None:
        """Read the entry `found`, and add it under `number`. Raises `unreadable`, and then adds nothing."""
        about = overview(found, Redactor())
        reading = Reading()
        facets = Facets(about.workspace)
        stream = facets.watch(messages(found, reading))
        entry_passages = [item for item in passages(stream, reading, 0) if isinstance(item, Passage)]
        entry_passages.append(Passage(field="title", numbers=[0], texts=[about.title]))

        reading.note_branch(reading.git_at_start and reading.git_at_start.branch)
        self._entries.append(_entry_row(number, path, found, about, facets, sorted(reading.branches)))
        for index, passage in enumerate(entry_passages):
            self._passages.append((number, index, passage.field, passage.numbers, passage.texts))
            self._vectors += [(number, index, passage.field, vector) for vector in vectors(passage.texts)]
        self._bytes += found.ref.size

    def write(self, connection: Connection) -> None:
        """Write the changes in one transaction."""
        with connection.transaction():
            connection.execute("DELETE FROM segue_entries WHERE number = ANY(%s)", [self._removed])
            _copy(connection, f"segue_entries ({', '.join(EntryRow._fields)})", self._entries)
            _copy(connection, "segue_passages", self._passages)
            _copy(connection, "segue_vectors", self._vectors)


def family_name(tool: str, conversation_id: str) -> str:
    """Name the family of conversations whose first original is this conversation."""
    return f"{tool} {conversation_id}"


def _entry_row(number: int, path: str, found: Found, about: Overview, facets: Facets, branches: list[str]) -> EntryRow:
    ending, resets_at = about.ending or (None, None)
    source_tool, source_id = about.copied_from or (None, None)
    return EntryRow(
        number=number,
        path=path,
        name=short_name(path),
        blob=found.ref.stamp,
        size=found.ref.size,
        tool=about.tool,
        id=about.id,
        title=about.title,
        author=about.author,
        repository=about.repository,
        workspace=about.workspace,
        updated_at=about.updated_at,
        ending=ending,
        resets_at=resets_at,
        parent=about.parent,
        source_tool=source_tool,
        source_id=source_id,
        family=family_name(about.tool, about.id),
        branches=branches,
        models=sorted(facets.models),
        files=sorted(facets.files),
    )


def _copy(connection: Connection, table: str, rows: Iterable[Sequence[object]]) -> None:
    with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in rows:
            copy.write_row([_as_storable(value) for value in row])


def _as_storable(value: object) -> object:
    if isinstance(value, list):
        return [_as_storable(item) for item in value]
    return storable(value) if isinstance(value, str) else value
