"""Find the workspace that a folder of conversations belongs to. Its name is a hash, and no field holds the path."""

import hashlib
import os
import re
import sqlite3
from contextlib import suppress
from pathlib import Path

import platformdirs

from segue.core.coerce import as_dict, as_text
from segue.core.jsonl import loads
from segue.core.sqlite import read_only
from segue.tools.codebuddy_ide.records import Folder
from segue.tools.codebuddy_ide.store import INDEX
from segue.tools.reader import Reading

STATED_WORKSPACE = re.compile(r"<user_info>[^<]*?^Workspace Folder: ([^\r\n]+)", re.MULTILINE)
OPENING_MESSAGES = 2  # the workspace is stated within this many
PRODUCTS = ("CodeBuddy", "CodeBuddy CN")


def folder_name(workspace: str) -> str:
    """Return the IDE's folder name for a workspace."""
    return hashlib.md5(os.fsencode(workspace), usedforsecurity=False).hexdigest()


def workspace_of(folder: Path) -> str | None:
    """Find a folder's workspace from any conversation in it, or else by hashing the current folder and its parents."""
    for index in folder.glob(f"*/{INDEX}"):
        with suppress(OSError, ValueError, RecursionError):
            workspace = stated_workspace(Folder(str(index))) or _registered_workspace(index.parent.name)
            if workspace:
                return workspace
    with suppress(OSError):
        current = Path.cwd()
        for candidate in (current, *current.parents):
            if folder_name(str(candidate)) == folder.name:
                return str(candidate)
    return None


def stated_workspace(conversation: Folder) -> str | None:
    """Return the workspace that the IDE named to its model, ahead of the first prompt."""
    for record in conversation.records(conversation.ids[:OPENING_MESSAGES], Reading()):
        if record.role != "user":
            continue
        for block in record.blocks:
            if stated := STATED_WORKSPACE.search(as_text(block.get("text"))):
                return stated[1]
    return None


def _registered_workspace(conversation_id: str) -> str | None:
    """Look a conversation up in the IDE's own database of sessions."""
    query = "SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = ?"
    for product in PRODUCTS:
        config = platformdirs.user_config_path(product, appauthor=False, roaming=True)
        with suppress(OSError, sqlite3.Error), read_only(config / "codebuddy-sessions.vscdb") as database:
            row = database.execute(query, (f"session:{conversation_id}",)).fetchone()
            if row:
                session = as_dict(loads(row[0] or ""))
                return as_text(session.get("cwd")) or None
    return None
