import os
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from segue.conversation.model import Message
from segue.conversation.overview import Ending
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import loads
from segue.core.sqlite import columns, read_only
from segue.core.times import parse_time
from segue.tools.cursor import transcripts
from segue.tools.cursor.bubbles import messages_of
from segue.tools.cursor.composer import Composer, stored
from segue.tools.cursor.indexes import GLOBAL_LIST, TABLE
from segue.tools.cursor.store import COMPOSER, database_in, key_range
from segue.tools.cursor.workspaces import Opened, opened, path_of
from segue.tools.cursor_cli.records import Record, ending_of, failure
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref

# Few chats have sub-agents, and only those are parsed.
CHILDREN = """
SELECT child.value, substr(chat.key, 14)
FROM cursorDiskKV AS chat, json_each(CASE
    WHEN instr(chat.value, '"subagentComposerIds":[]') OR NOT instr(chat.value, '"subagentComposerIds"') THEN NULL
    WHEN json_valid(CAST(chat.value AS TEXT)) THEN CAST(chat.value AS TEXT)
END, '$.subagentComposerIds') AS child
WHERE chat.key BETWEEN ? AND ?
"""


class CursorReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        if not ref.path.endswith(".vscdb"):
            return transcripts.glance(Path(ref.path))
        with read_only(ref.path) as database:
            chat = Composer(database, ref.id, Reading())
            about = self._about(database, ref.id, chat.data)
            parent = as_text(_dig(about, "subagentInfo", "parentComposerId")) or self._parents.get(ref.id)
            workspace = self._workspace(ref.id, about, islice(chat.bubbles(), 3))
            if parent and not workspace:
                workspace = self._workspace(parent, self._about(database, parent, stored(database, COMPOSER + parent)))
            return Glance(
                title=as_text(about.get("name")) or first_prompt(messages_of(chat.bubbles(), "", Reading())),
                workspace=workspace,
                started_at=parse_time(about.get("createdAt")),
                updated_at=parse_time(about.get("lastUpdatedAt")) or _last_time(chat),
                ending=_ending(chat),
                parent=parent,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        if not ref.path.endswith(".vscdb"):
            yield from transcripts.read(Path(ref.path), reading)
            return
        with read_only(ref.path) as database:
            chat = Composer(database, ref.id, reading)
            yield from messages_of(chat.bubbles(), as_text(_dig(chat.data, "modelConfig", "modelName")), reading)

    def _about(self, database: sqlite3.Connection, chat_id: str, composer: Record) -> Record:
        """The composer, with what it lacks taken from its entry in the editor's list."""
        head = self._heads.get(chat_id, {})
        if {"composerId", "workspaceId", "value"} <= set(columns(database, TABLE)):
            query = f"SELECT workspaceId, CAST(value AS BLOB) FROM {TABLE} WHERE composerId = ?"
            for workspace_id, value in database.execute(query, (chat_id,)):
                head = {"workspaceIdentifier": {"id": workspace_id}} | as_dict(loads(value or b""))
        return head | {key: value for key, value in composer.items() if value}

    def _workspace(self, chat_id: str, about: Record, opening: Iterable[Record] = ()) -> str | None:
        uris = (_dig(about, "workspaceIdentifier", "uri"), _dig(about, "agentLocation", "environment", "uri"))
        own = (_dig(uri, "fsPath") or path_of(as_text(_dig(uri, "external"))) for uri in uris)
        repositories = (each.get("repoPath") for each in dicts(about.get("trackedGitRepos")))
        seen = (bubble.get("workspaceProjectDir") for bubble in opening)
        # Some releases give there the folder of Cursor's own files for the project.
        outside = (path for path in map(as_text, seen) if "/.cursor/projects/" not in path.replace("\\", "/"))
        if path := next(filter(None, map(as_text, chain(own, repositories, outside))), None):
            return path
        window = self._opened.get(as_text(_dig(about, "workspaceIdentifier", "id"))) or self._listed_in.get(chat_id)
        path = window.path if window else None
        return os.path.dirname(path) if path and path.endswith(".code-workspace") else path

    @cached_property
    def _opened(self) -> dict[str, Opened]:
        return {each.storage.name: each for each in opened(self.store.root)}

    @cached_property
    def _heads(self) -> dict[str, Record]:
        with read_only(database_in(self.store.root)) as database:
            index = stored(database, GLOBAL_LIST, "ItemTable") if columns(database, "ItemTable") else {}
        return {as_text(head.get("composerId")): head for head in dicts(index.get("allComposers"))}

    @cached_property
    def _listed_in(self) -> dict[str, Opened]:
        return {chat_id: each for each in self._opened.values() for chat_id in each.chats()}

    @cached_property
    def _parents(self) -> dict[str, str]:
        with read_only(database_in(self.store.root)) as database:
            return dict(database.execute(CHILDREN, key_range(COMPOSER)).fetchall())


def _last_time(chat: Composer) -> datetime | None:
    last = next(chat.bubbles(newest_first=True), {})
    return parse_time(last.get("createdAt")) or parse_time(chat.data.get("createdAt"))


def _ending(chat: Composer) -> Ending | None:
    for bubble in chat.bubbles(newest_first=True):
        if error := bubble.get("errorDetails"):
            return failure(error)
        if ending := ending_of(messages_of([bubble], "", Reading())):
            return Ending("interrupted") if chat.data.get("status") in ("aborted", "generating") else ending
    return None


def _dig(value: object, *keys: str) -> object:
    for key in keys:
        value = as_dict(value).get(key)
    return value


READER = CursorReader
