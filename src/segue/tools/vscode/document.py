"""Decode a conversation's file into one object, whose `requests` are its turns.

A `.json` file is that object. A `.jsonl` file is a log of changes to it. A change has a `kind`, the path of keys `k`,
and a value `v`:

    0    the whole object
    1    set the value at the path
    2    append values to the list at the path, after cutting the list to the length `i` if that is given
    3    delete the value at the path
"""

from pathlib import Path
from typing import Any

from segue.core import jsonl
from segue.core.coerce import as_list
from segue.tools.reader import Reading
from segue.tools.vscode.store import LOG_SUFFIX

WHOLE, SET, APPEND, DELETE = range(4)


def read_document(path: str, reading: Reading) -> dict[str, Any]:
    """Return the conversation as it is now. Raises ValueError if the file has no conversation."""
    document = _replayed(path, reading) if path.endswith(LOG_SUFFIX) else jsonl.loads(Path(path).read_bytes())
    if not isinstance(document, dict):
        raise ValueError("it does not hold a JSON object")
    return document


def _replayed(path: str, reading: Reading) -> object:
    document = None
    for _, change in jsonl.records(path, jsonl.OBJECTS, reading.skipped):
        kind = change.get("kind")
        if kind == WHOLE:
            document = change.get("v")
        elif kind not in (SET, APPEND, DELETE):
            reading.pass_over(kind)
        else:
            try:
                _apply(change, document)
            except (LookupError, TypeError, ValueError):  # an earlier line was lost
                reading.skipped["change to a missing value"] += 1
    return document


def _apply(change: dict[str, Any], document: Any) -> None:
    *parent_keys, key = change["k"]
    parent = document
    for parent_key in parent_keys:
        parent = parent[parent_key]
    if change["kind"] != APPEND:
        parent[key] = change.get("v")  # a deletion has no value
        return
    items = as_list(parent.get(key) if isinstance(parent, dict) else parent[key])
    if change.get("i") is not None:
        del items[change["i"] :]
    items += as_list(change.get("v"))
    parent[key] = items
