"""Find Pi's conversations.

They are in `sessions/--<workspace>--/<time>_<id>.jsonl`. The user can also choose one flat folder for all of them,
with an environment variable or the `sessionDir` setting.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from segue.core.coerce import as_text
from segue.tools.store import Ref, Store, files

FOLDER_VARIABLE = "PI_CODING_AGENT_SESSION_DIR"
MAX_HEADER_BYTES = 4096
YEAR_DIGITS = 4


class PiStore(Store):
    """Pi's folder, which is `~/.pi/agent` by default."""

    variable: ClassVar[str] = "PI_CODING_AGENT_DIR"
    other_variables = (FOLDER_VARIABLE,)

    def default_root(self) -> Path:
        """Return `~/.pi/agent`."""
        return Path.home() / ".pi" / "agent"

    @cached_property
    def flat_folder(self) -> Path | None:
        """The flat folder that the user chose, if any. A relative path gives None: it differs in each workspace."""
        chosen = inherited_folder(self) or folder_setting(self.root)
        folder = Path(os.path.expanduser(chosen))
        return folder if folder.is_absolute() else None

    def exists(self) -> bool:
        """Say whether the root exists, or the flat folder that the environment names."""
        chosen = inherited_folder(self)
        return super().exists() or os.path.isdir(os.path.expanduser(chosen))

    def places(self) -> list[Path]:
        """Also return the flat folder, which Pi's settings may name."""
        places = super().places()
        return [*places, self.flat_folder] if self.flat_folder else places

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield the conversations in the flat folder, then those in the workspaces' folders."""
        if not self.exists():
            return
        seen = set()  # the flat folder may be one of the workspaces' folders
        for folder, depth in ((self.flat_folder, 0), (self.root / "sessions", 1)):
            if not folder:
                continue
            for name, path, stat in files(folder, ".jsonl", depth, problems):
                if path in seen:
                    continue
                if conversation_id := conversation_id_of(name, path):
                    seen.add(path)
                    yield self.file_ref(conversation_id, path, stat)


def inherited_folder(store: Store) -> str:
    """Return the flat folder that the environment names, or an empty string. A profile inherits none."""
    return "" if store.is_profile else os.environ.get(FOLDER_VARIABLE, "")


def folder_setting(folder: Path) -> str:
    """Return the `sessionDir` from the settings in `folder`, or an empty string."""
    with suppress(OSError, ValueError, AttributeError):
        settings = (folder / "settings.json").read_bytes()
        if b'"sessionDir"' in settings:  # which is rare, so most scans need not import json
            import json

            return as_text(json.loads(settings).get("sessionDir"))
    return ""


def conversation_id_of(name: str, path: str) -> str:
    """Return a file's conversation id, or an empty string if the file is not a conversation.

    Pi goes by the header. A file that Pi named has the same id in its name, so only other files are opened.
    """
    time, _, id_in_name = name.removesuffix(".jsonl").partition("Z_")
    if id_in_name and time[:YEAR_DIGITS].isdigit():
        return id_in_name
    try:
        with open(path, "rb") as file:
            header = file.readline(MAX_HEADER_BYTES)
            if header.startswith(b'{"type":"title"'):  # Oh My Pi puts this line first
                header = file.readline(MAX_HEADER_BYTES)
    except OSError:
        return ""
    if b'"session"' not in header:
        return ""
    found = re.search(rb'"id": ?"([\w.-]+)"', header)
    return found[1].decode() if found else ""


STORE = PiStore
