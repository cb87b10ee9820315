"""Find Codex's conversations:

sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl                 a thread
sessions/YYYY/MM/DD/rollout-<time>-<id>_<rollout id>.jsonl    the same thread after a rewind
archived_sessions/                                            the same files, once archived
session_index.jsonl                                           the names that threads were given

Any rollout may be compressed, and then ends in `.jsonl.zst`.
"""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from segue.tools.store import Ref, Store, files

NAME_PREFIX_LENGTH = len("rollout-2026-01-01T00-00-00-")
UUID_LENGTH = 36
DATE_FOLDERS = 3  # year, month and day

# Of a thread's files, the highest rank is live: the rollout id, then whether the file is uncompressed.
_Rank = tuple[str, bool]


class CodexStore(Store):
    """Codex's folder, which is `~/.codex` by default."""

    variable = "CODEX_HOME"
    side_variables = ("CODEX_SQLITE_HOME",)

    def default_root(self) -> Path:
        """Return `~/.codex`."""
        return Path.home() / ".codex"

    def scan(self, problems: list[str], named: str = "") -> Iterator[Ref]:
        """Yield the live file of every thread, or only of those whose file name contains `named`."""
        ranks: dict[str, _Rank] = {}
        live_files: dict[str, tuple[str, os.stat_result]] = {}
        for ids, path, stat in rollouts(self.root, problems, named):
            thread, _, rollout_id = ids.partition("_")
            rank = (rollout_id, path.endswith(".jsonl"))  # rollout ids are ordered by time
            if thread not in ranks or rank > ranks[thread]:
                ranks[thread] = rank
                live_files[thread] = (path, stat)

        names = name_lines(self.root)
        for thread, (path, stat) in live_files.items():
            ref = self.file_ref(thread, path, stat)
            if thread in names:  # a new name leaves the rollout untouched, but must change the stamp
                ref = ref._replace(stamp=f"{ref.stamp}:{zlib.crc32(names[thread])}")
            yield ref

    def scan_with_superseded(self, problems: list[str]) -> Iterator[Ref]:
        """Yield every rollout. After a rewind, a thread's earlier turns are only in its earlier rollout."""
        for ids, path, stat in rollouts(self.root, problems):
            thread, _, _ = ids.partition("_")
            yield self.file_ref(thread, path, stat)

    def locate(self, conversation_id: str) -> Ref | None:
        """Find a thread by its file name, which spares a `stat` call on every other file."""
        for ref in self.scan([], named=conversation_id):
            if ref.id == conversation_id:
                return ref
        return None


def rollouts(root: Path, problems: list[str], named: str = "") -> Iterator[tuple[str, str, os.stat_result]]:
    """Yield each rollout's ids (`<id>` or `<id>_<rollout id>`), path and status."""
    for folder in ("sessions", "archived_sessions"):
        for name, path, stat in files(root / folder, (".jsonl", ".jsonl.zst"), DATE_FOLDERS, problems, named):
            if name.startswith("rollout-"):
                stem = name.partition(".jsonl")[0]
                yield stem[NAME_PREFIX_LENGTH:] or stem, path, stat


def base_id(ids: str) -> str:
    """Return the id by which a fork or a rewind refers to a file: the last UUID in the file's name."""
    return ids[-UUID_LENGTH:]


def name_lines(root: Path) -> dict[str, bytes]:
    """Map each named thread to the last line that names it. Lines are not decoded, since every scan calls this."""
    try:
        index = (root / "session_index.jsonl").read_bytes()
    except OSError:
        return {}
    lines = {}
    for line in index.split(b"\n"):
        after_key = line.partition(b'"id"')[2]
        thread = after_key.lstrip(b': "')[:UUID_LENGTH]
        lines[thread.decode(errors="replace")] = line
    return lines


STORE = CodexStore
