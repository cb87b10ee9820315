"""Present the copies that `prune` has removed from their tools as one more read-only store.

Every search scans this store, so its reader is imported only when a file is read.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.conversation.overview import Source
from segue.core.paths import data_dir
from segue.tools.store import Ref, Store, files
from segue.tools.tool import Entry, Tool

NAME = "pruned"
SUFFIX = ".jsonl"


class PrunedStore(Store):
    """One file for each conversation, named `TOOL,ID.jsonl`. The id is in hex, since it may hold any character."""

    def default_root(self) -> Path:
        """Return the folder of pruned copies, which need not exist."""
        return pruned_dir()

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Yield a ref for each file, under the tool that the conversation came from."""
        for name, path, stat in files(self.root, SUFFIX, 0, problems):
            tool, _, hex_id = name.removesuffix(SUFFIX).partition(",")
            try:
                conversation_id = bytes.fromhex(hex_id).decode()
            except ValueError:  # not a file of Segue's
                continue
            if conversation_id:
                yield self.file_ref(conversation_id, path, stat)._replace(tool=tool.replace("@", ":", 1))


class Pruned(Tool):
    """The pruned copies as a read-only tool."""

    def __init__(self) -> None:
        super().__init__(Entry(NAME, "pruned", None, "none"))

    def saved_ref(self, member: Source) -> Ref | None:
        """Return the ref of a conversation that has been saved here."""
        path = saved_path(member)
        if not os.path.isfile(path):
            return None
        return self.store.file_ref(member.id, str(path), path.stat())._replace(tool=member.tool)

    def _part_class(self, part: str) -> Any:
        if part == "store":
            return PrunedStore
        from segue.history.archive.reader import NoHost
        from segue.history.threads.pruned_reader import PrunedReader

        return {"reader": PrunedReader, "host": NoHost}[part]


def pruned_dir() -> Path:
    """Return the folder that holds the pruned copies."""
    return data_dir() / "pruned" / "v1"


def saved_path(member: Source) -> Path:
    """Return the file that a conversation is saved in when it is pruned."""
    tool = member.tool.replace(":", "@", 1)  # a profile's name has a colon, which Windows refuses
    return pruned_dir() / f"{tool},{member.id.encode().hex()}{SUFFIX}"
