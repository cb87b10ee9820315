"""The base class that turns a tool's records into messages, and helpers that several readers share."""

import os
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from segue.conversation.marks import NO_IMAGE, unmark
from segue.conversation.model import Context, GitState, Image, Message, Part, Text, ToolCall, ToolResult, Usage
from segue.conversation.overview import Ending, Source
from segue.tools.store import Ref, Store

MAX_SPILL = 32 * 1024 * 1024  # bytes that are read from a file of spilled output
CLEARED = "The user cleared the earlier conversation."  # the summary of what came before `/clear`
MAX_KIND_LENGTH = 60  # characters of an unknown record's type that are reported
OPENING_TAG = re.compile(r"\s*<([\w-]+)[ >]")
NOT_IN_FOLDER_NAME = re.compile("[^A-Za-z0-9]")
OUTPUT_OPENINGS = ("<task-notification>", "<bash-input>", "<bash-stdout>", "<bash-stderr>")
OUTPUTS = re.compile(r"<(summary|result|bash-input|bash-stdout|bash-stderr)>((?!</).+?)</\1>", re.DOTALL)


class Glance(NamedTuple):
    """What can be learned about a conversation from its two ends."""

    title: str = ""  # its name, or else its first prompt, uncut
    workspace: str | None = None
    started_at: datetime | None = None
    updated_at: datetime | None = None
    ending: Ending | None = None  # None only if it has no messages
    parent: str | None = None  # for a sub-agent: the conversation that started it
    author: str | None = None
    repository: str | None = None
    copied_from: Source | None = None


class RawText(NamedTuple):
    """Where a conversation's words can be found without decoding it: as plain text or JSON, each word in one piece."""

    files: list[str]
    title: bytes = b""  # a name that is stored outside those files


class Move(NamedTuple):
    """Where a conversation from another machine belongs: the copy's workspace, with paths under `old` put in `new`."""

    workspace: str
    old: str
    new: str


