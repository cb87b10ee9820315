"""Help a writer find the context window that its tool states. A file that cannot be read states nothing."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from segue.core import jsonl
from segue.core.coerce import as_dict

RECENT_FILES = 10  # Segue's own copies state no window, so the newest file is not enough


def read_toml_settings(path: Path) -> dict[str, Any]:
    """Read a tool's TOML settings. A file that is missing or invalid counts as empty."""
    import tomllib  # only here, since most tools' settings are JSON

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return {}


def setting_at(settings: object, *keys: str) -> Any:
    """Return the value at a path of keys, or None."""
    for key in keys:
        settings = as_dict(settings).get(key)
    return settings


def recorded_window(newest_first: Iterable[Path], key: str) -> int | None:
    """Return the latest number that was recorded under `key`, from the ends of the newest conversations."""
    field = re.compile(rb'(?<!\\)"%s": ?(\d{1,9})\b' % key.encode())
    for path in islice(newest_first, RECENT_FILES):
        with suppress(OSError):
            if numbers := field.findall(jsonl.last_bytes(str(path), jsonl.BLOCK)):
                return int(numbers[-1])
    return None
