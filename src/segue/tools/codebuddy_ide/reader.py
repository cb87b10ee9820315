from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from segue.conversation.model import Message, Part, Summary, ToolResult
from segue.conversation.overview import Ending
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.jsonl import loads
from segue.core.times import parse_time
from segue.tools.codebuddy_ide.records import Folder, Record, parts_of
from segue.tools.codebuddy_ide.store import INDEX
from segue.tools.codebuddy_ide.workspaces import stated_workspace, workspace_of
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref, Store


class CodeBuddyIdeReader(Reader):
    """It sets no position, since the IDE may rewrite any message in place."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._workspace_of = cache(workspace_of)

    def glance(self, ref: Ref) -> Glance:
        folder = Folder(ref.path)
        entry = _entry(folder.path)
        first = next(folder.records(folder.ids, Reading()), None)
        last = next(folder.records(reversed(folder.ids), Reading()), None)
        if folder.ids and not first:
            raise ValueError("none of its messages can be read")
        return Glance(
            title=as_text(entry.get("name")).strip() or _first_prompt(folder),
            workspace=stated_workspace(folder) or self._workspace_of(folder.path.parent),
            started_at=(first.at if first else None) or parse_time(entry.get("createdAt")),
            updated_at=(last.at if last else None) or parse_time(entry.get("lastMessageAt")),
            ending=_ending(folder, last) if last else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        folder = Folder(ref.path)
        for usage in (as_dict(request.get("usage")) for request in folder.requests):
            reading.spend(*(as_int(usage.get(key)) for key in ("inputTokens", "outputTokens", "cacheTokens")))
        for record in folder.records(folder.ids, reading):
            parts = parts_of(record, reading, folder.path)
            if record.role == "assistant":
                if said := [part for part in parts if not _is_for_user(part)]:
                    yield Message("assistant", said, record.at, as_text(record.extra.get("modelId")) or None)
                parts = list(filter(_is_for_user, parts))
            if parts:
                yield Message("user", parts, record.at)


def _is_for_user(part: Part) -> bool:
    return isinstance(part, ToolResult | Summary)


def _entry(conversation: Path) -> dict[str, Any]:
    """What the workspace's index says of it."""
    with suppress(OSError):
        entries = dicts(as_dict(loads((conversation.parent / INDEX).read_bytes())).get("conversations"))
        return next((entry for entry in entries if entry.get("id") == conversation.name), {})
    return {}


def _first_prompt(folder: Folder) -> str:
    prompts = (record for record in folder.records(folder.ids[:50], Reading()) if record.role == "user")
    return first_prompt(Message("user", parts_of(record, Reading())) for record in prompts)


def _ending(folder: Folder, last: Record) -> Ending:
    is_answered = last.role == "assistant" and bool(last.blocks) and last.blocks[-1].get("type") == "text"
    is_whole = all(entry.get("isComplete") is not False for entry in folder.entries[-1:])
    is_complete = all(request.get("state") in (None, "complete") for request in folder.requests[-1:])
    return Ending("finished" if is_answered and is_whole and is_complete else "interrupted")


READER = CodeBuddyIdeReader
