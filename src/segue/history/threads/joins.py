"""Find the point in a conversation at which a copy was made from it, or at which a copy's own turns begin.

The lineage has the digest of both conversations at the time of the copy. A conversation that has only grown since
then passes through that same digest while it is read.
"""

import json
import math
from collections.abc import Iterable
from typing import NamedTuple

from segue.conversation.model import Image, Message, Text, ToolCall, is_prompt
from segue.conversation.overview import Source
from segue.history import lineage
from segue.history.reading import Digest, messages
from segue.history.stores import Found
from segue.history.threads import hops
from segue.tools.reader import Reading


class TurnStart(NamedTuple):
    """A prompt: the digest of all before it, its time in Unix seconds, and how many parts come before it."""

    digest: str
    at: float | None
    position: int


class Join(NamedTuple):
    """How a copy continues its source.

    The copy's own parts begin at the position `start`. If `replaces_from` is set, they stand in for the source's
    turns from that time on, as after a rewind.
    """

    start: int
    replaces_from: float | None = None


class _MessageEnd(NamedTuple):
    """The position after a message, and the latest time of any message up to there, in Unix seconds."""

    position: int
    latest_time: float


class Outline:
    """The points of a conversation that a join can refer to. A position counts the parts before it."""

    def __init__(self, stream: Iterable[Message], found: Found | None = None) -> None:
        self._found = found
        self.turns: list[TurnStart] = []
        self._positions: dict[str, int] = {}  # by the digest of all the parts before the position
        self._message_ends: list[_MessageEnd] = []
        self._end_of_work = 0
        self._first_time: float | None = None  # of the first prompt or reply

        digest = Digest()
        position = 0
        latest_time = -math.inf
        for message in stream:
            at = message.at.timestamp() if message.at else None
            is_turn = is_prompt(message)
            if self._first_time is None and (is_turn or message.role == "assistant"):
                self._first_time = at
            if is_turn:
                self.turns.append(TurnStart(digest=digest.value(), at=at, position=position))
            for part in message.parts:
                digest.add(part)
                position += 1
                self._positions.setdefault(digest.value(), position)
                if isinstance(part, ToolCall) or (is_turn and isinstance(part, Text | Image)):
                    self._end_of_work = position
            latest_time = max(latest_time, at or -math.inf)
            self._message_ends.append(_MessageEnd(position=position, latest_time=latest_time))

    @classmethod
    def of(cls, found: Found) -> "Outline":
        """Read a conversation, and outline it."""
        return cls(messages(found, Reading()), found)

    def position_of(self, digest: str | None) -> int | None:
        """Return where the conversation ended when it had this digest, or None if that part has changed since."""
        if digest in self._positions:
            return self._positions[digest]
        if not self._found or not digest:
            return None
        return self._position_of_legacy(self._found, digest)

    def _position_of_legacy(self, found: Found, digest: str) -> int | None:
        """Do what `position_of` does, for a digest that release 0.1.0 saved.

        That release read some records differently, so its positions do not carry over. The messages' times do.
        """
        legacy = Outline(messages(found, Reading(legacy=True)))
        legacy_position = legacy.position_of(digest)
        if legacy_position is None:
            return None
        time = next(end.latest_time for end in legacy._message_ends if end.position >= legacy_position)
        position = max((end.position for end in self._message_ends if end.latest_time <= time), default=0)

        hides_later_work = legacy.has_work_after(legacy_position) and not self.has_work_after(position)
        return None if hides_later_work else position

    def has_work_after(self, position: int) -> bool:
        """Say whether a prompt or a call comes after a position. An agent's closing words do not count."""
        return self._end_of_work > position

    def turns_as_json(self) -> str:
        """Return the turns in the form that a hop stores."""
        return json.dumps([[turn.digest, turn.at] for turn in self.turns])

    def join(self, record: lineage.Record) -> Join:
        """Find where this copy's own parts begin. When in doubt, more of the copy counts as its own, never less."""
        end_of_inherited = self.position_of(record.digest)
        if end_of_inherited is not None:
            return Join(start=end_of_inherited)

        # The person rewound into the inherited turns, or the tool rewrote some of them.
        written_turns = json.loads(hops.turns_of(Source(record.tool, record.id), record.digest))
        join = self.whole()
        for turn, (written_digest, written_at) in zip(self.turns, written_turns, strict=False):
            if turn.digest != written_digest:
                break
            join = Join(start=turn.position, replaces_from=written_at)
        return join

    def whole(self) -> Join:
        """Return the join that takes all of this copy, in place of the source's turns that the copy repeats."""
        return Join(start=0, replaces_from=self._first_time)
