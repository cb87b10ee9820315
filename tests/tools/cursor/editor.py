"""Builds Cursor's stores to the documented schema, without Segue's own writer."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

PAIRS = "(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"
HEADERS = (
    "CREATE TABLE composerHeaders (composerId TEXT PRIMARY KEY, workspaceId TEXT, createdAt INTEGER, lastUpdatedAt"
    " INTEGER, isArchived INTEGER, isSubagent INTEGER, recency INTEGER, checkpointAt INTEGER, value TEXT)"
)


class Database:
    def __init__(self, path):
        self.path = path
        path.parent.mkdir(parents=True)
        self.sql("PRAGMA journal_mode = WAL")
        self.sql(f"CREATE TABLE ItemTable {PAIRS}")

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            return database.execute(statement, values).fetchall()

    def put(self, key, value, table="ItemTable"):
        stored = value if value is None or isinstance(value, bytes) else json.dumps(value, separators=(",", ":"))
        self.sql(f"INSERT INTO {table} VALUES (?, ?)", key, stored)

    def get(self, key, table="ItemTable"):
        return json.loads(self.sql(f"SELECT value FROM {table} WHERE key = ?", key)[0][0])

    def dump(self):
        tables = self.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {(table, *row) for (table,) in tables for row in self.sql(f"SELECT * FROM {table}")}


class Editor(Database):
    def __init__(self, version="3.16"):
        self.root = Path.home() / ".config/Cursor/User"
        super().__init__(self.root / "globalStorage/state.vscdb")
        self.sql(f"CREATE TABLE cursorDiskKV {PAIRS}")
        if version != "2.6":
            self.put("composer.composerHeaders", {"allComposers": [{"composerId": "theirs", "name": "Theirs"}]})
        if version == "3.16":
            self.sql(HEADERS)
            self.put("composer.composerHeaders.migratedToTable", True)

    def open(self, folder, id="a" * 32, chats=None, key="folder"):
        window = Database(self.root / "workspaceStorage" / id / "state.vscdb")
        uri = folder if isinstance(folder, str) else folder.as_uri()
        window.path.with_name("workspace.json").write_text(json.dumps({key: uri}))
        if chats is not None:
            heads = [{"composerId": chat} for chat in chats]
            window.put("composer.composerData", {"allComposers": heads, "selectedComposerIds": chats})
        return window

    def row(self, key, value):
        self.put(key, value, "cursorDiskKV")

    def chat(self, id, *bubbles, **fields):
        for number, bubble in enumerate(bubbles):
            self.row(f"bubbleId:{id}:b{number}", bubble)
        order = [{"bubbleId": f"b{number}"} for number in range(len(bubbles))]
        self.row(f"composerData:{id}", {"createdAt": 1_780_000_000_000, "fullConversationHeadersOnly": order} | fields)


def prompt(text, **fields):
    return {"type": 1, "text": text, **fields}


def reply(text="", **fields):
    return {"type": 2, "text": text, **fields}


def tool(name, **fields):
    return reply(toolFormerData={"name": name, "status": "completed", **fields})


def transcript(id, *records, slug="work-app", folder=None):
    """A string stands for a prompt."""
    path = Path.home() / ".cursor/projects" / slug / "agent-transcripts" / (folder or id) / f"{id}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (line("user", record) if isinstance(record, str) else record for record in records)
    path.write_text("".join(json.dumps(record) + "\n" for record in lines))
    return path


def line(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}
