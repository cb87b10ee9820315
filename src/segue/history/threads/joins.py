"""Find the point in a conversation at which a copy was made from it, or at which a copy's own turns begin.

The lineage has the digest of both conversations at the time of the copy. A conversation that has only grown since
then passes through that same digest while it is read.
"""

import json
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


class Outline:
    """The points of a conversation that a join can refer to. A position counts the parts before it."""

    def __init__(self, stream: Iterable[Message], found: Found | None = None) -> None:
        self._found = found
        self.turns: list[TurnStart] = []
        self._positions: dict[str, int] = {}  # by the digest of all the parts before the position
        self._end_of_work = 0

        digest = Digest()
        position = 0
        for message in stream:
            is_turn = is_prompt(message)
            if is_turn:
                at = message.at.timestamp() if message.at else None
                self.turns.append(TurnStart(digest=digest.value(), at=at, position=position))
            for part in message.parts:
                digest.add(part)
                position += 1
                self._positions.setdefault(digest.value(), position)
                if isinstance(part, ToolCall) or (is_turn and isinstance(part, Text | Image)):
                    self._end_of_work = position
        self._end = position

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
        # Release 0.1.0 read some records differently. Its positions do not carry over, but "nothing since" does.
        as_released = Outline(messages(self._found, Reading(legacy=True)))
        position = as_released.position_of(digest)
        return None if position is None or as_released.has_work_after(position) else self._end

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
        return Join(start=0, replaces_from=self.turns[0].at if self.turns else None)
