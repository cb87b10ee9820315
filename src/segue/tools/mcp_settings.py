"""Read the names of the MCP servers in a tool's settings. A file that cannot be read names no server."""

import json
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from segue.core.coerce import as_dict
from segue.tools.store import read_settings
from segue.tools.windows import setting_at


class ServerTable(NamedTuple):
    """A place in a settings file that lists MCP servers by name."""

    path: Path
    keys: tuple[str, ...]


def enabled_servers(tables: list[ServerTable]) -> list[str]:
    """Return the servers that are not switched off. A later table overrides an earlier table."""
    files = {path: _read(path) for path in {table.path for table in tables}}
    entries: dict[str, Any] = {}
    for table in tables:
        entries |= as_dict(setting_at(files[table.path], *table.keys))
    return [name for name, entry in entries.items() if _is_enabled(as_dict(entry))]


def _is_enabled(entry: dict[str, Any]) -> bool:
    return entry.get("enabled") is not False and entry.get("disabled") is not True


def _read(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file():  # reading a pipe or a device might never end
            return {}
        if path.suffix == ".toml":
            return tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if path.name == ".claude.json":  # it has no comments, and may be too large for the slower reader below
            return as_dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError):
        return {}
    return read_settings(path)
