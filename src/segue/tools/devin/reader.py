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
    def glance(self, ref: Ref) -> Glance:
        with _opened(ref) as (row, forest):
            skipped: Counter[str] = Counter()
            if not next(forest.newest_first(skipped), None) and skipped:
                raise ValueError("none of its messages can be read")
            return Glance(
                title=as_text(row.get("title")).strip() or first_prompt(_messages(forest, "", Reading())),
                workspace=as_text(row.get("working_directory")) or None,
                started_at=parse_time(row.get("created_at")),
                updated_at=parse_time(row.get("last_activity_at")),
                ending=_ending(forest),
                parent=main_id(ref) if main_id(ref) != ref.id else None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        with _opened(ref) as (row, forest):
            yield from _messages(forest, as_text(row.get("model")), reading)


@contextmanager
def _opened(ref: Ref) -> Iterator[tuple[dict[str, Any], Forest]]:
    with read_only(ref.path) as database:
        row = next((row for row in conversations(database, main_id(ref)) if row["id"] == ref.id), None)
        if not row:
            raise ValueError("it is no longer in the database")
        forest = Forest(database, main_id(ref), row.get("main_chain_id"))
        yield row, forest if forest.node(forest.head) else Forest(database, main_id(ref), row["newest"])


def _messages(forest: Forest, model: str, reading: Reading) -> Iterator[Message]:
    """Only ids are held from the walk back, so that a branch of any size streams."""
    branch = {node.id: node.about.get("is_user_input") for node in forest.newest_first(reading.skipped)}
    marks_prompts = True in branch.values()  # nobody types to a sub-agent
    nodes = filter(None, map(forest.node, reversed(branch)))
    for is_summary, run in groupby(nodes, lambda node: node.is_summary):
        if is_summary:
            yield _summary(list(run))
            continue
        for node in run:
            if node.role == "assistant" and (parts := _reply(node, reading)):
                yield Message("assistant", parts, node.at, as_text(node.about.get("generation_model")) or model or None)
            elif node.role in ("user", "system", "tool") and (parts := _heard(node, marks_prompts)):
                yield Message("user", parts, node.at)
            elif node.role not in ("assistant", "user", "system", "tool"):
                reading.pass_over(node.role)


def _summary(nodes: list[Node]) -> Message:
    """A compaction leaves the summary, and then a note that may quote it whole."""
    text = ""
    for each in map(_text, nodes):
        text = each if text in each else f"{text}\n\n{each}"
    return Message("user", [Summary(text)], nodes[-1].at)


def _reply(node: Node, reading: Reading) -> list[Part]:
    metrics = as_dict(node.about.get("metrics"))
    fresh, stored, cached, output = (
        as_int(metrics.get(f"{name}_tokens")) for name in ("input", "cache_creation", "cache_read", "output")
    )
    reading.spend(fresh + stored + cached, output, cached)
    thinking = node.message.get("thinking")
    worded = (Reasoning(as_text(as_dict(thinking).get("thinking") or thinking)), Text(_text(node)))
    return [*(part for part in worded if part.text.strip()), *map(_call, dicts(node.message.get("tool_calls")))]


def _call(stored: dict[str, Any]) -> ToolCall:
    function = as_dict(stored.get("function")) or stored
    call = tool_call(stored.get("id"), function.get("name"), function.get("arguments"))
    return replace(call, kind="shell") if call.name == "exec" else call  # in other tools, `exec` runs a script


def _heard(node: Node, marks_prompts: bool) -> list[Part]:
    """What the model was told: by the person, by a call, or by Devin itself."""
    text, mark = _text(node), node.about.get("is_user_input")
    stored = (as_text(image.get("base64_data")) for image in dicts(node.message.get("images")))
    images = tuple(Image(IMAGE_TYPES.get(data[:4], "image/png"), data) for data in stored if data)
    if node.role == "tool":
        return [ToolResult(as_text(node.message.get("tool_call_id")), text, _has_failed(node), images)]
    if node.role == "user" and (mark or (mark is None and not marks_prompts)):
        return [Text(text), *images] if text.strip() else [*images]
    return [Context(text)] if text.strip() and not node.is_system_prompt else []


def _has_failed(node: Node) -> bool:
    """A command that ran counts as a success, whatever its exit code."""
    outcome = as_dict(node.extensions.get("chisel/tool_result_meta"))
    stop = as_dict(as_dict(node.extensions.get("chisel/terminal_output")).get("exit"))
    return outcome.get("success") is False or as_int(stop.get("exit_code")) != 0


def _text(node: Node) -> str:
    content = node.message.get("content")
    return as_text(content) or "\n".join(filter(None, (as_text(block.get("text")) for block in dicts(content))))


def _ending(forest: Forest) -> Ending | None:
    ending = None
    for node in forest.newest_first(Counter()):
        if node.role == "assistant" and not node.is_summary:
            is_done = _text(node).strip() and not node.message.get("tool_calls")
            return Ending("finished" if is_done else "interrupted")
        if node.role == "tool" or node.about.get("is_user_input"):
            return Ending("interrupted")
        if node.role == "user":
            ending = Ending("interrupted")
    return ending


READER = DevinReader
