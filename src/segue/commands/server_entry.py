"""Compare and update the entry for Segue's MCP server in a tool's settings."""

from typing import Any

from segue.core.coerce import as_dict, as_list

LAUNCH_KEYS = ("command", "args")
FORWARDED_VARIABLES = "env_vars"


def is_from_segue(existing: object, wanted: dict[str, Any]) -> bool:
    """Say whether an entry is `wanted`, or an older version with fewer settings. A teammate may have installed it."""
    entry = as_dict(existing)
    keys = {*LAUNCH_KEYS, *entry} - {FORWARDED_VARIABLES}
    if any(entry.get(key) != wanted.get(key) for key in keys):
        return False
    return all(name in wanted.get(FORWARDED_VARIABLES, ()) for name in as_list(entry.get(FORWARDED_VARIABLES)))


def updated_entry(existing: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """Return the entry with Segue's launch command. Other settings are only added, since the user may have set them."""
    entry = dict(existing)
    for key, value in wanted.items():
        if key in LAUNCH_KEYS or key not in existing:
            entry[key] = value
    if FORWARDED_VARIABLES in wanted:
        names = as_list(entry[FORWARDED_VARIABLES])
        entry[FORWARDED_VARIABLES] = names + [name for name in wanted[FORWARDED_VARIABLES] if name not in names]
    return entry
