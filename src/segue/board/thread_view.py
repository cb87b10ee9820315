"""Lay a thread out for its page, one chunk of messages at a time."""

import secrets
import threading
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from segue.board.blocks import CallView, call_view
from segue.conversation.excerpts import outline
from segue.conversation.marks import is_note
from segue.conversation.model import Context, Message, Part, Summary, ToolCall, ToolResult, is_prompt
from segue.conversation.overview import Overview, Source
from segue.history.listing import list_conversations
from segue.history.threads.timeline import Place, Timeline

CHUNK = 50  # messages
MAX_OPEN_THREADS = 4
MIN_ID_LENGTH = 8  # a shorter id could be in a call's output by chance
ID_TAIL_LENGTH = 12  # a call's output may have only the end of a sub-agent's id


class Spot(NamedTuple):
    """A part of a thread: its message's position, and its index in that message."""

    position: int
    part: int


class Block(NamedTuple):
    """One part, redacted. A call also has its layout, its result, and the sub-agents that it names."""

    kind: str
    spot: Spot
    part: Part
    call: CallView | None = None
    result: ToolResult | None = None
    result_spot: Spot | None = None
    subagents: tuple[Overview, ...] = ()


class Card(NamedTuple):
    """One message as it is drawn. `switched_from` is set on the first message after a change of conversation."""

    position: int
    place: Place
    message: Message
    is_prompt: bool
    has_heading: bool
    blocks: list[Block]
    switched_from: Source | None


class Heading(NamedTuple):
    """One line of the outline. `kind` is prompt, summary, note or switch."""

    position: int
    place: Place
    kind: str
    text: str


class ThreadView:
    """A thread as it was when it was read. `version` names that reading, so that a page can ask what is new."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.version = secrets.token_hex(4)
        self._result_of = _results_of_calls(timeline.raw_messages)
        self._call_of = {result: call for call, result in self._result_of.items()}

    def route(self) -> list[str]:
        """Return the tools that the thread went through, in order."""
        members = dict.fromkeys(place.member for place in self.timeline.places)
        members[Source(self.timeline.about.tool, self.timeline.about.id)] = None  # a fresh copy adds no message
        return [member.tool for member in members]

    def drawn_at(self, position: int) -> int:
        """Return the position of the card that shows a message. A result is drawn with its call."""
        call = self._call_of.get(Spot(position, 0))
        return call.position if call else position

    def cards(self, start: int, end: int) -> list[Card]:
        """Return the cards of the messages from `start` up to `end`."""
        messages = _RedactedOnce(self.timeline)
        positions = range(start, min(end, len(self.timeline)))
        return [self._card(position, messages) for position in positions]

    def headings(self) -> Iterator[Heading]:
        """Yield the outline: each prompt, each compaction and each change of tool."""
        for position, raw in enumerate(self.timeline.raw_messages):
            place = self.timeline.places[position]
            if self._switched_from(position):
                yield Heading(position, place, "switch", "")
            if is_prompt(raw) or any(isinstance(part, Summary) for part in raw.parts):
                for excerpt in outline([self.timeline.message(position)]):
                    yield Heading(position, place, excerpt.kind, excerpt.text)

    @cached_property
    def subagents(self) -> list[Overview]:
        """The conversations of the thread's sub-agents, oldest first."""
        members = {place.member for place in self.timeline.places}
        rows = list_conversations(limit=0, subagents=True).conversations
        children = [row for row in rows if row.parent and Source(row.tool, row.parent) in members]
        return sorted(children, key=lambda row: row.started_at)

    def _card(self, position: int, messages: "_RedactedOnce") -> Card:
        message = messages[position]
        spots = [Spot(position, index) for index in range(len(message.parts))]
        switched_from = self._switched_from(position)
        return Card(
            position=position,
            place=self.timeline.places[position],
            message=message,
            is_prompt=is_prompt(message),
            has_heading=is_prompt(message) or self._starts_reply(position),
            blocks=[self._block(spot, messages) for spot in spots if spot not in self._call_of],
            switched_from=switched_from,
        )

    def _block(self, spot: Spot, messages: "_RedactedOnce") -> Block:
        part = messages[spot.position].parts[spot.part]
        if not isinstance(part, ToolCall):
            return Block(_kind_of(part), spot, part)
        result_spot = self._result_of.get(spot)
        result = messages[result_spot.position].parts[result_spot.part] if result_spot else None
        assert result is None or isinstance(result, ToolResult)
        subagents = self._subagents_of(part, result) if part.kind == "agent" else ()
        call = call_view(part, self.timeline.about.workspace)
        return Block("call", spot, part, call, result, result_spot, subagents)

    def _subagents_of(self, call: ToolCall, result: ToolResult | None) -> tuple[Overview, ...]:
        """Return the sub-agents whose id is in a call's result, or else whose title begins the call's prompt."""
        output = result.output if result else ""
        arguments = [" ".join(value.split()) for value in call.input.values() if isinstance(value, str)]
        by_id = [row for row in self.subagents if len(row.id) >= MIN_ID_LENGTH and row.id[-ID_TAIL_LENGTH:] in output]
        by_title = [row for row in self.subagents if _begins_any(row.title, arguments)]
        return tuple(by_id or by_title)

    def _switched_from(self, position: int) -> Source | None:
        places = self.timeline.places
        if position > 0 and places[position - 1].member != places[position].member:
            return places[position - 1].member
        return None

    def _starts_reply(self, position: int) -> bool:
        """Say whether a message is the agent's first since a prompt, or since a change of tool."""
        raw_messages = self.timeline.raw_messages
        if raw_messages[position].role != "assistant":
            return False
        for earlier in range(position - 1, -1, -1):
            if self._switched_from(earlier + 1) or is_prompt(raw_messages[earlier]):
                return True
            if raw_messages[earlier].role == "assistant":
                return False
        return True


