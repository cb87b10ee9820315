"""Which workspace a folder of conversations belongs to. Its name is a hash, and no field holds the path."""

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

STATED = re.compile(r"<user_info>[^<]*?^Workspace Folder: ([^\r\n]+)", re.MULTILINE)
PRODUCTS = ("CodeBuddy", "CodeBuddy CN")


def folder_name(workspace: str) -> str:
    return hashlib.md5(os.fsencode(workspace), usedforsecurity=False).hexdigest()


def workspace_of(folder: Path) -> str | None:
    """All the conversations in a folder share a workspace, so any one of them may say which."""
    for index in folder.glob(f"*/{INDEX}"):
        with suppress(OSError, ValueError, RecursionError):
            if workspace := stated_workspace(Folder(str(index))) or _registered(index.parent.name):
                return workspace
    with suppress(OSError):
        here = Path.cwd()
        return next((str(each) for each in (here, *here.parents) if folder_name(str(each)) == folder.name), None)
    return None


def stated_workspace(conversation: Folder) -> str | None:
    """The one that the IDE told its model of, before the first prompt."""
    for record in conversation.records(conversation.ids[:2], Reading()):
        for block in record.blocks if record.role == "user" else ():
            if stated := STATED.search(as_text(block.get("text"))):
                return stated[1]
    return None


def _registered(conversation_id: str) -> str | None:
    for product in PRODUCTS:
        path = platformdirs.user_config_path(product, appauthor=False, roaming=True) / "codebuddy-sessions.vscdb"
        with suppress(OSError, sqlite3.Error), read_only(path) as database:
            query = "SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = ?"
            for (value,) in database.execute(query, (f"session:{conversation_id}",)):
                return as_text(as_dict(loads(value or "")).get("cwd")) or None
    return None
