"""Describe a Claude Code conversation from the two ends of its file, without reading the middle."""

import os
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from segue.conversation.model import Message, Text, ToolResult
from segue.conversation.overview import Ending
from segue.core import jsonl
from segue.core.coerce import as_dict, as_text
from segue.core.times import parse_time
from segue.tools.claude.records import INTERRUPTION_NOTICE, RECORDS, Record, parts_of
from segue.tools.claude.store import SUBAGENT_PREFIX
from segue.tools.failures import LIMIT_WORDS, reset_time_in
from segue.tools.reader import Glance, Reading, filed_workspace, words_of
from segue.tools.store import Ref

TITLE_WINDOW = 256 * 1024  # Claude Code appends its titles again and again, so they stay near the end
PROMPT_WITHIN = 500  # records; after that many, the first reply stands in for the first prompt
LIMIT_ERRORS = ("rate_limit", "billing_error")
RESET_IN_SECONDS = re.compile(r"limit reached\|(\d{1,13})")  # as old versions give a reset time


class _Opening(NamedTuple):
    """What the start of a file says."""

    record: Record  # the first that names a workspace; a file usually starts with bookkeeping that does not
    name: str  # a name given before the first prompt
    words: str  # the first prompt, or else the first reply


def glance(ref: Ref) -> Glance:
    """Describe a conversation. Raises ValueError if its file holds no record."""
    is_subagent = ref.id.startswith(SUBAGENT_PREFIX)
    opening = _read_opening(ref.path, is_subagent)
    updated_at, ending = _read_ending(ref.path, is_subagent)
    end_of_file = jsonl.last_bytes(ref.path, TITLE_WINDOW)
    parent = None
    if is_subagent:  # its file is in `<parent id>/subagents/`
        parent = as_text(opening.record.session_id) or Path(ref.path).parents[1].name
    return Glance(
        title=_latest_name(ref, end_of_file) or opening.name or opening.words,
        workspace=_workspace(ref.path, as_text(opening.record.cwd), end_of_file) or None,
        started_at=parse_time(opening.record.timestamp),
        updated_at=updated_at,
        ending=ending,
        parent=parent,
    )


def title_file(ref: Ref) -> str:
    """Return the path of the file that may hold the name which the user gave to a conversation."""
    folder, _ = os.path.splitext(ref.path)
    return os.path.join(folder, "custom-title.json")


def _is_own_message(record: Record, is_subagent: bool) -> bool:
    """Say whether a record is a message of this conversation, and not of a sub-agent stored in the same file."""
    return record.is_message() and (is_subagent or not record.is_sidechain)


def _read_opening(path: str, is_subagent: bool) -> _Opening:
    """Read the file up to its first prompt."""
    with_workspace = None
    record = None
    name = ""
    reply = ""
    for number, record in enumerate(jsonl.head(path, RECORDS)):
        name = as_text(record.custom_title) or name or as_text(record.ai_title)
        if not with_workspace and record.cwd:
            with_workspace = record
        if _is_own_message(record, is_subagent):
            text = words_of(Message("user", parts_of(record, Reading())))
            if text and record.type != "assistant":
                return _Opening(record=with_workspace or record, name=name, words=text)
            reply = reply or text
        if reply and number > PROMPT_WITHIN:
            break
    if not record:
        raise ValueError("none of its lines is a record")
    return _Opening(record=with_workspace or record, name=name, words=reply)


def _workspace(path: str, first_cwd: str, end_of_file: bytes) -> str:
    """Return the folder that the conversation is in now. It moves with `/cd`, and into or out of a worktree."""
    for record in jsonl.last_with(end_of_file, b'"relocatedCwd"', RECORDS):
        if moved_to := as_text(record.relocated_cwd):
            return moved_to
    # The record of a move may be far from the end, but the file has moved too.
    for record in jsonl.last_with(end_of_file, b'"cwd"', RECORDS):
        if last_cwd := as_text(record.cwd):
            return filed_workspace(Path(path).parent.name, first_cwd, last_cwd)
    return first_cwd


def _latest_name(ref: Ref, end_of_file: bytes) -> str:
    """Return the conversation's newest name. A name from the user wins over a generated one."""
    titles = list(jsonl.last_with(end_of_file, b'-title"', RECORDS))
    candidates = [record.custom_title for record in titles]
    named_in = title_file(ref)
    if os.path.isfile(named_in):
        stored = as_dict(jsonl.loads(Path(named_in).read_bytes()))
        candidates.append(stored.get("customTitle"))
    candidates += [record.ai_title for record in titles]
    for candidate in candidates:
        if name := as_text(candidate):
            return name
    return ""


def _read_ending(path: str, is_subagent: bool) -> tuple[datetime | None, Ending | None]:
    """Return the time of the last message, and how the conversation ended."""
    updated_at = None
    for record in jsonl.tail(path, RECORDS):
        if not _is_own_message(record, is_subagent):
            continue
        updated_at = updated_at or parse_time(record.timestamp)
        if ending := _ending(record):
            return updated_at, ending
    return updated_at, None


def _ending(record: Record) -> Ending | None:
    """Say how the conversation ended if this is its last message. None means that the record before decides."""
    blocks = record.blocks()
    text = as_text(blocks[0].get("text")) if blocks else ""
    if record.type != "assistant":
        parts = parts_of(record, Reading())
        awaits_reply = any(isinstance(part, Text | ToolResult) for part in parts)
        if awaits_reply or text.startswith(INTERRUPTION_NOTICE):
            return Ending("interrupted")
        return None
    if record.is_api_error_message:
        return _error_ending(record, text)
    if record.is_placeholder():
        return None
    ends_in_text = bool(blocks) and blocks[-1].get("type") == "text"
    expects_call = as_dict(record.message).get("stop_reason") == "tool_use"
    if ends_in_text and not expects_call:
        return Ending("finished")
    return Ending("interrupted")


def _error_ending(record: Record, text: str) -> Ending:
    """Tell a usage limit from other failures. Claude Code stores both as assistant records."""
    has_limit_code = record.error in LIMIT_ERRORS or record.api_error == "usage_limit_reached"
    if not has_limit_code and not LIMIT_WORDS.search(text):  # old versions record a limit only in words
        return Ending("interrupted")
    resets_at = parse_time(as_dict(record.quota_limits).get("resetsAt"))
    old_form = RESET_IN_SECONDS.search(text)
    if not resets_at and old_form:
        resets_at = parse_time(int(old_form[1]))
    return Ending("usage_limit", resets_at=resets_at or reset_time_in(text, parse_time(record.timestamp)))
