"""A temporary folder for one turn. A folder that a killed Segue left behind is removed by the next turn."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segue.core.processes import is_gone, known_as

PREFIX = "segue-turn-"
OWNER = "owner"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a new private folder, and remove it afterwards."""
    _clear_abandoned_folders()
    with tempfile.TemporaryDirectory(prefix=PREFIX) as name:
        Path(name, OWNER).write_text(known_as(os.getpid()) or "")
        yield Path(name)


def _clear_abandoned_folders() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError, ValueError):
            is_ours = folder.lstat().st_uid == os.getuid()
            if is_ours and is_gone((folder / OWNER).read_text()):
                shutil.rmtree(folder)
