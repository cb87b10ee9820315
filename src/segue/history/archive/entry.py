"""Define the format of an entry: a line of `Header`, then a line for each message. docs/archive.md describes it."""

import hashlib
import re
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from segue.conversation.model import GitState, Usage

FORMAT = "segue-conversation"
VERSION = 1
MAX_SIZE = 100_000_000  # forges refuse larger files
MAX_HEADER = 64 * 1024
MAX_FOLDER_NAME = 100
WORKSPACE_HASH_LENGTH = 8
SHORT_NAME_LENGTH = 12
FOLDER = "conversations"
PLAIN_PATH = re.compile(rf"{FOLDER}(/\w[\w.-]*){{3}}")  # conversations/<repository>/<author>/<file>

# An entry's id and tool become part of a file name on every machine, so they may hold only safe characters.
Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,99}\Z")]
ToolName = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,31}\Z")]
Place = Annotated[str, msgspec.Meta(max_length=4096, pattern=r"\A[^\x00]*\Z")]
Time = Annotated[datetime, msgspec.Meta(tz=True)]


class StoredEnding(msgspec.Struct, frozen=True):
    """An `Ending` as a JSON object."""

    kind: Literal["finished", "interrupted", "usage_limit"]
    resets_at: Time | None = None


class StoredSource(msgspec.Struct, frozen=True):
    """A `Source` as a JSON object."""

    tool: str
    id: str


class Header(msgspec.Struct, frozen=True, kw_only=True):
    """The first line of an entry. `subfolder` is the workspace's path inside its repository.

    No field depends on when the entry was pushed, so an unchanged conversation gives an identical entry.
    """

    format: str = FORMAT
    version: int = VERSION
    tool: ToolName
    id: Name
    title: str
    author: str
    repository: str | None = None
    workspace: Place | None = None
    subfolder: Place = ""
    started_at: Time
    updated_at: Time
    ending: StoredEnding | None = None
    usage: Usage | None = None
    parent: str | None = None
    copied_from: StoredSource | None = None
    git_at_start: GitState | None = None
    other_git_branches: list[str] | msgspec.UnsetType = msgspec.UNSET  # left out if there are none
    scrubbed: bool = True


class _Version(msgspec.Struct):
    """The two fields that the header of every version has."""

    format: str
    version: int


def parse_header(line: bytes) -> Header:
    """Parse an entry's first line. Raises ValueError with the reason if this Segue cannot read the entry."""
    try:
        stated = msgspec.json.decode(line, type=_Version)
        if stated.format == FORMAT and stated.version <= VERSION:
            return msgspec.json.decode(line, type=Header)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its header is not valid ({error})") from None
    if stated.format != FORMAT:
        raise ValueError("it is not a conversation")
    raise ValueError(f"it has format version {stated.version}, which needs a newer Segue")


def header_in(data: bytes) -> Header:
    """Parse the header at the start of a whole entry. Raises ValueError as `parse_header` does."""
    first_line, _, _ = data[:MAX_HEADER].partition(b"\n")
    return parse_header(first_line)


def file_name(tool: str, conversation_id: str, workspace: str | None) -> str:
    """Name an entry's file. The name is the same on every push, but differs for the same id in another workspace."""
    digest = hashlib.sha256(f"{tool}\0{conversation_id}\0{workspace}".encode(errors="replace")).hexdigest()
    return f"{tool}_{conversation_id}_{digest[:WORKSPACE_HASH_LENGTH]}.jsonl"


def folder_name(text: str) -> str:
    """Turn text into a folder name that is safe to check out on any system."""
    name = re.sub(r"[^\w.-]+", "_", text.lower()).strip("._-")
    return name[:MAX_FOLDER_NAME] or "_"


def short_name(path: str) -> str:
    """Return the name by which users can choose an entry: a short hash of its path in the archive."""
    return hashlib.sha256(path.encode(errors="replace")).hexdigest()[:SHORT_NAME_LENGTH]
