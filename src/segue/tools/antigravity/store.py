"""Find Antigravity's conversations, and the files that each is kept in."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from segue.tools.store import Ref, Store, entries, files, log_of

CLI = "antigravity-cli"
PROGRAMS = (CLI, "antigravity", "antigravity-ide")
FULL = "transcript_full.jsonl"
SHORT = "transcript.jsonl"
PREFERENCE = ("db", "jsonl", "pb", "db-wal")  # which of a conversation's files to read, best first
SUMMARY_COLUMNS = ("conversation_id", "title", "workspace_uris", "parent_conversation_id", "last_modified_time")


class Saved(NamedTuple):
    """One of a conversation's files."""

    path: str
    stat: os.stat_result


class AntigravityStore(Store):
    """Antigravity's store, with one folder for each of its programs.

    A folder has `conversations/<id>.db` (formerly `.pb`), and transcripts under `brain/<id>/`.
    The rest of `~/.gemini`, which includes tokens, belongs to Gemini CLI and is never read here.
    """

    def default_root(self) -> Path:
        """Return the folder that Antigravity shares with Gemini CLI."""
        return Path.home() / ".gemini"

    def exists(self) -> bool:
        """Say whether any of Antigravity's programs has a folder."""
        return bool(self._folders())

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """List every conversation. If several programs have the same id, the newest unencrypted conversation wins."""
        refs: list[Ref] = []
        for folder in self._folders():
            refs.extend(self._refs(folder, problems))
        refs.sort(key=lambda ref: (not is_encrypted(ref), ref.modified))
        best_by_id = {ref.id: ref for ref in refs}
        return iter(best_by_id.values())

    def _folders(self) -> list[Path]:
        """Return the programs' folders. A configured root may itself be one program's folder."""
        if self._configured and any(os.path.isdir(self.root / name) for name in ("conversations", "brain")):
            return [self.root]
        return [self.root / name for name in PROGRAMS if os.path.isdir(self.root / name)]

    def _refs(self, folder: Path, problems: list[str]) -> Iterator[Ref]:
        rows = summaries(folder)
        for conversation_id, saved in _saved(folder, problems).items():
            best = min(saved, key=_rank)
            # The stamp changes when any of the conversation's files does, or its row in the program's list.
            file_states = sorted((file.stat.st_mtime_ns, file.stat.st_size) for file in saved)
            stamp = zlib.crc32(b"%r%r" % (file_states, rows.get(conversation_id)))
            modified = max(file.stat.st_mtime for file in saved)
            yield Ref(self.tool, conversation_id, best.path, str(stamp), modified, best.stat.st_size)


def is_encrypted(ref: Ref) -> bool:
    """Say whether the conversation exists only in the old, encrypted format."""
    return ref.path.endswith(".pb")


def folder_of(ref: Ref) -> Path:
    """Return the folder of the program that holds the conversation."""
    parents = Path(ref.path).parents
    if ref.path.endswith(".jsonl"):
        return parents[4]  # above brain/<id>/.system_generated/logs/
    return parents[1]  # above conversations/


def transcripts(folder: Path, conversation_id: str) -> Iterator[Saved]:
    """Yield the conversation's transcripts that are not empty, the full transcript first."""
    for name in (FULL, SHORT):
        path = os.path.join(folder, "brain", conversation_id, ".system_generated", "logs", name)
        with suppress(OSError):
            stat = os.stat(path)
            if stat.st_size:
                yield Saved(path, stat)


def summaries(folder: Path, only: str | None = None) -> dict[object, dict[str, object]]:
    """Return the rows of the program's own list of conversations, by id. `only` limits this to one id.

    The result is empty if the list is missing or unreadable. The IDE has none, and a conversation reads without it.
    """
    path = folder / "conversation_summaries.db"
    if not os.path.exists(path):
        return {}
    import sqlite3

    from segue.core.sqlite import columns, read_only

    with suppress(OSError, sqlite3.Error), read_only(path) as database:
        names = [name for name in columns(database, "conversation_summaries") if name in SUMMARY_COLUMNS]
        query = f"SELECT conversation_id, {', '.join(names)} FROM conversation_summaries"
        rows = database.execute(f"{query} WHERE conversation_id = ?", (only,)) if only else database.execute(query)
        return {row[0]: dict(zip(names, row[1:], strict=True)) for row in rows}
    return {}


def _saved(folder: Path, problems: list[str]) -> dict[str, list[Saved]]:
    """Return each conversation's files, by id."""
    saved: dict[str, list[Saved]] = defaultdict(list)
    for name, path, stat in files(folder / "conversations", (".db", ".pb"), 0, problems):
        conversation_id, _, extension = name.rpartition(".")
        saved[conversation_id].append(Saved(path, stat))
        if extension == "db":
            with suppress(OSError):
                log_stat = os.stat(log_of(path))
                if log_stat.st_size:  # merely opening a database makes an empty log, which is no change
                    saved[conversation_id].append(Saved(f"{path}-wal", log_stat))
    # `brain` is listed but not walked, because it holds thousands of screenshots and outputs.
    for entry in entries(folder / "brain", problems):
        for transcript in transcripts(folder, entry.name):
            saved[entry.name].append(transcript)
    return saved


def _rank(file: Saved) -> int:
    _, _, extension = file.path.rpartition(".")
    return PREFERENCE.index(extension)


STORE = AntigravityStore
