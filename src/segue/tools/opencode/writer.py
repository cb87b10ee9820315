import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from segue.conversation.prepare import Limits
from segue.core.coerce import as_dict, as_text
from segue.core.errors import SegueError
from segue.core.files import make_private_dirs, write_atomically
from segue.core.jsonl import encode_lines, loads
from segue.core.paths import state_dir
from segue.core.sqlite import columns, read_only
from segue.core.times import milliseconds
from segue.tools.opencode import documents
from segue.tools.opencode.program import Program
from segue.tools.opencode.session import Version1, Version2
from segue.tools.opencode.store import OpenCodeStore
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer

NO_MODEL = f"{documents.PROVIDER}/unknown"
NO_MODEL_WARNING = "OpenCode has no model chosen yet, so `opencode run` needs --model to go on with the copy."


class OpenCodeWriter(Writer):
    """A copy is imported by whichever version is on the PATH. Calls come in version 2's words."""

    limits = Limits(window=200_000, dialect=documents.DIALECT_2)
    store: OpenCodeStore

    def check(self) -> None:
        _ = self._program

    def copy_id(self, digest: bytes) -> str:
        return f"ses_{digest.hex()[:26]}"

    def write(self, draft: Draft) -> list[str]:
        now, warnings = milliseconds(datetime.now(UTC)), []
        make_private_dirs(self.store.database.parent)
        if self._program.is_version_1:
            model = self._program.configured_model(draft.workspace) or self._last_model()
            warnings = [] if model else [NO_MODEL_WARNING]
            document = documents.version_1(draft, now, model or NO_MODEL)
        else:
            document = documents.version_2(draft, now)
        file = _import_file(draft.id)
        try:
            write_atomically(file, encode_lines([document]))
            self._program.import_file(file, draft.workspace)
        finally:
            file.unlink(missing_ok=True)
        return warnings

    def delete(self, ref: Ref) -> None:
        _import_file(ref.id).unlink(missing_ok=True)  # which a kill may have left
        if self._is_known_to_program(ref):
            self._program.delete(ref.id)
        if self.store.locate(ref.id):
            message = f"The copy {ref.id} is still in the tables of OpenCode's other version."
            raise SegueError("write_failed", message, "Run this again with that version on the PATH.")

    @cached_property
    def _program(self) -> Program:
        if not (path := self.tool.program_path()):
            message = "The opencode program is not on the PATH, and only it may write OpenCode's database."
            raise SegueError("tool_unavailable", message, "Install OpenCode, or add its folder to the PATH.")
        return Program(path, self.store.database)

    def _is_known_to_program(self, ref: Ref) -> bool:
        """Each version sees only its own tables."""
        table = (Version1 if self._program.is_version_1 else Version2).table
        query = f"SELECT 1 FROM {table} WHERE id = ?"
        with read_only(ref.path) as database:
            return bool(columns(database, table) and database.execute(query, (ref.id,)).fetchone())

    def _last_model(self) -> str:
        """The one that last answered in version 1. Never a guess, which could send the turns to another provider."""
        query = """
            SELECT m.data FROM (SELECT id FROM session ORDER BY time_updated DESC LIMIT 20) s
            JOIN message m ON m.session_id = s.id ORDER BY m.time_created DESC LIMIT 1000"""
        with suppress(OSError, sqlite3.Error), read_only(self.store.database) as database:
            for (stored,) in database.execute(query):
                reply = as_dict(loads(stored))
                if as_text(reply.get("providerID")) not in ("", documents.PROVIDER):
                    return f"{reply['providerID']}/{reply.get('modelID')}"
        return ""


def _import_file(session_id: str) -> Path:
    """A fixed name, so that the next try clears one left by a kill."""
    return state_dir() / "imports" / f"{session_id}.json"


WRITER = OpenCodeWriter
