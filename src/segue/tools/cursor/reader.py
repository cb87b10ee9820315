"""Read one of the editor's chats into Segue's model, from the database or from an exported transcript."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path

from segue.conversation.model import Message
from segue.conversation.overview import Ending
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import loads
from segue.core.sqlite import columns, read_only
from segue.core.times import parse_time
from segue.tools.cursor import transcripts
from segue.tools.cursor.bubbles import messages_of
from segue.tools.cursor.composer import Composer, read_row
from segue.tools.cursor.indexes import GLOBAL_LIST, HEADS_TABLE
from segue.tools.cursor.store import COMPOSER_PREFIX, database_in, is_transcript, key_range
from segue.tools.cursor.workspaces import Window, known_windows, path_of
from segue.tools.cursor_cli.records import Record, ending_for_error, ending_of
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref

OPENING_BUBBLES = 3  # how many are searched for the workspace

# Selects each sub-agent's id and its parent's. Few chats have sub-agents, and only those chats are parsed.
# A chat's id starts at character 14 of its key, after "composerData:".
SELECT_PARENTS = """
SELECT child.value, substr(chat.key, 14)
FROM cursorDiskKV AS chat, json_each(CASE
    WHEN instr(chat.value, '"subagentComposerIds":[]') OR NOT instr(chat.value, '"subagentComposerIds"') THEN NULL
    WHEN json_valid(CAST(chat.value AS TEXT)) THEN CAST(chat.value AS TEXT)
END, '$.subagentComposerIds') AS child
WHERE chat.key BETWEEN ? AND ?
"""


class CursorReader(Reader):
    """Reads the editor's chats. What all chats share, such as the list of workspaces, is loaded only once."""

    def glance(self, ref: Ref) -> Glance:
        """Describe a chat from its composer, its entry in the editor's list, and a few bubbles."""
        if is_transcript(ref):
            return transcripts.glance(Path(ref.path))
        with read_only(ref.path) as database:
            chat = Composer(database, ref.id, Reading())
            details = self._details(database, ref.id, chat.data)
            parent = as_text(_nested(details, "subagentInfo", "parentComposerId")) or self._parents.get(ref.id)
            workspace = self._workspace(ref.id, details, islice(chat.bubbles(), OPENING_BUBBLES))
            if parent and not workspace:
                parent_data = read_row(database, COMPOSER_PREFIX + parent)
                workspace = self._workspace(parent, self._details(database, parent, parent_data))
            return Glance(
                title=as_text(details.get("name")) or first_prompt(messages_of(chat.bubbles(), "", Reading())),
                workspace=workspace,
                started_at=parse_time(details.get("createdAt")),
                updated_at=parse_time(details.get("lastUpdatedAt")) or _last_time(chat),
                ending=_find_ending(chat),
                parent=parent,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages, always from the start."""
        if is_transcript(ref):
            yield from transcripts.read(Path(ref.path), reading)
            return
        with read_only(ref.path) as database:
            chat = Composer(database, ref.id, reading)
            chosen_model = as_text(_nested(chat.data, "modelConfig", "modelName"))
            yield from messages_of(chat.bubbles(), chosen_model, reading)

    def _details(self, database: sqlite3.Connection, chat_id: str, composer: Record) -> Record:
        """Return a composer's fields, with missing or empty ones filled in from its head in the editor's list."""
        head = self._heads.get(chat_id, {})
        if {"composerId", "workspaceId", "value"} <= set(columns(database, HEADS_TABLE)):
            query = f"SELECT workspaceId, CAST(value AS BLOB) FROM {HEADS_TABLE} WHERE composerId = ?"
            for workspace_id, value in database.execute(query, (chat_id,)):
                head = {"workspaceIdentifier": {"id": workspace_id}} | as_dict(loads(value or b""))
        filled = {key: value for key, value in composer.items() if value}
        return head | filled

    def _workspace(self, chat_id: str, details: Record, opening: Iterable[Record] = ()) -> str | None:
        """Find a chat's workspace: a path that the chat records, or else the window that it belongs to."""
        for path in _recorded_paths(details, opening):
            if path:
                return path
        window_id = as_text(_nested(details, "workspaceIdentifier", "id"))
        window = self._windows_by_id.get(window_id) or self._windows_by_chat.get(chat_id)
        if not window:
            return None
        if window.path.endswith(".code-workspace"):  # a window with several folders
            return os.path.dirname(window.path)
        return window.path

    @cached_property
    def _windows_by_id(self) -> dict[str, Window]:
        return {window.id: window for window in known_windows(self.store.root)}

    @cached_property
    def _windows_by_chat(self) -> dict[str, Window]:
        windows = {}
        for window in self._windows_by_id.values():
            for chat_id in window.chat_ids():
                windows[chat_id] = window
        return windows

    @cached_property
    def _heads(self) -> dict[str, Record]:
        """The entries of the global list, by chat id."""
        with read_only(database_in(self.store.root)) as database:
            index = read_row(database, GLOBAL_LIST, "ItemTable") if columns(database, "ItemTable") else {}
        return {as_text(head.get("composerId")): head for head in dicts(index.get("allComposers"))}

    @cached_property
    def _parents(self) -> dict[str, str]:
        """The id of each sub-agent's parent."""
        with read_only(database_in(self.store.root)) as database:
            rows = database.execute(SELECT_PARENTS, key_range(COMPOSER_PREFIX)).fetchall()
        return dict(rows)


def _recorded_paths(details: Record, opening: Iterable[Record]) -> Iterator[str]:
    """Yield each field in which a version of Cursor records the workspace, best first. Most are empty."""
    uris = (
        _nested(details, "workspaceIdentifier", "uri"),
        _nested(details, "agentLocation", "environment", "uri"),
    )
    for uri in map(as_dict, uris):
        yield as_text(uri.get("fsPath") or path_of(as_text(uri.get("external"))))
    for repository in dicts(details.get("trackedGitRepos")):
        yield as_text(repository.get("repoPath"))
    for bubble in opening:
        path = as_text(bubble.get("workspaceProjectDir"))
        # In some releases, this is the folder of Cursor's own files for the project.
        if "/.cursor/projects/" not in path.replace("\\", "/"):
            yield path


def _last_time(chat: Composer) -> datetime | None:
    last = next(chat.bubbles(newest_first=True), {})
    return parse_time(last.get("createdAt")) or parse_time(chat.data.get("createdAt"))


def _find_ending(chat: Composer) -> Ending | None:
    was_cut_short = chat.data.get("status") in ("aborted", "generating")
    for bubble in chat.bubbles(newest_first=True):
        if error := bubble.get("errorDetails"):
            return ending_for_error(error)
        if ending := ending_of(messages_of([bubble], "", Reading())):
            return Ending("interrupted") if was_cut_short else ending
    return None


def _nested(value: object, *keys: str) -> object:
    """Follow keys through nested objects. Return None if any is missing."""
    for key in keys:
        value = as_dict(value).get(key)
    return value


READER = CursorReader
