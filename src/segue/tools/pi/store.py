import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from segue.core.coerce import as_text
from segue.tools.store import Ref, Store, files

FOLDER_VARIABLE = "PI_CODING_AGENT_SESSION_DIR"


class PiStore(Store):
    """`sessions/--<workspace>--/<time>_<id>.jsonl`, or the same files in one flat folder of the user's choice."""

    variable = "PI_CODING_AGENT_DIR"

    def default_root(self) -> Path:
        return Path.home() / ".pi" / "agent"

    @cached_property
    def flat_folder(self) -> Path | None:
        """None also for a relative one, which is another folder in each workspace."""
        folder = Path(os.path.expanduser(os.environ.get(FOLDER_VARIABLE) or folder_setting(self.root)))
        return folder if folder.is_absolute() else None

    def exists(self) -> bool:
        return super().exists() or os.path.isdir(os.path.expanduser(os.environ.get(FOLDER_VARIABLE, "")))

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        if not self.exists():
            return
        seen = set()  # the flat folder may be one of the usual ones
        for folder, depth in ((self.flat_folder, 0), (self.root / "sessions", 1)):
            for name, path, stat in files(folder, ".jsonl", depth, problems) if folder else ():
                if path not in seen and (conversation_id := _id(name, path)):
                    seen.add(path)
                    yield self.file_ref(conversation_id, path, stat)


def folder_setting(folder: Path) -> str:
    """The `sessionDir` of the settings in `folder`, if there is one."""
    with suppress(OSError, ValueError, AttributeError):
        if b'"sessionDir"' in (settings := (folder / "settings.json").read_bytes()):
            import json

            return as_text(json.loads(settings).get("sessionDir"))
    return ""


def _id(name: str, path: str) -> str:
    """Pi goes by the header, but only a file that it did not name itself has to be opened for that."""
    time, _, rest = name.removesuffix(".jsonl").partition("Z_")
    if rest and time[:4].isdigit():
        return rest
    with suppress(OSError), open(path, "rb") as file:
        header = file.readline(4096)
        if b'"session"' in header and (found := re.search(rb'"id": ?"([\w.-]+)"', header)):
            return found[1].decode()
    return ""


STORE = PiStore
