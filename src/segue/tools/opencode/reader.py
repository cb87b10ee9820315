import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from segue.conversation.model import Context, Message, Part, Summary, ToolResult
from segue.core.coerce import as_dict, as_int, as_text
from segue.core.times import parse_time
from segue.tools.opencode.ending import ending
from segue.tools.opencode.parts import Parts
from segue.tools.opencode.session import Row, Session, opened
from segue.tools.reader import Glance, Reader, Reading, first_prompt
from segue.tools.store import Ref

BOOKKEEPING = ("idle", "system", "agent-switched", "model-switched", "location-switched")
UNNAMED = re.compile(r"(New|Child) session - \d{4}-\S+Z")
TITLE_WITHIN = 50  # messages


class OpenCodeReader(Reader):
    def glance(self, ref: Ref) -> Glance:
        reading = Reading()
        with opened(ref, reading.skipped) as session:
            about = session.about
            end = ending(filter(None, map(session.row, reversed(session.places))))
            if not end and reading.skipped:
                raise ValueError("none of its messages can be read")
            title = as_text(about.get("title"))
            if not title or UNNAMED.fullmatch(title):
                title = first_prompt(self._messages(session, session.places[:TITLE_WITHIN], reading))
            return Glance(
                title=title,
                workspace=as_text(about.get("directory")) or None,
                started_at=parse_time(about.get("time_created")),
                updated_at=parse_time(about.get("time_updated")),
                ending=end,
                parent=as_text(about.get("parent_id")) or None,
            )

    def read(self, ref: Ref, reading: Reading) -> Iterator[Message]:
        with opened(ref, reading.skipped) as session:
            yield from self._messages(session, _summaries_first(session), reading)

    def _messages(self, session: Session, places: Iterable[int], reading: Reading) -> Iterator[Message]:
        parts = Parts(session, self.store.root, reading)
        typed_commands: set[str] = set()
        for row in filter(None, map(session.row, places)):
            created = as_int(as_dict(row.data.get("time")).get("created"))
            if created >= as_int(session.about.get("time_created")):  # a fork's older replies were paid for elsewhere
                _spend(row, reading)
            if row.type == "shell":
                typed_commands.add(as_text(row.data.get("shellID")) or "unnamed")
            elif as_text(as_dict(row.data.get("metadata")).get("shellID")) in typed_commands:
                continue  # the same command, as it is told to the model
            yield from _split(row, _parts(row, parts, reading))


def _summaries_first(session: Session) -> list[int]:
    """The messages' places, with each compaction moved before the messages that were kept beside its summary."""
    rank = {place: number for number, place in enumerate(session.places)}
    before: defaultdict[int, list[int]] = defaultdict(list)
    for place, kept_id in session.kept_from():
        kept = session.place_of(kept_id)
        if kept is not None and kept in rank and rank[kept] < rank.get(place, 0):
            before[kept].append(place)
    moved = {place for places in before.values() for place in places}
    return [each for place in session.places for each in before.get(place, []) + [place] * (place not in moved)]


def _parts(row: Row, parts: Parts, reading: Reading) -> list[Part]:
    if row.type in ("user", "assistant"):
        return list(parts.of(row.content, is_prompt=row.type == "user"))
    text = "\n\n".join(as_text(part.get("text")) for part in row.content).strip()
    if row.type in ("compaction", "synthetic", "skill"):
        return [Summary(text) if row.type == "compaction" else Context(text)] if text else []
    if row.type == "shell":
        output = as_text(as_dict(row.data.get("output")).get("output"))
        return [Context(f"$ {as_text(row.data.get('command'))}\n{output}", is_output=True)]
    if row.type not in BOOKKEEPING:
        reading.pass_over(row.type)
    return []


def _split(row: Row, parts: list[Part]) -> Iterator[Message]:
    """The message, and the results of its calls as one of their own."""
    times = as_dict(row.data.get("time"))
    at = parse_time(times.get("created"))
    if said := [part for part in parts if not isinstance(part, ToolResult)]:
        model = as_text(row.data.get("modelID") or as_dict(row.data.get("model")).get("id")) or None
        yield (
            Message("assistant", list(said), at, model) if row.type == "assistant" else Message("user", list(said), at)
        )
    if results := [part for part in parts if isinstance(part, ToolResult)]:
        yield Message("user", list(results), parse_time(times.get("completed")) or at)


def _spend(row: Row, reading: Reading) -> None:
    """OpenCode counts cached tokens apart from input, and reasoning apart from output."""
    tokens = as_dict(row.data.get("tokens"))
    read, written = (as_int(as_dict(tokens.get("cache")).get(name)) for name in ("read", "write"))
    output = as_int(tokens.get("output")) + as_int(tokens.get("reasoning"))
    reading.spend(as_int(tokens.get("input")) + read + written, output, read)


READER = OpenCodeReader
