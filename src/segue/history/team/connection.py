"""Connect to the team index, and turn the database's errors into Segue's. No error shows the password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.history.team.address import VARIABLE, team_address

if TYPE_CHECKING:
    import psycopg

Connection: TypeAlias = "psycopg.Connection[Any]"

CONNECT_SECONDS = 5
QUERY_SECONDS = 60
EXAMPLE_ADDRESS = "postgresql://reader@db.example.com/segue"


@contextmanager
def connected() -> Iterator[Connection]:
    """Open a connection on which each statement commits by itself, and whose rows are named tuples.

    Raises `no_team_index`, `unsupported`, `invalid_settings`, `unauthorized` or `service_unavailable`.
    """
    address = team_address()
    if not address:
        hint = f"Set {VARIABLE} to the address of your team's database, as in {EXAMPLE_ADDRESS}."
        raise SegueError("no_team_index", "You have no team index.", hint)
    try:
        import psycopg
        from psycopg.rows import namedtuple_row
    except ImportError:
        hint = "Install Segue with its postgres extra: segue[postgres]."
        raise SegueError("unsupported", "The team index needs psycopg, which is not installed.", hint) from None

    defaults = {"connect_timeout": CONNECT_SECONDS, "application_name": "segue"}
    parameters: dict[str, Any] = defaults | _parameters(address) | {"client_encoding": "UTF8"}
    try:
        with psycopg.connect(autocommit=True, row_factory=namedtuple_row, **parameters) as connection:
            yield connection
    except psycopg.errors.InsufficientPrivilege as error:
        hint = "Searching needs SELECT on the tables named segue_*. Publishing needs the role that owns them."
        raise SegueError("unauthorized", f"The team index refused: {_first_line(error)}", hint) from None
    except psycopg.OperationalError as error:
        hint = "Check the server and its address. Your own conversations can still be searched without --team."
        raise SegueError("service_unavailable", f"Cannot use the team index: {_first_line(error)}", hint) from None
    except psycopg.Error as error:
        hint = "Ask whoever runs the database."
        raise SegueError("service_refused", f"The team index refused: {_first_line(error)}", hint) from None


@contextmanager
def reading_snapshot() -> Iterator[Connection]:
    """Open a read-only transaction, which sees the index as it was at one moment even while it is being published."""
    with connected() as connection, connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        connection.execute(f"SET LOCAL statement_timeout = '{QUERY_SECONDS}s'")
        connection.execute("SET LOCAL jit = off")  # compiling a search takes longer than running it
        yield connection


def storable(text: str) -> str:
    """Replace what PostgreSQL's text cannot hold: NUL, and the halves of characters that an odd file name may have."""
    return well_formed(text).replace("\0", " ")


def _parameters(address: str) -> dict[str, Any]:
    """Split a connection string into its parameters. The error never quotes the string, which may hold a password."""
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    hint = f"Write it as in {EXAMPLE_ADDRESS}. In a password, write @ as %40, / as %2F and % as %25."
    invalid = SegueError("invalid_settings", "The team index's address is not a PostgreSQL connection string.", hint)
    try:
        parameters = conninfo_to_dict(address)
    except (psycopg.ProgrammingError, UnicodeError):
        raise invalid from None

    # A password with a bare @ or / spills into these parts, which the server's and libpq's errors would quote.
    host = str(parameters.get("host", "")).removeprefix("@")
    database = str(parameters.get("dbname", ""))
    ports = str(parameters.get("port", ""))
    if "@" in host or "@" in database or not re.fullmatch(r"[0-9, ]*", ports):
        raise invalid
    return parameters


def _first_line(error: Exception) -> str:
    first_line, _, _ = str(error).strip().partition("\n")
    return one_line(first_line)
