"""Read an OpenCode conversation: `session.py` gives its rows, and `parts.py` converts their content."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from segue.conversation.model import Context, Message, Part, Summary, ToolResult
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.opencode.ending import ending
from segue.tools.opencode.parts import PartReader
from segue.tools.opencode.session import Row, Session, opened
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref

BOOKKEEPING_ROWS = ("idle", "system", "agent-switched", "model-switched", "location-switched")
DEFAULT_TITLE = re.compile(r"(New|Child) session - \d{4}-\S+Z")
PROMPT_WITHIN = 50  # messages


class OpenCodeReader(Reader):
    """Reads conversations from either version's tables."""

    def glance(self, ref: Ref) -> Glance:
        """Describe the conversation from its own row and its last messages."""
        reading = Reading()
        with opened(ref, reading.skipped) as session:
            how_it_ended = ending(session.rows(reversed(session.row_ids)))
            if not how_it_ended and reading.skipped:
                raise ValueError("none of its messages can be read")
            info = session.info
            title = as_text(info.get("title"))
            if not title or DEFAULT_TITLE.fullmatch(title):
                first_messages = self._messages(session, session.row_ids[:PROMPT_WITHIN], reading)
                title = first_prompt(first_messages)
            return Glance(
                title=title,
                workspace=as_text(info.get("directory")) or None,
                started_at=parse_time(info.get("time_created")),
                updated_at=parse_time(info.get("time_updated")),
                ending=how_it_ended,
                parent=as_text(info.get("parent_id")) or None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        """Yield the messages that no undo took back."""
        with opened(ref, reading.skipped) as session:
            yield from self._messages(session, _summaries_first(session), reading)

    def _messages(self, session: Session, row_ids: Iterable[int], reading: Reading) -> Iterator[Message]:
        part_reader = PartReader(session, self.store.root, reading)
        session_created = as_int(session.info.get("time_created"))
        user_commands: set[str] = set()
        for row in session.rows(row_ids):
            created = as_int(as_dict(row.data.get("time")).get("created"))
            if created >= session_created:  # a fork's older replies were paid for by its parent
                _count_usage(row, reading)
            # A command that the user ran is stored twice: as a shell row, and again as the model is told about it.
            metadata = as_dict(row.data.get("metadata"))
            if row.type == "shell":
                user_commands.add(as_text(row.data.get("shellID")) or "unnamed")
            elif as_text(metadata.get("shellID")) in user_commands:
                continue
            yield from _message_and_results(row, _parts(row, part_reader, reading))


def _summaries_first(session: Session) -> list[int]:
    """Return the messages' row ids, with each compaction moved before the messages that were kept with it."""
    positions = {row_id: number for number, row_id in enumerate(session.row_ids)}
    summaries_before: defaultdict[int, list[int]] = defaultdict(list)
    moved = set()
    for summary, kept_message_id in session.compactions():
        first_kept = session.row_id_of(kept_message_id)
        if first_kept is None or first_kept not in positions or summary not in positions:
            continue
        if positions[first_kept] < positions[summary]:
            summaries_before[first_kept].append(summary)
            moved.add(summary)

    ordered = []
    for row_id in session.row_ids:
        ordered += summaries_before.get(row_id, [])
        if row_id not in moved:
            ordered.append(row_id)
    return ordered


def _parts(row: Row, part_reader: PartReader, reading: Reading) -> list[Part]:
    """Turn a row into parts, according to its type."""
    if row.type in ("user", "assistant"):
        return list(part_reader.read(row.content, is_prompt=row.type == "user"))
    if row.type in ("compaction", "synthetic", "skill"):
        text = "\n\n".join(as_text(part.get("text")) for part in row.content).strip()
        if not text:
            return []
        return [Summary(text) if row.type == "compaction" else Context(text)]
    if row.type == "shell":
        command = as_text(row.data.get("command"))
        output = as_text(as_dict(row.data.get("output")).get("output"))
        return [Context(f"$ {command}\n{output}", is_output=True)]
    if row.type not in BOOKKEEPING_ROWS:
        reading.pass_over(row.type)
    return []


def _message_and_results(row: Row, parts: list[Part]) -> Iterator[Message]:
    """Yield a row's message, and then the results of its calls as a second message."""
    times = as_dict(row.data.get("time"))
    at = parse_time(times.get("created"))
    content: list[Part] = [part for part in parts if not isinstance(part, ToolResult)]
    results: list[Part] = [part for part in parts if isinstance(part, ToolResult)]
    agent = as_text(row.data.get("agent"))
    plan_mode = agent == "plan" if agent and agent != "compaction" else None
    if content and row.type == "assistant":
        model = row.data.get("modelID") or as_dict(row.data.get("model")).get("id")
        yield Message("assistant", content, at=at, model=as_text(model) or None, plan_mode=plan_mode)
    elif content:
        yield Message("user", content, at=at, plan_mode=plan_mode)
    if results:
        yield Message("user", results, at=parse_time(times.get("completed")) or at)


def _count_usage(row: Row, reading: Reading) -> None:
    """Add a row's tokens. OpenCode counts cached tokens separately from input, and reasoning from output."""
    tokens = as_dict(row.data.get("tokens"))
    cache = as_dict(tokens.get("cache"))
    cached = as_int(cache.get("read"))
    reading.spend(
        input_tokens=as_int(tokens.get("input")) + cached + as_int(cache.get("write")),
        output_tokens=as_int(tokens.get("output")) + as_int(tokens.get("reasoning")),
        cached_tokens=cached,
    )


READER = OpenCodeReader
