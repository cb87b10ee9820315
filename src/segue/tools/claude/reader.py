import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from segue.conversation.model import GitState, Message, Part, Text, ToolResult
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.claude.records import NOTICES, RECORDS, Record, parts_of
from segue.tools.claude.tree import Node, Tree
from segue.tools.reader import Glance, Reader, Reading, StartOver, words_of
from segue.tools.store import Ref

TITLE_WINDOW = 1 << 18  # Claude Code appends its titles again and again, so that they stay near the end
OLD_LIMIT = re.compile(r"(?:usage limit reached(?:\|(\d+))?|hit your .{0,30}limit|limit reached .{0,3}resets)", re.I)


class ClaudeReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        is_subagent = ref.id.startswith("agent-")
        first, name, prompt = _opening(ref.path, is_subagent)
        updated_at = ending = None
        for record in jsonl.tail(ref.path, RECORDS):
            if record.is_message() and (is_subagent or not record.is_sidechain):
                updated_at = updated_at or parse_time(record.timestamp)
                if ending := _ending(record):
                    break
        return Glance(
            title=_name(ref) or name or prompt,
            workspace=as_text(first.cwd) or None,
            started_at=parse_time(first.timestamp),
            updated_at=updated_at,
            ending=ending,
            parent=as_text(first.session_id) or Path(ref.path).parents[1].name if is_subagent else None,
        )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        offset, _, uuid = (reading.start or "0").partition(":")
        tree = Tree(ref.path, ref.id.startswith("agent-"), reading, int(offset))
        nodes = tree.branch()
        if reading.start and not (nodes and nodes[0].uuid == uuid):
            raise StartOver
        folder = Path(ref.path).parent
        project = next((each for each in (folder, *folder.parents) if each.parent.name == "projects"), folder)
        for reply, results in _steps(nodes):
            records = [tree.record(node) for node in reply]
            first = records[0]
            if reply[0] is nodes[0] and (branch := as_text(first.git_branch)):
                reading.git_at_start = GitState(branch=branch)
            if reply[0].role == "assistant":
                _count_usage(records[-1], reading)
            reading.position = f"{reply[0].offset}:{reply[0].uuid}" if reply[0].role == "assistant" else None
            yield from _messages(records, reading, project)
            reading.position = None
            yield from _messages([tree.record(node) for node in results], reading, project)


def _steps(nodes: list[Node]) -> Iterator[tuple[list[Node], list[Node]]]:
    """The records of one message, and those of its results. A reply is a record a block, and results come between."""
    reply: list[Node] = []
    results: list[Node] = []
    for node in nodes:
        if reply and reply[0].role == "assistant" and node.answers:
            results.append(node)
        elif reply and node.reply_id and node.reply_id == reply[0].reply_id:
            reply.append(node)
        else:
            if reply:
                yield reply, results
            reply, results = [node], []
    if reply:
        yield reply, results


def _messages(records: list[Record], reading: Reading, project: Path) -> Iterator[Message]:
    parts: list[Part] = [part for record in records for part in parts_of(record, reading, project)]
    if not parts:
        return
    at = parse_time(records[0].timestamp)
    if records[0].type != "assistant":
        yield Message("user", parts, at)
        return
    model = as_text(as_dict(records[0].message).get("model"))
    said: list[Part] = [part for part in parts if not isinstance(part, ToolResult)]
    yield Message("assistant", said, at, model if model and model != "<synthetic>" else None)
    if len(said) < len(parts):  # the results of tools that ran on the provider's side
        reading.position = None
        yield Message("user", [part for part in parts if isinstance(part, ToolResult)], at)


def _count_usage(record: Record, reading: Reading) -> None:
    """Once a reply, from its last record, and not for one that a fork inherited."""
    if record.request_session_id in (None, record.session_id):
        usage = as_dict(as_dict(record.message).get("usage"))
        cached = as_int(usage.get("cache_read_input_tokens"))
        fresh = as_int(usage.get("input_tokens")) + as_int(usage.get("cache_creation_input_tokens"))
        reading.spend(fresh + cached, as_int(usage.get("output_tokens")), cached)


def _opening(path: str, is_subagent: bool) -> tuple[Record, str, str]:
    """The first record with a workspace, a name given before the first prompt, and that prompt (or the first reply)."""
    first = seen = None
    name = reply = ""
    for number, seen in enumerate(jsonl.head(path, RECORDS)):
        name = as_text(seen.custom_title) or name or as_text(seen.ai_title)
        first = first or (seen if seen.cwd else None)
        if seen.is_message() and (is_subagent or not seen.is_sidechain):
            text = words_of(Message("user", parts_of(seen, Reading())))
            if text and seen.type != "assistant":
                return first or seen, name, text
            reply = reply or text
        if reply and number > 500:
            break
    if not seen:
        raise ValueError("none of its lines is a record")
    return first or seen, name, reply


def _name(ref: Ref) -> str:
    end = jsonl.last_bytes(ref.path, TITLE_WINDOW)
    titles = list(jsonl.last_with(end, b'-title"', RECORDS))
    beside = Path(ref.path).with_suffix("") / "custom-title.json"
    stored = [as_dict(jsonl.loads(beside.read_bytes())).get("customTitle")] if beside.is_file() else []
    names = chain((each.custom_title for each in titles), stored, (each.ai_title for each in titles))
    return next(filter(None, map(as_text, names)), "")


def _ending(record: Record) -> Ending | None:
    """How the conversation ended if this is its last message, or None if the record before must say."""
    blocks = record.blocks()
    text = as_text(blocks[0].get("text")) if blocks else ""
    if record.type != "assistant":
        parts = parts_of(record, Reading())
        is_open = text.startswith(NOTICES[0]) or any(isinstance(part, Text | ToolResult) for part in parts)
        return Ending("interrupted") if is_open else None
    if record.is_api_error_message:
        old = OLD_LIMIT.search(text)
        if old or record.error == "rate_limit" or record.api_error == "usage_limit_reached":
            resets_at = as_dict(record.quota_limits).get("resetsAt") or (old and old[1] and int(old[1]))
            return Ending("usage_limit", parse_time(resets_at))
        return Ending("interrupted")
    if record.is_placeholder():
        return None
    is_done = bool(blocks) and blocks[-1].get("type") == "text"
    return Ending("finished" if is_done and as_dict(record.message).get("stop_reason") != "tool_use" else "interrupted")


READER = ClaudeReader
