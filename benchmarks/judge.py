"""Say what a real transcript holds, from its raw records. It imports nothing from Segue, to share no fault."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

# Text in the user's role that the person did not type. Tags are matched by their form, not by Segue's lists.
INJECTED = re.compile(r"\s*(<[a-z][\w-]*[_-][\w-]+[ >]|\[Request interrupted|Caveat: The messages below)")
COMMAND_ARGUMENTS = re.compile(r"\s*<command-message>.*<command-args>(.+)</command-args>", re.DOTALL)
CLAUDE_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)


class Facts(NamedTuple):
    """What the next agent must be told. `plans` holds the last approved plan, if there is one."""

    prompts: list[str]
    plans: list[str]
    files: list[str]


def records(path: Path) -> Iterator[dict[str, Any]]:
    """Yield each line of a file that is a JSON object."""
    for line in path.read_bytes().split(b"\n"):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        if isinstance(record, dict):
            yield record


def claude_facts(path: Path) -> Facts:
    """Read a Claude Code transcript. A prompt that the person took back and retyped does not count."""
    prompts = {}  # by the record that each prompt follows, so that a retyped prompt replaces the earlier prompt
    plans = []
    files = {}
    calls = {}
    seen = set()
    for record in records(path):
        if record.get("isSidechain") or record.get("uuid") in seen or "uuid" not in record:
            continue
        seen.add(record["uuid"])
        typed = []
        for block in _claude_blocks(record):
            if block["type"] == "tool_use":
                calls[block["id"]] = block
            elif block["type"] == "text" and record["type"] != "assistant":
                typed += _typed_words(block["text"])
            elif block["type"] == "tool_result" and not block.get("is_error"):
                call = calls.get(block["tool_use_id"], {})
                if call.get("name") == "ExitPlanMode":
                    plans = [call["input"]["plan"]]
                elif call.get("name") in CLAUDE_EDITS:
                    files[call["input"].get("file_path") or call["input"]["notebook_path"]] = None
        if typed:
            prompts[record["parentUuid"]] = typed
    return Facts(prompts=[text for texts in prompts.values() for text in texts], plans=plans, files=list(files))


def codex_facts(path: Path) -> Facts:
    """Read a Codex rollout. Prompts come from the screen's events, whereas Segue reads the model's items."""
    prompts = []
    files = {}
    patches = {}
    for record in records(path):
        payload = record.get("payload") or {}
        kind = payload.get("type")
        if kind == "user_message":
            _, _, request = payload["message"].rpartition("## My request for Codex:")
            prompts += _typed_words(request)
        elif kind == "custom_tool_call" and payload["name"] == "apply_patch":
            patches[payload["call_id"]] = payload["input"]
        elif kind == "custom_tool_call_output" and "Success." in str(payload["output"]):
            files |= dict.fromkeys(PATCHED_FILE.findall(patches.get(payload["call_id"], "")))
    return Facts(prompts=prompts, plans=[], files=list(files))


def sent_text(path: Path) -> str:
    """Return every string in a copy's messages, decoded. Titles, headers and what only the screen draws are skipped."""
    strings = []
    for record in records(path):
        if record["type"] in ("response_item", "message", "user.message", "assistant.message"):
            strings += _strings(record)
    return "\n".join(strings)


def _claude_blocks(record: dict[str, Any]) -> list[dict[str, Any]]:
    if record.get("isMeta") or record.get("isCompactSummary"):
        return []
    attachment = record.get("attachment") or {}
    if attachment.get("type") == "queued_command":
        content = attachment["prompt"]
    elif record["type"] in ("user", "assistant"):
        content = record["message"]["content"]
    else:
        return []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _typed_words(text: str) -> list[str]:
    if command := COMMAND_ARGUMENTS.match(text):
        text = command[1]
    return [text.strip()] if text.strip() and not INJECTED.match(text) else []


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
