"""Import a TeamAI archive: `sessions/**/<name>.jsonl`, a message a line, each with a `<name>.meta.json`."""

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
    repository, failures = current(may_prompt), list[Failure]()
    folder = Path(os.path.expanduser(path)).resolve()
    sources = scan([_TeamAi(folder / "sessions" if (folder / "sessions").is_dir() else folder)], failures)
    if not sources and not failures:
        hint = "Name the team's repository, which has a folder called sessions."
        raise SegueError("not_found", f"{folder} holds no TeamAI conversations.", hint)
    return push(repository, sources, PushOptions(scrub, dry_run, confirm, progress, may_prompt), failures)


class _TeamAi(Tool):
    def __init__(self, root: Path) -> None:
        super().__init__(Entry("teamai", "TeamAI", None, "none"), root)

    def _part(self, part: str) -> Any:
        return {"store": _Store, "reader": _Reader}[part]


class _Store(Store):
    def default_root(self) -> Path:
        return Path()

    def scan(self, problems: list[str]) -> Iterator[Ref]:
        for folder, _, names in os.walk(self.root):  # which follows no link to a folder
            for path in (Path(folder, name) for name in sorted(names) if name.endswith(".jsonl")):
                try:
                    origin, stat = _origin(str(path)), path.stat()
                except (OSError, ValueError) as error:
                    problems.append(f"{path} is skipped: {getattr(error, 'strerror', error)}")
                    continue
                platform = as_text(origin.get("platform")) or self.tool
                ref = self.file_ref(as_text(origin.get("sessionId")) or path.stem, str(path), stat)
                yield ref._replace(tool=PLATFORMS.get(platform, platform))


class _Reader(Reader):
    def glance(self, ref: Ref) -> Glance:
        origin = _origin(ref.path)
        last = next(jsonl.tail(ref.path, jsonl.OBJECTS), None)
        if last is None:
            raise ValueError("none of its lines is a message")
        workspace = as_text(origin.get("cwd"))
        return Glance(
            title=as_text(origin.get("title")),
            workspace=workspace if workspace and not workspace.startswith("md5:") else None,
            started_at=parse_time(origin.get("createdAt")),
            updated_at=parse_time(last.get("timestamp")) or parse_time(origin.get("createdAt")),
            ending=Ending("finished" if last.get("role") == "assistant" else "interrupted"),
            author=as_text(origin.get("author")) or Path(ref.path).parent.name,
            repository=as_text(origin.get("repoIdentity")).lower() or None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        for _, record in jsonl.records(ref.path, jsonl.OBJECTS, reading.skipped):
            metadata = as_dict(record.get("metadata"))
            said = Context if metadata.get("isMeta") else Text
            parts = [part for block in dicts(record.get("content")) if (part := _part(block, said, reading))]
            if parts:
                at, model = parse_time(record.get("timestamp")), as_text(metadata.get("model")) or None
                yield Message("assistant" if record.get("role") == "assistant" else "user", parts, at, model)


def _origin(path: str) -> dict[str, Any]:
    meta = Path(path).with_suffix(".meta.json")
    for file, limit in ((Path(path), MAX_SIZE), (meta, MAX_HEADER * 16)):
        if file.is_symlink() or not file.is_file():
            raise ValueError(f"{file.name} is a link or is missing")
        if file.stat().st_size > limit:
            raise ValueError(f"{file.name} is over the limit of {limit:,} bytes")
    if not (origin := as_dict(as_dict(jsonl.loads(meta.read_bytes())).get("origin"))):
        raise ValueError(f"{meta.name} does not say where it came from")
    return origin


def _part(block: dict[str, Any], said: type[Text | Context], reading: Reading) -> Part | None:
    kind, text = block.get("type"), as_text(block.get("text"))
    if kind in ("text", "thinking"):
        return (said(text) if kind == "text" else Reasoning(text)) if text.strip() else None
    if kind == "tool_call":
        return tool_call(block.get("callId"), block.get("toolName"), block.get("arguments"))
    if kind == "tool_result":
        return ToolResult(as_text(block.get("callId")), as_text(block.get("content")), block.get("isError") is True)
    if kind == "image" and (data := as_text(block.get("data"))):  # a `filePath` is never followed
        return Image(as_text(block.get("mimeType")), data)
    reading.pass_over(f"{kind} block")
    return Text(NO_IMAGE) if kind == "image" else None
