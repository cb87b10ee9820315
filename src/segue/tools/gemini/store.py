"""Find Gemini CLI's conversations, which are under `~/.gemini`:

    tmp/<project>/chats/session-<time>-<start of id>.jsonl    a conversation; older versions wrote `.json`
    tmp/<project>/chats/<parent's id>/<id>.jsonl              a sub-agent

When Gemini CLI moves a conversation to a new folder or format, it leaves the old file. So one id may have several.
In its macOS sandbox, Gemini CLI keeps the same layout under `~/.cache/.gemini`.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from segue.core.system import is_macos
from segue.tools.store import Ref, Store, entries, expanded, files, read_settings

HOME_VARIABLE = "GEMINI_CLI_HOME"  # replaces the home folder, so the root is `.gemini` inside it
FILE_PREFIX = "session-"
SHORT_ID_LENGTH = 8
EDGE_BYTES = 1024  # a file's id, kind and times are this close to its start or end
MAX_UNUSED_BYTES = 32 * 1024  # a file that holds only the start-up context is smaller than this
START_UP_CONTEXT = rb'"(?:text|content)":\s*"<session_context>'
DEFAULT_MAX_AGE = "30d"
DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}
GEMINI_CLI_NAMES = ("tmp", "settings.json", "projects.json")


class GeminiStore(Store):
    """Lists the newest file of each Gemini CLI conversation."""

    other_variables = (HOME_VARIABLE,)

    def __init__(self, tool: str, configured_root: Path | None) -> None:
        home = os.environ.get(HOME_VARIABLE)
        super().__init__(tool, expanded(home) / ".gemini" if home else configured_root)
        if home:
            self._configured = False  # Gemini CLI inherits the variable, so it needs no telling

    def default_root(self) -> Path:
        """Return `~/.gemini`."""
        return Path.home() / ".gemini"

    def exists(self) -> bool:
        """Say whether Gemini CLI has a store here. Antigravity uses the same folder, and its files do not count."""
        names = [entry.name for entry in entries(self.root, [])]
        if any(name.startswith("antigravity") for name in names):
            return any(name in names for name in GEMINI_CLI_NAMES)
        return self.root.exists()

    def environment(self) -> dict[str, str]:
        """Point Gemini CLI at a configured root. That is possible only if the root is named `.gemini`."""
        if self._configured and self.root.name == ".gemini":
            return {HOME_VARIABLE: str(self.root.parent)}
        return {}

    def retention_days(self) -> float | None:
        """Return `general.sessionRetention.maxAge` from the user's settings. An invalid age turns clean-up off."""
        from segue.core.coerce import as_dict

        general = as_dict(read_settings(self.root / "settings.json").get("general"))
        retention = as_dict(general.get("sessionRetention"))
        max_age = re.fullmatch(r"0*([1-9][0-9]{0,8})([hdwm])", str(retention.get("maxAge", DEFAULT_MAX_AGE)))
        if not max_age or not retention.get("enabled", True):
            return None
        return int(max_age[1]) * DAYS_IN[max_age[2]]

    def profile_problem(self) -> str | None:
        """Refuse a root that Gemini CLI cannot be pointed at."""
        return None if self.root.name == ".gemini" else "must be a folder named .gemini"

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        """Return the best file of every conversation."""
        by_id: dict[str, list[Ref]] = {}
        for ref in self._every_file(problems):
            by_id.setdefault(ref.id, []).append(ref)
        return map(_best_version, by_id.values())

    def locate(self, conversation_id: str) -> Ref | None:
        """Find a conversation, opening only the files that have the start of its id in their names."""
        return max(self.versions(conversation_id), key=_rank, default=None)

    def versions(self, conversation_id: str) -> list[Ref]:
        """Return every file of one conversation, including a damaged file that is known only by its short id."""
        short_id = conversation_id[:SHORT_ID_LENGTH]
        refs = self._every_file([], name_contains=short_id)
        return [ref._replace(id=conversation_id) for ref in refs if ref.id in (conversation_id, short_id)]

    def _roots(self) -> list[Path]:
        """Return the folders that hold conversations: the root, and on macOS the sandbox's own folder."""
        if is_macos() and self.root.name == ".gemini":
            return [self.root, self.root.parent / ".cache" / ".gemini"]
        return [self.root]

    def _every_file(self, problems: list[str], name_contains: str = "") -> Iterator[Ref]:
        projects = [project for root in self._roots() for project in entries(root / "tmp", problems)]
        for project in projects:
            chats = os.path.join(project, "chats")
            for name, path, stat in files(chats, (".jsonl", ".json"), 1, problems):
                stem = name.rpartition(".")[0]
                if name_contains not in stem:
                    continue
                is_sub_agent = path != f"{chats}{os.sep}{name}"
                if is_sub_agent:  # its file is named by its whole id
                    yield self.file_ref(stem, path, stat)
                elif name.startswith(FILE_PREFIX):
                    conversation_id = _read_id(stem, path, stat.st_size)
                    if conversation_id:
                        yield self.file_ref(conversation_id, path, stat)


def _read_id(stem: str, path: str, size: int) -> str | None:
    """Read the whole id from a file's header. Return None for the unused file that a start without a prompt leaves."""
    may_be_unused = size < MAX_UNUSED_BYTES
    data = _read(path, 0, MAX_UNUSED_BYTES if may_be_unused else EDGE_BYTES)
    if may_be_unused and _has_only_start_up_context(data):
        return None
    header_id = re.search(rb'"sessionId":\s*"([\w.-]+)"', data)
    return header_id[1].decode() if header_id else stem[-SHORT_ID_LENGTH:]


def _has_only_start_up_context(data: bytes) -> bool:
    has_one_whole_message = data.count(b'"type"') == 1 and data.endswith(b"}\n")
    return has_one_whole_message and re.search(START_UP_CONTEXT, data) is not None


def _best_version(versions: list[Ref]) -> Ref:
    if len(versions) == 1:  # ranking would read the file again
        return versions[0]
    return max(versions, key=_rank)


def _rank(ref: Ref) -> tuple[bool, bytes, bool, float]:
    """Return a sort key for files with the same id. The highest is the current file."""
    tail_start = max(ref.size - EDGE_BYTES, 0)
    edges = _read(ref.path, 0, EDGE_BYTES) + _read(ref.path, tail_start, EDGE_BYTES)
    # Some versions gave sub-agents their parent's id.
    is_main = not re.search(rb'"kind":\s*"subagent"', edges)
    # The times inside count first, because copying a folder gives its files new dates.
    times = re.findall(rb'"(?:lastUpdated|timestamp)":\s*"([^"]+)"', edges)
    is_new_format = ref.path.endswith(".jsonl")
    return is_main, max(times, default=b""), is_new_format, ref.modified


def _read(path: str, start: int, size: int) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            file.seek(start)
            return file.read(size)
    except OSError:  # the reader reports it
        return b""


STORE = GeminiStore
