"""Open a conversation by the path of its file, such as a file that a colleague has sent."""

import os
from contextlib import suppress
from itertools import islice

from segue.core.errors import SegueError
from segue.tools.reader import Reading
from segue.tools.registry import tool_named, tools_and_profiles
from segue.tools.store import Ref
from segue.tools.tool import Tool

SAMPLE_MESSAGES = 50  # how much of a file each tool's reader is tried on


def open_file(typed: str, tool_name: str | None) -> tuple[Tool, Ref]:
    """Return the tool that can read a file, and a ref to the file.

    A file in a store keeps its own id. Any other file has its path as its id, so that it is never taken for a stored
    conversation. Its tool is the one whose reader understands the most of it.
    """
    path = os.path.realpath(os.path.expanduser(typed))
    if not os.path.isfile(path):
        raise SegueError("not_found", f"There is no file {typed}.", "Give a conversation's id, or its file's path.")
    tools = [tool_named(tool_name)] if tool_name is not None else list(tools_and_profiles().values())
    if stored := _in_a_store(path, tools):
        return stored

    stat = os.stat(path)
    candidates = [(tool, tool.store.file_ref(path, path, stat)) for tool in tools]
    if tool_name is not None:
        return candidates[0]
    scores = [_understanding(tool, ref) for tool, ref in candidates]
    parts_read, _ = max(scores)
    if not parts_read:
        message = f"{typed} is not a conversation of any tool that Segue reads."
        raise SegueError("unreadable", message, "Name the tool, to see what its reader finds wrong.")
    return candidates[scores.index(max(scores))]


def _in_a_store(path: str, tools: list[Tool]) -> tuple[Tool, Ref] | None:
    for tool in tools:
        if not path.startswith(os.path.realpath(tool.store.root) + os.sep):
            continue
        refs = [ref for ref in tool.store.scan([]) if os.path.realpath(ref.path) == path]
        if len(refs) > 1:
            message = f"{path} holds {len(refs)} conversations."
            raise SegueError("ambiguous", message, f"Run segue list --tool {tool.name}, and give an id.")
        if refs:
            return tool, refs[0]
    return None


def _understanding(tool: Tool, ref: Ref) -> tuple[int, int]:
    """Score a reader on the start of a file: first by the parts that it finds, then by how few records it skips."""
    reading = Reading()
    with suppress(Exception):  # a reader may raise anything on another tool's file
        sample = islice(tool.reader.read(ref, reading), SAMPLE_MESSAGES)
        parts_read = sum(len(message.parts) for message in sample)
        return parts_read, -reading.skipped.total()
    return 0, 0
