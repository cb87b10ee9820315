"""Write a copy as a Grok Build conversation: a folder with a summary and the two logs of `records.py`."""

import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from segue.conversation.dialect import Dialect, Form
from segue.conversation.prepare import Limits
from segue.conversation.todos import Todo, todo_objects
from segue.core.coerce import as_int, as_text
from segue.core.errors import SegueError
from segue.core.files import write_new_folder
from segue.core.jsonl import encode_lines
from segue.core.times import iso
from segue.tools.grok.parts import SHELL
from segue.tools.grok.records import history_lines, update_lines
from segue.tools.grok.store import CONVERSATIONS, SUMMARY_FILE, UPDATES_FILE
from segue.tools.grok.updates import Json
from segue.tools.store import Ref
from segue.tools.windows import read_toml_settings, setting_at
from segue.tools.writer import Draft, Writer

HISTORY_FILE = "chat_history.jsonl"
MAX_FOLDER_NAME = 255  # bytes


def _todo_arguments(todos: list[Todo]) -> Json:
    items = todo_objects(todos, text_key="content")
    return {"merge": False, "todos": [{"id": str(number), **item} for number, item in enumerate(items, 1)]}


class GrokWriter(Writer):
    """Adds copies to Grok Build's store, and removes them."""

    limits = Limits(
        window=200_000,
        dialect=Dialect(
            shell=Form(SHELL, ("command",)),
            read=Form("read_file", ("target_file",)),
            write=Form("write", ("file_path", "content")),
            edit=Form("search_replace", ("file_path", "old_string", "new_string")),
            todos=Form("todo_write", _todo_arguments),
        ),
    )

    def stated_window(self) -> int | None:
        """Return the window of the default model, if the user's settings describe that model."""
        return as_int(setting_at(self._settings(), "model", self._default_model(), "context_window")) or None

    def check_workspace(self, workspace: str) -> None:
        """Raise `write_failed` if the workspace's folder cannot be named."""
        self._workspace_folder(workspace)

    def write(self, draft: Draft) -> list[str]:
        """Write the three files in a temporary folder and move it into place, so that they appear together."""
        updates = list(update_lines(draft))
        history = list(history_lines(draft))
        started_at, _ = next(draft.timed())
        summary = {
            "info": {"id": draft.id, "cwd": draft.workspace},
            "session_summary": draft.title,
            "generated_title": draft.title,
            "title_is_manual": True,
            "created_at": iso(started_at),
            "updated_at": iso(datetime.now(UTC)),
            "num_messages": len(updates),
            "num_chat_messages": len(history),
            "current_model_id": self._default_model(),
            "chat_format_version": 1,
        }
        workspace_folder = self._workspace_folder(draft.workspace)
        files = {
            UPDATES_FILE: encode_lines(updates),
            HISTORY_FILE: encode_lines(history),
            SUMMARY_FILE: encode_lines([summary]),
        }
        write_new_folder(workspace_folder / draft.id, files, self.store.root / f".{draft.id}.draft")
        return []

    def delete(self, ref: Ref) -> None:
        """Remove the conversation's folder."""
        shutil.rmtree(Path(ref.path).parent)

    def _workspace_folder(self, workspace: str) -> Path:
        """Return the folder of a workspace's conversations, whose name is the URL-encoded path.

        For a long path Grok Build uses a BLAKE3 hash, which Python lacks. Such a folder is found by its `.cwd` file.
        """
        conversations = self.store.root / CONVERSATIONS
        name = quote(os.fsencode(workspace), safe="")
        if len(name) <= MAX_FOLDER_NAME:
            return conversations / name
        for path_file in conversations.glob("*/.cwd"):
            with suppress(OSError):
                if path_file.read_bytes().strip() == os.fsencode(workspace):
                    return path_file.parent
        message = f"Grok Build has no folder yet for the long path {workspace}."
        raise SegueError("write_failed", message, "Send Grok Build one prompt in that workspace, then try again.")

    def _default_model(self) -> str:
        """Return the model in the user's settings, or an empty string. Grok Build then uses its own default."""
        return as_text(setting_at(self._settings(), "models", "default"))

    def _settings(self) -> Json:
        return read_toml_settings(self.store.root / "config.toml")


WRITER = GrokWriter
