"""Read a CodeBuddy IDE conversation into Segue's model."""

from collections.abc import Iterator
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

PROMPT_SEARCH_MESSAGES = 50


class CodeBuddyIdeReader(Reader):
    """Reads CodeBuddy IDE's conversations, always from the start, because the IDE may rewrite any message."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._workspace_of = cache(workspace_of)

    def glance(self, ref: Ref) -> Glance:
        """Describe a conversation from its first and last messages, and its entry in the workspace's index."""
        folder = Folder(ref.path)
        entry = _sidebar_entry(folder.path)
        first = next(folder.records(folder.ids, Reading()), None)
        last = next(folder.records(reversed(folder.ids), Reading()), None)
        if folder.ids and not first:
            raise ValueError("none of its messages can be read")
        first_time = first.at if first else None
        last_time = last.at if last else None
        return Glance(
            title=as_text(entry.get("name")).strip() or _first_prompt(folder),
            workspace=stated_workspace(folder) or self._workspace_of(folder.path.parent),
            started_at=first_time or parse_time(entry.get("createdAt")),
            updated_at=last_time or parse_time(entry.get("lastMessageAt")),
            ending=_ending(folder, last) if last else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages."""
        folder = Folder(ref.path)
        for request in folder.requests:
            usage = as_dict(request.get("usage"))
            reading.spend(
                input_tokens=as_int(usage.get("inputTokens")),
                output_tokens=as_int(usage.get("outputTokens")),
                cached_tokens=as_int(usage.get("cacheTokens")),
            )

        for record in folder.records(folder.ids, reading):
            reply: list[Part] = []
            sent: list[Part] = []
            for part in parts_of(record, reading, folder.path):
                # The IDE may store results and summaries in a reply, but Segue's model has them in the user's role.
                if record.role == "assistant" and not isinstance(part, ToolResult | Summary):
                    reply.append(part)
                else:
                    sent.append(part)
            if reply:
                model = as_text(record.extra.get("modelId")) or None
                yield Message(role="assistant", parts=reply, at=record.at, model=model)
            if sent:
                yield Message(role="user", parts=sent, at=record.at)


def _sidebar_entry(conversation: Path) -> dict[str, Any]:
    """Return a conversation's entry in its workspace's index, or an empty entry."""
    try:
        index = as_dict(loads((conversation.parent / INDEX).read_bytes()))
    except OSError:
        return {}
    for entry in dicts(index.get("conversations")):
        if entry.get("id") == conversation.name:
            return entry
    return {}


def _first_prompt(folder: Folder) -> str:
    records = folder.records(folder.ids[:PROMPT_SEARCH_MESSAGES], Reading())
    prompts = (record for record in records if record.role == "user")
    return first_prompt(Message(role="user", parts=parts_of(record, Reading())) for record in prompts)


def _ending(folder: Folder, last: Record) -> Ending:
    """Say how a conversation ended. It finished if it ends with a reply's text, which the index calls complete."""
    last_block = last.blocks[-1] if last.blocks else {}
    last_entry = folder.entries[-1] if folder.entries else {}
    last_request = folder.requests[-1] if folder.requests else {}
    is_finished = (
        last.role == "assistant"
        and last_block.get("type") == "text"
        and last_entry.get("isComplete") is not False
        and last_request.get("state") in (None, "complete")
    )
    return Ending("finished" if is_finished else "interrupted")


READER = CodeBuddyIdeReader
