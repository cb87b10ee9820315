"""Save the quota readings that a tool reports but does not store itself."""

import json
from collections.abc import Iterable
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.locks import locked
from segue.core.paths import state_dir
from segue.core.serialize import to_json
from segue.core.times import parse_time
from segue.tools.quota import QuotaReading
from segue.tools.tool import Tool

VERSION = 1
LOCK_SECONDS = 1


def save_readings(tool: Tool, readings: list[QuotaReading]) -> None:
    """Save each reading that is newer than the saved reading of its window. Other windows keep their readings."""
    if not readings:
        return
    busy = SegueError("busy", "Another command is saving a quota reading.", "Try again.")
    with locked(state_dir() / "locks/quota.lock", LOCK_SECONDS, busy):
        saved = saved_readings(tool)
        newest = newest_of_each([*saved, *readings])
        if newest != saved:
            text = to_json({"version": VERSION, "readings": newest})
            write_atomically(_file(tool), [text.encode()])


def saved_readings(tool: Tool) -> list[QuotaReading]:
    """Return the saved readings of a tool. A missing or damaged file has none."""
    readings = []
    try:
        for stored in json.loads(_file(tool).read_bytes())["readings"]:
            if read_at := parse_time(stored["read_at"]):
                resets_at = parse_time(stored["resets_at"])
                readings.append(QuotaReading(str(stored["name"]), float(stored["used_percent"]), resets_at, read_at))
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return readings


def newest_of_each(readings: Iterable[QuotaReading]) -> list[QuotaReading]:
    """Return the newest reading of each window, in the order of the windows' names."""
    oldest_first = sorted(readings, key=lambda reading: reading.read_at)
    by_name = {reading.name: reading for reading in oldest_first}
    return [by_name[name] for name in sorted(by_name)]


def _file(tool: Tool) -> Path:
    return state_dir() / "quota" / f"{tool.file_name}.json"
