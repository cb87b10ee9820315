"""The lists from which the editor shows its chats. Each generation has its own, and a chat in none is invisible.

A list that is one JSON value holds the user's other chats too, so only the copy's own entry is ever changed.
"""

import json
import sqlite3
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_list, dicts
from segue.core.errors import SegueError
from segue.core.sqlite import columns, required_columns
from segue.tools.cursor.workspaces import WORKSPACE_LIST
from segue.tools.cursor_cli.records import Record

GLOBAL_LIST = "composer.composerHeaders"  # from 3.0
TABLE = "composerHeaders"  # by 3.16, with the two below for the Agents sidebar
PROJECTS = "glass.localAgentProjects.v1"
MEMBERS = "glass.localAgentProjectMembership.v1"
MIGRATED = f"{GLOBAL_LIST}.migratedToTable"

TABLE_COLUMNS = "composerId workspaceId createdAt lastUpdatedAt isArchived isSubagent recency value".split()
OWN_PROJECT = "segue-"


class Items:
    """The JSON values in an `ItemTable`."""

    def __init__(self, database: sqlite3.Connection, schema: str = "main") -> None:
        self.database, self.table = database, f"{schema}.ItemTable"

    def get(self, key: str, shape: type = object) -> Any:
        """None if absent. A value that could not be written back as it was is refused."""
        row = self.database.execute(f"SELECT CAST(value AS BLOB) FROM {self.table} WHERE key = ?", (key,)).fetchone()
        if not row or not row[0]:
            return None
        try:
            value = json.loads(row[0])
        except ValueError:
            raise unknown_schema(f"{key} is not JSON") from None
        if not isinstance(value, shape):
            raise unknown_schema(f"{key} has another shape")
        return value

    def put(self, key: str, value: object) -> None:
        """An empty value is as good as none, and is removed."""
        if value:
            text = json.dumps(value, separators=(",", ":"))
            self.database.execute(f"INSERT OR REPLACE INTO {self.table} (key, value) VALUES (?, ?)", (key, text))
        else:
            self.database.execute(f"DELETE FROM {self.table} WHERE key = ?", (key,))

    def has_list(self, key: str) -> bool:
        return isinstance(as_dict(self.get(key, dict)).get("allComposers"), list)

    def enter(self, key: str, head: Record) -> None:
        self.strike(key, head["composerId"])  # one left by an earlier copy that the user deleted
        index = self.get(key, dict)
        index["allComposers"].append(head)
        if key == WORKSPACE_LIST:
            index["selectedComposerIds"] = [*as_list(index.get("selectedComposerIds")), head["composerId"]]
        self.put(key, index)

    def strike(self, key: str, chat_id: str) -> None:
        index = self.get(key, dict) or {}
        rest = {
            name: [each for each in value if chat_id not in (each, as_dict(each).get("composerId"))]
            for name, value in index.items()
            if isinstance(value, list)
        }
        if index | rest != index:
            self.put(key, index | rest)


def unknown_schema(reason: str) -> SegueError:
    message = f"Cursor's database has a layout that Segue does not know: {reason}."
    return SegueError("tool_unavailable", message, "Update Segue, or copy to cursor-cli instead.")


def check_schema(database: sqlite3.Connection) -> bool:
    """Refuse a layout that is not known. Returns whether this database has a list, or leaves it to the workspaces."""
    for table in ("cursorDiskKV", "ItemTable"):
        if columns(database, table) != ["key", "value"]:
            raise unknown_schema(f"it has no table {table} of keys and values")
    items = Items(database)
    if not (present := set(columns(database, TABLE))):
        return items.has_list(GLOBAL_LIST)
    required = required_columns(database, TABLE)
    if odd := (set(TABLE_COLUMNS) - present) | (required - set(TABLE_COLUMNS)):
        raise unknown_schema(f"the table {TABLE} differs in {', '.join(sorted(odd))}")
    for key, shape in ((GLOBAL_LIST, dict), (PROJECTS, list), (MEMBERS, dict)):
        items.get(key, shape)
    return True


def attach(database: sqlite3.Connection, path: Path, schema: str = "workspace") -> Items:
    """Bring a workspace's database into the transaction."""
    database.execute(f"ATTACH ? AS {schema}", (f"{path.as_uri()}?mode=rw",))
    return Items(database, schema)


def add(database: sqlite3.Connection, head: Record, folder_name: str) -> None:
    items, has_table = Items(database), bool(columns(database, TABLE))
    if items.has_list(GLOBAL_LIST) and not (has_table and items.get(MIGRATED)):
        items.enter(GLOBAL_LIST, head)
    if has_table:
        place, time = head["workspaceIdentifier"]["id"], head["lastUpdatedAt"]
        row = (head["composerId"], place, head["createdAt"], time, 0, 0, time, json.dumps(head))
        marks = ", ".join("?" * len(row))
        database.execute(f"INSERT OR REPLACE INTO {TABLE} ({', '.join(TABLE_COLUMNS)}) VALUES ({marks})", row)
        items.put(MEMBERS, (items.get(MEMBERS) or {}) | {head["composerId"]: _project(items, head, folder_name)})


def remove(database: sqlite3.Connection, chat_id: str) -> None:
    items = Items(database)
    items.strike(GLOBAL_LIST, chat_id)
    if columns(database, TABLE):
        database.execute(f"DELETE FROM {TABLE} WHERE composerId = ?", (chat_id,))
    members = items.get(MEMBERS, dict) or {}
    if project := members.pop(chat_id, None):
        items.put(MEMBERS, members)
        if str(project).startswith(OWN_PROJECT) and project not in members.values():
            items.put(
                PROJECTS, [each for each in items.get(PROJECTS, list) or [] if as_dict(each).get("id") != project]
            )


def _project(items: Items, head: Record, name: str) -> str:
    """The id of the sidebar's project for the chat's workspace, which is added if there is none."""
    projects, workspace = items.get(PROJECTS) or [], head["workspaceIdentifier"]
    for each in dicts(projects):
        if (
            as_dict(each.get("workspace")).get("id") == workspace["id"]
            and each.get("id")
            and not each.get("isArchived")
        ):
            return str(each["id"])
    project = {"id": OWN_PROJECT + head["composerId"], "name": name, "workspace": workspace, "isArchived": False}
    items.put(PROJECTS, [*projects, project | {key: head[key] for key in ("createdAt", "lastUpdatedAt")}])
    return str(project["id"])
