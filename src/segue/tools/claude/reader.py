"""Read a Claude Code conversation as messages.

Claude Code stores a reply as one record for each content block, and the results of its calls can lie between those
records. This module gathers them into one assistant message, followed by one user message with the results.
"""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from segue.conversation.model import GitState, Message, Part, ToolResult
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.claude.glance import glance, title_file
from segue.tools.claude.records import SYNTHETIC_MODEL, Record, parts_of
from segue.tools.claude.store import SUBAGENT_PREFIX
from segue.tools.claude.tree import Node, Tree
from segue.tools.reader import Glance, RawText, Reader, Reading, StartOver
from segue.tools.store import Ref

SPILL_TAG = b"<persisted-output>"
RAW_SPILL_PATH = rb"[/\\]([\w-]+)[/\\]{1,2}tool-results[/\\]{1,2}(\w[\w.-]*)"  # JSON doubles a backslash


class ClaudeReader(Reader):
    """Reads Claude Code's files. A saved position is `<offset>:<uuid>` of a reply's first record."""

    def glance(self, ref: Ref) -> Glance:
        """Describe the conversation from the two ends of its file."""
        return glance(ref)

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages of the live branch."""
        start_offset, _, start_uuid = (reading.start or "0").partition(":")
        is_subagent = ref.id.startswith(SUBAGENT_PREFIX)
        tree = Tree(ref.path, is_subagent, reading, start=int(start_offset))
        nodes = tree.branch()
        if reading.start and (not nodes or nodes[0].uuid != start_uuid):
            raise StartOver

        project = _project_folder_of(ref.path)
        steps = list(_steps(nodes))
        step_ends = [message_nodes[0].offset for message_nodes, _ in steps[1:]] + [math.inf]
        for (message_nodes, result_nodes), step_end in zip(steps, step_ends, strict=False):
            first = message_nodes[0]
            records = [tree.record(node) for node in message_nodes]
            if first is nodes[0] and (branch := as_text(records[0].git_branch)):
                reading.git_at_start = GitState(branch=branch)
            if first.role == "assistant":
                _count_usage(records[-1], reading)
            can_resume = first.role == "assistant" and first.can_resume
            reading.position = f"{first.offset}:{first.uuid}" if can_resume else None
            for message in _messages(records, reading, project):
                yield _with_mode(message, None if result_nodes else tree.modes.take_until(step_end))

            reading.position = None
            results = [tree.record(node) for node in result_nodes]
            for message in _messages(results, reading, project):
                yield _with_mode(message, tree.modes.take_until(step_end))

    def raw_text(self, ref: Ref) -> RawText:
        """Return the conversation's file, and the file with the name that the user gave."""
        named_in = title_file(ref)
        return RawText(files=[ref.path, named_in] if os.path.isfile(named_in) else [ref.path])

    def spilled_files(self, ref: Ref, lines: bytes) -> list[str]:
        """Return the files that hold the whole of the long outputs in these lines."""
        import stringzilla

        if not stringzilla.contains(lines, SPILL_TAG):
            return []
        project = _project_folder_of(ref.path)
        paths = []
        for conversation, name in set(re.findall(RAW_SPILL_PATH, lines)):
            paths.append(project / conversation.decode() / "tool-results" / name.decode())
        return [str(path) for path in paths if path.is_file() and not path.is_symlink()]


def _with_mode(message: Message, plan_mode: bool | None) -> Message:
    return message if plan_mode is None else replace(message, plan_mode=plan_mode)


def _project_folder_of(path: str) -> Path:
    """Return the folder directly under `projects` that holds a file, or else the file's own folder."""
    file = Path(path)
    for folder in file.parents:
        if folder.parent.name == "projects":
            return folder
    return file.parent


def _steps(nodes: list[Node]) -> Iterator[tuple[list[Node], list[Node]]]:
    """Group nodes into pairs: the nodes of one message, and the nodes of the results of its calls."""
    message: list[Node] = []
    results: list[Node] = []
    for node in nodes:
        if not message:
            message = [node]
        elif message[0].role == "assistant" and node.answers:
            results.append(node)
        elif node.reply_id and node.reply_id == message[0].reply_id:
            message.append(node)
        else:
            yield message, results
            message = [node]
            results = []
    if message:
        yield message, results


def _messages(records: list[Record], reading: Reading, project: Path) -> Iterator[Message]:
    """Yield the message that the records make up, unless they are empty.

    A reply also holds the results of calls that ran on the provider's side. Those follow as a second message.
    """
    parts: list[Part] = []
    for record in records:
        parts += parts_of(record, reading, project)
    if not parts:
        return
    first = records[0]
    at = parse_time(first.timestamp)
    if first.type != "assistant":
        yield Message("user", parts, at=at)
        return

    model = as_text(as_dict(first.message).get("model"))
    if model == SYNTHETIC_MODEL:
        model = ""
    reply: list[Part] = [part for part in parts if not isinstance(part, ToolResult)]
    yield Message("assistant", reply, at=at, model=model or None)
    if len(reply) < len(parts):
        reading.position = None
        results: list[Part] = [part for part in parts if isinstance(part, ToolResult)]
        yield Message("user", results, at=at)


def _count_usage(last_record: Record, reading: Reading) -> None:
    """Add a reply's tokens. Every record of a reply repeats them, so only its last record is counted."""
    is_inherited = last_record.request_session_id not in (None, last_record.session_id)
    if is_inherited:  # a fork copies its parent's replies, which the parent paid for
        return
    usage = as_dict(as_dict(last_record.message).get("usage"))
    fresh = as_int(usage.get("input_tokens"))
    written = as_int(usage.get("cache_creation_input_tokens"))
    cached = as_int(usage.get("cache_read_input_tokens"))
    reading.spend(
        input_tokens=fresh + written + cached,
        output_tokens=as_int(usage.get("output_tokens")),
        cached_tokens=cached,
    )


READER = ClaudeReader
