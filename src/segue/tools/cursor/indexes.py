"""Add and remove a chat in the lists that the editor shows. A chat that is in none of them is invisible.

Each generation of Cursor has its own list, whose entries are called heads:

    up to 2.6    `composer.composerData`, a JSON value in each workspace's own database
    from 3.0     `composer.composerHeaders`, a JSON value in the global database
    by 3.16      the table `composerHeaders`, and two JSON values that group chats into projects

A JSON value holds the user's other chats too, so only the copy's own entry is ever changed.
"""

import json
import sqlite3
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_list, dicts
from segue.core.errors import SegueError
from segue.core.sqlite import columns, required_columns
from segue.core.wording import list_names
from segue.tools.cursor.workspaces import WORKSPACE_LIST
from segue.tools.cursor_cli.records import Record

GLOBAL_LIST = "composer.composerHeaders"
MIGRATED_FLAG = f"{GLOBAL_LIST}.migratedToTable"
HEADS_TABLE = "composerHeaders"
HEADS_COLUMNS = "composerId workspaceId createdAt lastUpdatedAt isArchived isSubagent recency value".split()
PROJECTS = "glass.localAgentProjects.v1"
MEMBERSHIP = "glass.localAgentProjectMembership.v1"  # each chat's project
SEGUE_PROJECT_PREFIX = "segue-"


class Items:
    """The JSON values in a database's `ItemTable`."""

    def __init__(self, database: sqlite3.Connection, schema: str = "main") -> None:
        self._database = database
        self._table = f"{schema}.ItemTable"

    def get(self, key: str, shape: type = object) -> Any:
        """Return a value, or None. A value that is not JSON of this `shape` is refused, so it is never overwritten."""
        query = f"SELECT CAST(value AS BLOB) FROM {self._table} WHERE key = ?"
        row = self._database.execute(query, (key,)).fetchone()
        if not row or not row[0]:
            return None
        try:
            value = json.loads(row[0])
        except ValueError:
            raise _unknown_schema(f"{key} is not JSON") from None
        if not isinstance(value, shape):
            raise _unknown_schema(f"{key} has another shape")
        return value

    def put(self, key: str, value: object) -> None:
        """Store a value. An empty value removes the row."""
        if value:
            text = json.dumps(value, separators=(",", ":"))
            self._database.execute(f"INSERT OR REPLACE INTO {self._table} (key, value) VALUES (?, ?)", (key, text))
        else:
            self._database.execute(f"DELETE FROM {self._table} WHERE key = ?", (key,))

    def has_list(self, key: str) -> bool:
        """Say whether this key holds a list of chats."""
        index = as_dict(self.get(key, dict))
        return isinstance(index.get("allComposers"), list)

    def add_to_list(self, key: str, head: Record) -> None:
        """Add a chat to a list. In a workspace's own list, the chat is also opened as a tab."""
        chat_id = head["composerId"]
        self.remove_from_list(key, chat_id)  # an entry may remain from an earlier copy that the user deleted
        index = self.get(key, dict)
        index["allComposers"].append(head)
        if key == WORKSPACE_LIST:
            index["selectedComposerIds"] = [*as_list(index.get("selectedComposerIds")), chat_id]
        self.put(key, index)

    def remove_from_list(self, key: str, chat_id: str) -> None:
        """Remove a chat's head from a list, and its id from the lists of tabs beside it."""
        index = self.get(key, dict) or {}
        updated = dict(index)
        for name, value in index.items():
            if isinstance(value, list):
                updated[name] = [entry for entry in value if not _names_chat(entry, chat_id)]
        if updated != index:
            self.put(key, updated)


def check_schema(database: sqlite3.Connection) -> bool:
    """Refuse an unknown layout. Return True if this database lists the chats, and False if each workspace does."""
    for table in ("cursorDiskKV", "ItemTable"):
        if columns(database, table) != ["key", "value"]:
            raise _unknown_schema(f"it has no table {table} of keys and values")
    items = Items(database)
    present = set(columns(database, HEADS_TABLE))
    if not present:
        return items.has_list(GLOBAL_LIST)

    missing = set(HEADS_COLUMNS) - present
    unknown = required_columns(database, HEADS_TABLE) - set(HEADS_COLUMNS)
    if missing or unknown:
        raise _unknown_schema(f"the table {HEADS_TABLE} differs in {list_names(sorted(missing | unknown))}")
    # Reading these values refuses any that has the wrong shape.
    items.get(GLOBAL_LIST, dict)
    items.get(PROJECTS, list)
    items.get(MEMBERSHIP, dict)
    return True


