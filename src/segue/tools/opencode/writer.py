"""Add a copy to OpenCode: write a document (`documents.py`), and have the `opencode` program import it."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from segue.conversation.prepare import Limits
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.errors import SegueError
from segue.core.files import make_private_dirs, write_atomically
from segue.core.jsonl import encode_lines, loads
from segue.core.leftovers import cleared_after_kill
from segue.core.paths import state_dir
from segue.core.sqlite import columns, read_only
from segue.core.times import milliseconds
from segue.tools.opencode import documents
from segue.tools.opencode.program import Program
from segue.tools.opencode.session import Version1, Version2
from segue.tools.opencode.store import OpenCodeStore, session_id
from segue.tools.store import Ref, read_settings
from segue.tools.windows import setting_at
from segue.tools.writer import Draft, Writer

NO_MODEL = f"{documents.PROVIDER}/unknown"
NO_MODEL_WARNING = "{label} has no model chosen yet, so `{name} run` needs --model to resume the copy."


class OpenCodeWriter(Writer):
    """Adds and deletes copies through whichever version of OpenCode is on the PATH.

    A draft's calls come in version 2's dialect, and are translated again for version 1.
    """

    limits = Limits(window=200_000, dialect=documents.DIALECT_2)
    store: OpenCodeStore

    def stated_window(self) -> int | None:
        """Return the window of the chosen model, if the user's settings describe that model."""
        product = self.store.product
        plain, commented = product.settings_files(product.settings_folder())
        settings = read_settings(plain) | read_settings(commented)
        provider, _, model = as_text(settings.get("model")).partition("/")
        providers = settings.get("provider") or settings.get("providers")
        return as_int(setting_at(providers, provider, "models", model, "limit", "context")) or None

    def check(self) -> None:
        """Raise `tool_unavailable` if the program is not on the PATH."""
        _ = self._program

    def copy_id(self, digest: bytes) -> str:
        """Make an id in OpenCode's form from a digest."""
        return session_id(digest.hex())

    def write(self, draft: Draft) -> list[str]:
        """Import the copy. Returns a warning if version 1 has no model to resume it with."""
        now = milliseconds(datetime.now(UTC))
        warnings = []
        make_private_dirs(self.store.database.parent)
        if self._program.is_version_1:
            model = self._program.configured_model(draft.workspace) or self._last_model()
            if not model:
                warnings.append(NO_MODEL_WARNING.format(label=self.store.product.label, name=self.store.product.name))
            document = documents.version_1(draft, now, model or NO_MODEL)
        else:
            document = documents.version_2(draft, now)

        file = _import_file(draft.id)
        with cleared_after_kill(file):
            try:
                write_atomically(file, encode_lines([document]))
                self._program.import_file(file, draft.workspace)
            finally:
                file.unlink(missing_ok=True)
        return warnings

    def delete(self, ref: Ref) -> None:
        """Delete the copy. Raises `write_failed` if it is still in the tables of OpenCode's other version."""
        _import_file(ref.id).unlink(missing_ok=True)  # a kill may have left it
        if self._is_known_to_program(ref):
            self._program.delete(ref.id)
        if self.store.locate(ref.id):
            message = f"The copy {ref.id} is still in the tables of OpenCode's other version."
            raise SegueError("write_failed", message, "Run this again with that version on the PATH.")

    @cached_property
    def _program(self) -> Program:
        path = self.tool.program_path()
        if not path:
            product = self.store.product
            message = f"The {product.name} program is not on the PATH, and only it may write its database."
            raise SegueError("tool_unavailable", message, f"Install {product.label}, or add its folder to the PATH.")
        return Program(path, self.store)

    def _is_known_to_program(self, ref: Ref) -> bool:
        """Say whether the installed version can see the conversation. Each version sees only its own tables."""
        table = Version1.table if self._program.is_version_1 else Version2.table
        with read_only(ref.path) as database:
            if not columns(database, table):
                return False
            found = database.execute(f"SELECT 1 FROM {table} WHERE id = ?", (ref.id,)).fetchone()
            return found is not None

    def _last_model(self) -> str:
        """Return the model that last answered in version 1, or an empty string.

        It is never guessed, because a guess could send the conversation to another provider.
        """
        recent_messages = """
            SELECT m.data FROM (SELECT id FROM session ORDER BY time_updated DESC LIMIT 20) s
            JOIN message m ON m.session_id = s.id ORDER BY m.time_created DESC LIMIT 1000"""
        with suppress(OSError, sqlite3.Error), read_only(self.store.database) as database:
            for (stored,) in database.execute(recent_messages):
                message = as_dict(loads(stored))
                provider = as_text(message.get("providerID"))
                if provider and provider != documents.PROVIDER:
                    return f"{provider}/{message.get('modelID')}"
        return ""


def _import_file(copy_id: str) -> Path:
    """Return the path of a copy's document. The name is fixed, so that the next try removes a file left by a kill."""
    return state_dir() / "imports" / f"{copy_id}.json"


WRITER = OpenCodeWriter
