"""Read a Devin CLI conversation as messages."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from segue.conversation.calls import tool_call
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Summary, Text, ToolCall, ToolResult
from segue.conversation.overview import Ending
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.sqlite import read_only
from segue.core.times import parse_time
from segue.tools.devin.forest import Forest, Node
from segue.tools.devin.store import conversations, main_id
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref

IMAGE_TYPES = {"/9j/": "image/jpeg", "R0lG": "image/gif", "UklG": "image/webp"}  # by how their base64 starts


class DevinReader(Reader):
    """Reads the live branch of a conversation in Devin's database."""

    def glance(self, ref: Ref) -> Glance:
        """Return the conversation's title, folder, times and ending."""
        with _opened(ref) as (row, forest):
            skipped: Counter[str] = Counter()
            newest = next(forest.newest_first(skipped), None)
            if not newest and skipped:
                raise ValueError("none of its messages can be read")
            title = as_text(row.get("title")).strip()
            is_subagent = main_id(ref) != ref.id
            return Glance(
                title=title or first_prompt(_messages(forest, "", Reading())),
                workspace=as_text(row.get("working_directory")) or None,
                started_at=parse_time(row.get("created_at")),
                updated_at=parse_time(row.get("last_activity_at")),
                ending=_ending(forest),
                parent=main_id(ref) if is_subagent else None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the conversation's messages, oldest first."""
        with _opened(ref) as (row, forest):
            yield from _messages(forest, as_text(row.get("model")), reading)


@contextmanager
def _opened(ref: Ref) -> Iterator[tuple[dict[str, Any], Forest]]:
    """Yield the conversation's row and its nodes."""
    with read_only(ref.path) as database:
        candidates = conversations(database, only=main_id(ref))
        row = next((candidate for candidate in candidates if candidate["id"] == ref.id), None)
        if not row:
            raise ValueError("it is no longer in the database")
        forest = Forest(database, main_id(ref), head=row.get("main_chain_id"))
        if not forest.node(forest.head):  # the head is not recorded, or is gone
            forest = Forest(database, main_id(ref), head=row["newest"])
        yield row, forest


def _messages(forest: Forest, default_model: str, reading: Reading) -> Iterator[Message]:
    """Yield the live branch's messages, oldest first."""
    # The walk back keeps only ids and marks, and the nodes are read again, so that a branch of any size streams.
    input_marks = {node.id: node.about.get("is_user_input") for node in forest.newest_first(reading.skipped)}
    marks_prompts = True in input_marks.values()  # false for a sub-agent, since nobody types to it
    nodes = filter(None, map(forest.node, reversed(input_marks)))
    for is_summary, group in groupby(nodes, key=lambda node: node.is_summary):
        if is_summary:
            yield _summary(list(group))
            continue
        for node in group:
            if node.role == "assistant":
                parts = _reply_parts(node, reading)
                model = as_text(node.about.get("generation_model")) or default_model
                if parts:
                    yield Message("assistant", parts, node.at, model or None)
            elif node.role in ("user", "system", "tool"):
                parts = _input_parts(node, marks_prompts)
                if parts:
                    yield Message("user", parts, node.at)
            else:
                reading.pass_over(node.role)


def _summary(nodes: list[Node]) -> Message:
    """Join a compaction's nodes: the summary, and then a note that may quote the whole summary."""
    summary = ""
    for node in nodes:
        text = _text(node)
        summary = text if summary in text else f"{summary}\n\n{text}"
    return Message("user", [Summary(summary)], nodes[-1].at)


def _reply_parts(node: Node, reading: Reading) -> list[Part]:
    """Return a reply's reasoning, text and tool calls, and add its tokens to `reading`."""
    metrics = as_dict(node.about.get("metrics"))
    cached = as_int(metrics.get("cache_read_tokens"))
    uncached = as_int(metrics.get("input_tokens")) + as_int(metrics.get("cache_creation_tokens"))
    reading.spend(uncached + cached, as_int(metrics.get("output_tokens")), cached)

    thinking = node.message.get("thinking")  # either text, or an object that holds the text
    reasoning = as_text(as_dict(thinking).get("thinking") or thinking)
    text = _text(node)
    parts: list[Part] = []
    if reasoning.strip():
        parts.append(Reasoning(reasoning))
    if text.strip():
        parts.append(Text(text))
    parts.extend(_call(stored) for stored in dicts(node.message.get("tool_calls")))
    return parts


def _call(stored: dict[str, Any]) -> ToolCall:
    function = as_dict(stored.get("function")) or stored
    call = tool_call(stored.get("id"), function.get("name"), function.get("arguments"))
    if call.name == "exec":  # Devin's shell, although in other tools `exec` runs a script
        return replace(call, kind="shell")
    return call


def _input_parts(node: Node, marks_prompts: bool) -> list[Part]:
    """Return what the model was told: by the person, by a tool call, or by Devin itself.

    If the conversation `marks_prompts`, an unmarked user message was written by Devin.
    """
    text = _text(node)
    images = tuple(_images(node))
    if node.role == "tool":
        call_id = as_text(node.message.get("tool_call_id"))
        return [ToolResult(call_id, text, _has_failed(node), images)]

    mark = node.about.get("is_user_input")
    is_typed = not marks_prompts if mark is None else bool(mark)
    if node.role == "user" and is_typed:
        return [Text(text), *images] if text.strip() else [*images]
    if text.strip() and not node.is_system_prompt:
        return [Context(text)]
    return []


def _images(node: Node) -> Iterator[Image]:
    for image in dicts(node.message.get("images")):
        data = as_text(image.get("base64_data"))
        if data:
            media_type = IMAGE_TYPES.get(data[:4], "image/png")
            yield Image(media_type, data)


def _has_failed(node: Node) -> bool:
    """Say whether a tool call failed. Devin records any command that ran as a success, so check its exit code too."""
    outcome = as_dict(node.extensions.get("chisel/tool_result_meta"))
    terminal = as_dict(node.extensions.get("chisel/terminal_output"))
    exit_code = as_int(as_dict(terminal.get("exit")).get("exit_code"))
    return outcome.get("success") is False or exit_code != 0


def _text(node: Node) -> str:
    """Return the message's content, which is stored as text or as a list of blocks."""
    content = node.message.get("content")
    block_texts = (as_text(block.get("text")) for block in dicts(content))
    return as_text(content) or "\n".join(text for text in block_texts if text)


def _ending(forest: Forest) -> Ending | None:
    """Say how the last turn ended. It is finished if the last reply has text and calls no tool."""
    ending = None
    for node in forest.newest_first(Counter()):
        if node.role == "assistant" and not node.is_summary:
            is_done = _text(node).strip() and not node.message.get("tool_calls")
            return Ending("finished" if is_done else "interrupted")
        if node.role == "tool" or node.about.get("is_user_input"):
            return Ending("interrupted")
        if node.role == "user":  # Devin may have written this itself, so it counts only if no reply precedes it
            ending = Ending("interrupted")
    return ending


READER = DevinReader
