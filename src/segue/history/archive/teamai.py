"""Import a TeamAI archive.

Each conversation is a file `sessions/**/<name>.jsonl` with one message a line, and has a `<name>.meta.json` beside it.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from segue.conversation.calls import tool_call
from segue.conversation.marks import NO_IMAGE
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Text, ToolResult
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.errors import SegueError
from segue.core.times import parse_time
from segue.history.archive.entry import MAX_HEADER, MAX_SIZE
from segue.history.archive.pushing import Push, PushOptions, push
from segue.history.archive.setup import current
from segue.history.index.fulltext import Progress
from segue.history.stores import Failure, scan
from segue.tools.reader import Glance, Reader, Reading
from segue.tools.registry import ENTRIES
from segue.tools.store import Ref, Store
from segue.tools.tool import Entry, Tool

MAX_META_SIZE = MAX_HEADER * 16
# TeamAI's names for the tools are among Segue's aliases.
PLATFORMS = {alias: entry.name for entry in ENTRIES for alias in entry.aliases}


def archive_import(
    path: str | os.PathLike[str],
    *,
    scrub: bool = True,
    dry_run: bool = False,
    confirm: Callable[[Push], bool] | bool = False,
    progress: Progress | None = None,
    may_prompt: bool = False,
) -> Push:
    """Add the conversations of the TeamAI archive at `path` under their own authors, as `archive_push` would."""
    repository = current(may_prompt)
    folder = Path(os.path.expanduser(path)).resolve()
    sessions = folder / "sessions"
    failures: list[Failure] = []
    sources = scan([_TeamAi(sessions if sessions.is_dir() else folder)], failures)
    if not sources and not failures:
        hint = "Name the team's repository, which has a folder called sessions."
        raise SegueError("not_found", f"{folder} holds no TeamAI conversations.", hint)
    options = PushOptions(scrub=scrub, dry_run=dry_run, confirm=confirm, progress=progress, may_prompt=may_prompt)
    return push(repository, sources, options, failures)


class _TeamAi(Tool):
    """Presents a TeamAI archive as a read-only tool, so that it can be pushed like any store."""

    def __init__(self, root: Path) -> None:
        super().__init__(Entry("teamai", "TeamAI", None, "none"), root)

    def _part_class(self, part: str) -> Any:
        return {"store": _Store, "reader": _Reader}[part]


class _Store(Store):
    def default_root(self) -> Path:
        return Path()

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        for folder, _, names in os.walk(self.root):  # which does not follow links to folders
            for name in sorted(names):
                if not name.endswith(".jsonl"):
                    continue
                path = Path(folder, name)
                try:
                    ref = self._ref(path)
                except (OSError, ValueError) as error:
                    reason = getattr(error, "strerror", error)
                    problems.append(f"{path} is skipped: {reason}")
                else:
                    yield ref

    def _ref(self, path: Path) -> Ref:
        """Return a ref that carries the name of the tool that the conversation came from."""
        origin = _origin(str(path))
        conversation_id = as_text(origin.get("sessionId")) or path.stem
        platform = as_text(origin.get("platform")) or self.tool
        ref = self.file_ref(conversation_id, str(path), path.stat())
        return ref._replace(tool=PLATFORMS.get(platform, platform))


class _Reader(Reader):
    def glance(self, ref: Ref) -> Glance:
        origin = _origin(ref.path)
        last = next(jsonl.tail(ref.path, jsonl.OBJECTS), None)
        if last is None:
            raise ValueError("none of its lines is a message")
        workspace = as_text(origin.get("cwd"))
        if workspace.startswith("md5:"):  # only a hash of the path is known
            workspace = ""
        started_at = parse_time(origin.get("createdAt"))
        return Glance(
            title=as_text(origin.get("title")),
            workspace=workspace or None,
            started_at=started_at,
            updated_at=parse_time(last.get("timestamp")) or started_at,
            ending=Ending("finished" if last.get("role") == "assistant" else "interrupted"),
            author=as_text(origin.get("author")) or Path(ref.path).parent.name,
            repository=as_text(origin.get("repoIdentity")).lower() or None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        for _, record in jsonl.records(ref.path, jsonl.OBJECTS, reading.skipped):
            metadata = as_dict(record.get("metadata"))
            text_type = Context if metadata.get("isMeta") else Text
            parts = []
            for block in dicts(record.get("content")):
                if part := _part(block, text_type, reading):
                    parts.append(part)
            if parts:
                yield Message(
                    role="assistant" if record.get("role") == "assistant" else "user",
                    parts=parts,
                    at=parse_time(record.get("timestamp")),
                    model=as_text(metadata.get("model")) or None,
                )


def _origin(path: str) -> dict[str, Any]:
    """Check a conversation's two files, and return the `origin` object from its metadata. Raises ValueError."""
    meta = Path(path).with_suffix(".meta.json")
    _require_plain_file(Path(path), MAX_SIZE)
    _require_plain_file(meta, MAX_META_SIZE)
    metadata = as_dict(jsonl.loads(meta.read_bytes()))
    origin = as_dict(metadata.get("origin"))
    if not origin:
        raise ValueError(f"{meta.name} does not say where it came from")
    return origin


def _require_plain_file(file: Path, max_size: int) -> None:
    if file.is_symlink() or not file.is_file():
        raise ValueError(f"{file.name} is a link or is missing")
    if file.stat().st_size > max_size:
        raise ValueError(f"{file.name} is over the limit of {max_size:,} bytes")


def _part(block: dict[str, Any], text_type: type[Text | Context], reading: Reading) -> Part | None:
    """Turn a content block into a part. A block that cannot be used is counted as skipped."""
    kind = block.get("type")
    text = as_text(block.get("text"))
    if kind == "text":
        return text_type(text) if text.strip() else None
    if kind == "thinking":
        return Reasoning(text) if text.strip() else None
    if kind == "tool_call":
        return tool_call(block.get("callId"), block.get("toolName"), block.get("arguments"))
    if kind == "tool_result":
        return ToolResult(
            call_id=as_text(block.get("callId")),
            output=as_text(block.get("content")),
            is_error=block.get("isError") is True,
        )
    data = as_text(block.get("data"))
    if kind == "image" and data:  # a `filePath` is never followed, since it could name any file on this machine
        return Image(media_type=as_text(block.get("mimeType")), data=data)
    reading.pass_over(f"{kind} block")
    return Text(NO_IMAGE) if kind == "image" else None