def attach(database: sqlite3.Connection, path: Path, schema: str = "workspace") -> Items:
    """Bring a workspace's database into the transaction, and return its values."""
    database.execute(f"ATTACH ? AS {schema}", (f"{path.as_uri()}?mode=rw",))
    return Items(database, schema)


def add(database: sqlite3.Connection, head: Record, project_name: str) -> None:
    """List a chat in the global database, in whichever lists this version of Cursor uses."""
    items = Items(database)
    has_table = bool(columns(database, HEADS_TABLE))
    if items.has_list(GLOBAL_LIST) and not (has_table and items.get(MIGRATED_FLAG)):
        items.add_to_list(GLOBAL_LIST, head)
    if has_table:
        _insert_head(database, head)
        membership = items.get(MEMBERSHIP) or {}
        membership[head["composerId"]] = _find_or_add_project(items, head, project_name)
        items.put(MEMBERSHIP, membership)


def remove(database: sqlite3.Connection, chat_id: str) -> None:
    """Unlist a chat in the global database. Its project goes too, if Segue added it and it is now empty."""
    items = Items(database)
    items.remove_from_list(GLOBAL_LIST, chat_id)
    if columns(database, HEADS_TABLE):
        database.execute(f"DELETE FROM {HEADS_TABLE} WHERE composerId = ?", (chat_id,))

    membership = items.get(MEMBERSHIP, dict) or {}
    project_id = membership.pop(chat_id, None)
    if not project_id:
        return
    items.put(MEMBERSHIP, membership)
    if str(project_id).startswith(SEGUE_PROJECT_PREFIX) and project_id not in membership.values():
        projects = items.get(PROJECTS, list) or []
        others = [project for project in projects if as_dict(project).get("id") != project_id]
        items.put(PROJECTS, others)


def _names_chat(entry: object, chat_id: str) -> bool:
    return entry == chat_id or as_dict(entry).get("composerId") == chat_id


def _insert_head(database: sqlite3.Connection, head: Record) -> None:
    row = {
        "composerId": head["composerId"],
        "workspaceId": head["workspaceIdentifier"]["id"],
        "createdAt": head["createdAt"],
        "lastUpdatedAt": head["lastUpdatedAt"],
        "isArchived": 0,
        "isSubagent": 0,
        "recency": head["lastUpdatedAt"],
        "value": json.dumps(head),
    }
    column_list = ", ".join(HEADS_COLUMNS)
    placeholders = ", ".join(f":{name}" for name in HEADS_COLUMNS)
    database.execute(f"INSERT OR REPLACE INTO {HEADS_TABLE} ({column_list}) VALUES ({placeholders})", row)


def _find_or_add_project(items: Items, head: Record, name: str) -> str:
    """Return the id of the sidebar's project for the chat's workspace, adding a project if there is none."""
    projects = items.get(PROJECTS) or []
    workspace = head["workspaceIdentifier"]
    for project in dicts(projects):
        is_same_workspace = as_dict(project.get("workspace")).get("id") == workspace["id"]
        if is_same_workspace and project.get("id") and not project.get("isArchived"):
            return str(project["id"])

    project_id = f"{SEGUE_PROJECT_PREFIX}{head['composerId']}"
    new_project = {
        "id": project_id,
        "name": name,
        "workspace": workspace,
        "isArchived": False,
        "createdAt": head["createdAt"],
        "lastUpdatedAt": head["lastUpdatedAt"],
    }
    items.put(PROJECTS, [*projects, new_project])
    return project_id


def _unknown_schema(reason: str) -> SegueError:
    message = f"Cursor's database has a layout that Segue does not know: {reason}."
    return SegueError("tool_unavailable", message, "Update Segue, or copy to cursor-cli instead.")
