"""Write a copy into the editor's database, in one transaction: a composer, its bubbles and an entry in the list."""

import os
import sqlite3
from datetime import UTC, datetime

from segue.conversation.dialect import Dialect, Form
from segue.conversation.prepare import Limits
from segue.core.errors import SegueError, cause
from segue.core.paths import workspace_key
from segue.core.sqlite import read_only, transaction
from segue.core.times import milliseconds
from segue.tools.cursor import indexes, rows
from segue.tools.cursor.store import COMPOSER_PREFIX, database_in, is_transcript, key_range
from segue.tools.cursor.workspaces import WORKSPACE_LIST, Window, known_windows
from segue.tools.cursor_cli.exports import remove_exports
from segue.tools.cursor_cli.writer import without_images
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer

# The rows `<kind>:<chat's id>:...` belong to one chat. Blobs are shared between chats, so they are never deleted.
CHAT_ROW_KINDS = ("bubbleId", "checkpointId", "messageRequestContext", "codeBlockDiff")
OPEN_PROJECT_HINT = "Open the project in Cursor, start a chat there, and try again."
OPEN_FOLDER_HINT = "Open that folder in Cursor, start a chat there, and try again."
RESTART_WARNING = "Restart Cursor to see the copy. It shows the earlier turns, but its model may not be sent them."


class CursorWriter(Writer):
    """Adds copies to the editor's database, and removes them."""

    limits = Limits(
        window=200_000,
        dialect=Dialect(
            shell=Form("run_terminal_command_v2", ("command",)),
            read=Form("read_file_v2", ("target_file",)),
            write=Form("write", ("file_path", "contents")),
            edit=Form("search_replace", ("file_path", "old_string", "new_string")),
        ),
    )

    def check(self) -> None:
        """Raise an error unless Cursor has a writable database of a known layout, and some list of chats."""
        path = database_in(self.store.root)
        if not path.is_file():
            raise SegueError("tool_unavailable", f"Cursor has no database at {path}.", OPEN_PROJECT_HINT)
        if self._has_global_list():
            return
        if not any(window.has_list() for window in known_windows(self.store.root)):
            message = "Cursor has no list of chats, so it would not show the copy."
            raise SegueError("tool_unavailable", message, OPEN_PROJECT_HINT)

    def check_workspace(self, workspace: str) -> None:
        """Raise an error unless the workspace has been opened in Cursor, and a list can show its chats."""
        window = self._find_window(workspace)
        if not (window.has_list() or self._has_global_list()):
            raise _no_list(workspace)

    def locate(self, copy_id: str) -> Ref | None:
        """Find a copy in the database. A deleted chat leaves its transcript, but Cursor cannot resume from that."""
        ref = self.store.locate(copy_id)
        return ref if ref and not is_transcript(ref) else None

    def write(self, draft: Draft) -> list[str]:
        """Write the chat and list it, and return a reminder to restart Cursor."""
        window = self._find_window(draft.workspace)
        common = rows.common_fields(draft, window.identifier(), milliseconds(datetime.now(UTC)))
        head = rows.head(common)
        bubbles = list(rows.bubbles(without_images(draft)))
        composer_key = COMPOSER_PREFIX + draft.id
        new_rows = {f"bubbleId:{draft.id}:{bubble['bubbleId']}": bubble for bubble in bubbles}
        new_rows[composer_key] = rows.composer(common, bubbles)

        window_has_list = window.has_list()
        with transaction(database_in(self.store.root), self.tool.label, "tool_unavailable") as database:
            has_global_list = indexes.check_schema(database)
            if has_global_list:
                indexes.add(database, head, project_name=os.path.basename(draft.workspace))
            elif window_has_list:
                indexes.attach(database, window.database).add_to_list(WORKSPACE_LIST, head)
            else:
                raise _no_list(draft.workspace)
            # A chat that was deleted in Cursor may leave its key behind, with no value.
            database.execute("DELETE FROM cursorDiskKV WHERE key = ? AND value IS NULL", (composer_key,))
            # By default this table replaces a row on a conflict. OR ABORT makes sure that no chat is overwritten.
            values = ((key, rows.as_json(value)) for key, value in new_rows.items())
            database.executemany("INSERT OR ABORT INTO cursorDiskKV VALUES (?, ?)", values)
        return [RESTART_WARNING]

    def delete(self, ref: Ref) -> None:
        """Remove a chat's rows, its entries in the lists, and its transcripts."""
        if not is_transcript(ref):
            self._delete_rows(ref)
        remove_exports(ref.id)

    def _delete_rows(self, ref: Ref) -> None:
        windows = [window for window in known_windows(self.store.root) if ref.id in window.chat_ids()]
        with transaction(ref.path, self.tool.label) as database:
            indexes.remove(database, ref.id)
            for number, window in enumerate(windows):
                items = indexes.attach(database, window.database, f"workspace{number}")
                items.remove_from_list(WORKSPACE_LIST, ref.id)
            for key in (COMPOSER_PREFIX + ref.id, f"composerVirtualRowHeights:{ref.id}"):
                database.execute("DELETE FROM cursorDiskKV WHERE key = ?", (key,))
            for kind in CHAT_ROW_KINDS:
                database.execute("DELETE FROM cursorDiskKV WHERE key BETWEEN ? AND ?", key_range(f"{kind}:{ref.id}:"))

    def _has_global_list(self) -> bool:
        """Say whether the global database lists the chats. Raises an error if it cannot be written to."""
        path = database_in(self.store.root)
        try:
            with read_only(path) as database:
                has_list = indexes.check_schema(database)
            if not os.access(path, os.W_OK):
                raise PermissionError("it is read-only")
        except (OSError, sqlite3.Error) as error:
            message = f"Cannot write to Cursor's database, {path}: {cause(error)}."
            raise SegueError("tool_unavailable", message, "Check its permissions, and that Cursor opens it.") from None
        return has_list

    def _find_window(self, workspace: str) -> Window:
        """Return the local window for a workspace. Only Cursor can create one, so a missing window is an error."""
        wanted = workspace_key(workspace)
        for window in known_windows(self.store.root):
            if window.uri.startswith("file:") and workspace_key(window.path) == wanted:
                return window
        message = f"{workspace} has never been opened in Cursor, which would not list the copy."
        raise SegueError("tool_unavailable", message, OPEN_FOLDER_HINT)


def _no_list(workspace: str) -> SegueError:
    message = f"Cursor has no list of chats for {workspace}, so it would not show the copy."
    return SegueError("tool_unavailable", message, OPEN_FOLDER_HINT)


WRITER = CursorWriter