class OpenThreads:
    """Keeps the last few threads in memory, so that scrolling does not read a thread again."""

    def __init__(self) -> None:
        self._views: dict[tuple[str, str, bool], ThreadView] = {}
        self._lock = threading.Lock()

    def get(self, tool: str, id: str, alone: bool, fresh: bool = False) -> ThreadView:
        """Return a thread as it was last read. With `fresh`, read it again if it has changed."""
        key = (tool, id, alone)
        view = self._views.get(key)
        if view is None or (fresh and not view.timeline.is_current()):
            view = ThreadView(Timeline(id, tool, alone))
        with self._lock:
            self._views.pop(key, None)
            self._views[key] = view
            if len(self._views) > MAX_OPEN_THREADS:
                del self._views[next(iter(self._views))]
        return view


class _RedactedOnce(dict[int, Message]):
    """The redacted messages of a timeline, by position. A result is needed both by its call and in its own turn."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    def __missing__(self, position: int) -> Message:
        self[position] = self._timeline.message(position)
        return self[position]


def _results_of_calls(messages: list[Message]) -> dict[Spot, Spot]:
    """Pair each call with its result. Some tools use an id again, so a result goes to the latest call with its id."""
    results = {}
    waiting: dict[str, Spot] = {}
    for position, message in enumerate(messages):
        for index, part in enumerate(message.parts):
            if isinstance(part, ToolCall):
                waiting[part.id] = Spot(position, index)
            elif isinstance(part, ToolResult) and part.call_id in waiting:
                results[waiting.pop(part.call_id)] = Spot(position, index)
    return results


def _begins_any(title: str, texts: list[str]) -> bool:
    """Say whether a title, which may have been shortened, is the start of any of the texts."""
    start = title.rstrip("…")
    return bool(start) and any(text.startswith(start) for text in texts)


def _kind_of(part: Part) -> str:
    if is_note(part):
        return "note"
    if isinstance(part, Context) and part.is_output:
        return "output"
    return str(part.__struct_config__.tag)