class Reading:
    """Collects what a reader learns besides the messages, and tracks where reading could resume.

    A reader that can resume sets `position` before it yields a message. Reading again with that value as `start`
    must yield the same messages from that message on, or raise `StartOver`. Other readers leave `position` as None.

    `legacy` asks for the messages as Segue 0.1.0 read them, because the lineage holds digests of that reading.
    So a change to what a reader yields must not apply when `legacy` is set, unless only injected context changes.
    """

    def __init__(self, start: str | None = None, legacy: bool = False) -> None:
        self.start = start
        self.legacy = legacy
        self.position: str | None = None
        self.skipped: Counter[str] = Counter()
        self.usage: Usage | None = None
        self.git_at_start: GitState | None = None
        self.branches: set[str] = set()

    def note_branch(self, name: object) -> None:
        """Note a git branch that the tool recorded. Anything but a name is ignored."""
        if name and isinstance(name, str):
            self.branches.add(name)

    def spend(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> None:
        """Add one reply's tokens. `input_tokens` includes the cached tokens."""
        if not (input_tokens or output_tokens):
            return
        before = self.usage or Usage()
        self.usage = Usage(
            input_tokens=before.input_tokens + input_tokens,
            output_tokens=before.output_tokens + output_tokens,
            cached_tokens=before.cached_tokens + cached_tokens,
        )

    def pass_over(self, kind: object) -> None:
        """Count a record of an unknown kind as skipped."""
        name = str(kind)[:MAX_KIND_LENGTH]
        self.skipped[f"unknown record: {name}"] += 1


class StartOver(Exception):
    """Reading cannot resume, because what came before the saved position has changed, as after a rewind.

    A reader raises this before it yields any message.
    """


class Reader(ABC):
    """Reads a tool's conversations.

    Unknown records are counted and skipped. A conversation that cannot be read at all may raise any error.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    @abstractmethod
    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation quickly, however large it is. Raises ValueError if no record can be read."""

    @abstractmethod
    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages of the whole live branch, including those before a compaction."""

    def raw_text(self, ref: Ref) -> RawText | None:
        """Say where a search can scan for a conversation's words. With None, the search reads the conversation."""
        return None

    def spilled_files(self, ref: Ref, lines: bytes) -> list[str]:
        """Return the files of tool output that these lines of the raw text refer to."""
        return []

    def move(self, ref: Ref, cwd: str | None) -> Move | None:
        """Say where a conversation from another machine belongs on this machine. None if it was made here."""
        return None


def user_parts(text: str, injected: frozenset[str]) -> list[Part]:
    """Split a prompt into the tagged blocks that the tool put first, and the text that the user typed.

    `injected` holds the names of the tool's tags.
    """
    parts: list[Part] = []
    position = 0
    while opening := OPENING_TAG.match(text, position):
        tag = opening[1]
        if tag not in injected:
            break
        closing_tag = f"</{tag}>"
        closing_at = text.find(closing_tag, position)
        if closing_at < 0:  # the user is only mentioning the tag
            break
        end = closing_at + len(closing_tag)
        parts.append(Context(text[position:end].strip()))
        position = end
    typed = text[position:].lstrip() if parts else text
    if typed.strip():
        parts.append(Text(typed))
    return parts


def words_of(message: Message) -> str:
    """Return the first text that the user or the agent wrote in a message. Segue's own notes do not count."""
    for part in unmark(message).parts:
        if isinstance(part, Text) and part.text.strip() and part.text != NO_IMAGE:
            return part.text
    return ""


def first_prompt(messages: Iterable[Message]) -> str:
    """Return the first text that the user wrote, or an empty string."""
    for message in messages:
        if message.role == "user" and (words := words_of(message)):
            return words
    return ""


def ending_at(message: Message) -> Ending | None:
    """Say how a conversation ended if this is its last message. None means that the message before it decides."""
    kinds = {type(part) for part in message.parts}
    if message.role == "assistant":
        is_final_answer = Text in kinds and ToolCall not in kinds
        return Ending("finished" if is_final_answer else "interrupted")
    awaits_reply = kinds & {Text, Image, ToolResult}
    return Ending("interrupted") if awaits_reply else None


def filed_workspace(folder_name: str, first_cwd: str, last_cwd: str) -> str:
    """Return the workspace of a conversation that Claude Code or Qwen Code may have moved to another folder.

    Both file a conversation in a folder that is named after its workspace. The last working directory alone does not
    tell, because it may be a subfolder that the agent only visited.
    """
    if _is_named_after(folder_name, first_cwd):
        return first_cwd
    last_workspace = last_cwd[: len(folder_name)]
    is_whole_path = last_cwd[len(folder_name) :][:1] in ("", "/", "\\")
    return last_workspace if is_whole_path and _is_named_after(folder_name, last_workspace) else first_cwd


def _is_named_after(folder_name: str, workspace: str) -> bool:
    return NOT_IN_FOLDER_NAME.sub("-", workspace).lower() == folder_name.lower()


def tagged_output(text: str) -> Context | None:
    """Extract a command that the user ran, or a sub-agent's answer, from the tags of Claude Code and CodeBuddy."""
    if not text.startswith(OUTPUT_OPENINGS):
        return None
    pieces = []
    for tag, body in OUTPUTS.findall(text):
        pieces.append(f"$ {body}" if tag == "bash-input" else body)
    if not pieces:
        return None
    return Context("\n".join(pieces), is_output=True)


def spilled_output(path: Path) -> str | None:
    """Read output that a tool moved to a file of its own. The middle of a huge file is left out.

    Returns None if the file is missing, unreadable or a link.
    """
    half = MAX_SPILL // 2
    try:
        if path.is_symlink() or not path.is_file():
            return None
        with path.open("rb") as file:
            data = file.read(half)
            excess = os.fstat(file.fileno()).st_size - MAX_SPILL
            if excess > 0:
                file.seek(excess, os.SEEK_CUR)
                data += f"\n[... {excess} bytes left out ...]\n".encode()
            data += file.read(half)
    except (OSError, ValueError):
        return None
    return data.decode(errors="replace")
