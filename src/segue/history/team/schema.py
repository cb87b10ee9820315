"""Define the team index's tables, and check that a database has them. docs/team-index.md describes them."""

from typing import NamedTuple

from segue.core.errors import SegueError
from segue.history.team.connection import Connection

VERSION = 1

TABLES = """
CREATE TABLE segue_index (
    version integer NOT NULL,
    identity text NOT NULL,
    url text NOT NULL
);

CREATE TABLE segue_entries (
    number bigint PRIMARY KEY,
    path text NOT NULL,
    name text NOT NULL,
    blob text NOT NULL,
    size bigint NOT NULL,
    tool text NOT NULL,
    id text NOT NULL,
    title text NOT NULL,
    author text,
    repository text,
    workspace text,
    updated_at timestamptz NOT NULL,
    ending text,
    resets_at timestamptz,
    parent text,
    source_tool text,
    source_id text,
    family text NOT NULL,
    generation integer NOT NULL DEFAULT 0,
    branches text[] NOT NULL,
    models text[] NOT NULL,
    files text[] NOT NULL
);
CREATE INDEX segue_entries_family ON segue_entries USING hash (family);

CREATE TABLE segue_passages (
    entry bigint NOT NULL REFERENCES segue_entries ON DELETE CASCADE,
    passage integer NOT NULL,
    field text NOT NULL,
    numbers integer[] NOT NULL,
    texts text[] NOT NULL,
    PRIMARY KEY (entry, passage)
);

CREATE TABLE segue_vectors (
    entry bigint NOT NULL REFERENCES segue_entries ON DELETE CASCADE,
    passage integer NOT NULL,
    field text NOT NULL,
    words tsvector NOT NULL
);
CREATE INDEX segue_vectors_entry ON segue_vectors (entry);
CREATE INDEX segue_vectors_words ON segue_vectors USING gin (words);
"""


class Remote(NamedTuple):
    """The archive that a database indexes. `identity` is the same for every URL of that repository."""

    identity: str
    url: str


def recorded_remote(connection: Connection) -> Remote | None:
    """Return the archive that the database indexes, or None if nothing was ever published to the database.

    Raises `unsupported` if the tables have another version.
    """
    [table] = connection.execute("SELECT to_regclass('segue_index') AS name")
    if table.name is None:
        return None
    [row] = connection.execute("SELECT * FROM segue_index")
    if row.version != VERSION:
        message = f"The team index has version {row.version}, and this Segue knows version {VERSION}."
        raise SegueError("unsupported", message, "Upgrade Segue.")
    return Remote(identity=row.identity, url=row.url)


def published_remote(connection: Connection) -> Remote:
    """Return the archive that the database indexes. Raises `no_team_index` if nothing was ever published there."""
    remote = recorded_remote(connection)
    if remote is None:
        hint = "Check the database's address, or run segue archive publish in the archive's CI."
        raise SegueError("no_team_index", "Nothing has been published to the team index.", hint)
    return remote


def prepare(connection: Connection, remote: Remote) -> None:
    """Create the tables for the archive at `remote`, unless they exist. The caller must hold the publisher's lock.

    Raises `wrong_archive` if the database indexes another archive.
    """
    recorded = recorded_remote(connection)
    if recorded is None:
        _create(connection, remote)
    elif recorded.identity != remote.identity:
        message = f"The team index belongs to the archive {recorded.url}, and your archive is {remote.url}."
        raise SegueError("wrong_archive", message, "Use that archive, or give this one a database of its own.")
    elif recorded.url != remote.url:  # the same repository, by another protocol
        connection.execute("UPDATE segue_index SET url = %s", [remote.url])


def _create(connection: Connection, remote: Remote) -> None:
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        message = f"The team index's database has the encoding {encoding}, which cannot hold every conversation."
        raise SegueError("unsupported", message, "Create the database with ENCODING 'UTF8'.")
    with connection.transaction():
        connection.execute(TABLES)
        connection.execute("INSERT INTO segue_index VALUES (%s, %s, %s)", [VERSION, remote.identity, remote.url])
