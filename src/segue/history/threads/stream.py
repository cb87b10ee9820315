"""Read a thread as one stream of messages: the original, and then the turns that each copy gained."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from segue.conversation.marks import is_note
from segue.conversation.model import Message, is_prompt
from segue.conversation.overview import Source
from segue.conversation.paths import with_paths_moved
from segue.core.errors import SegueError
from segue.core.paths import is_other_project
from segue.history.reading import Digest, messages, overview
from segue.history.stores import Found
from segue.history.threads.family import Links
from segue.history.threads.joins import Outline
from segue.history.threads.members import Members, is_local, member_of
from segue.history.threads.privacy import Privacy, privacy_of
from segue.tools.reader import Reading

CLOCK_ROUNDING = 0.002  # seconds by which a tool may round the time of a message that it was given


class _Step(NamedTuple):
    """A member on the route that can be read. `next_copy` is the copy that the route goes on through."""

    found: Found
    workspace: str | None
    next_copy: Source | None


class _Stretch(NamedTuple):
    """What one member adds: its parts from `start` up to `end`, without the turns that began at `until` or later.

    `follows_gap` says that the member's source is gone or unreadable, so only the member's note tells of that source.
    """

    step: _Step
    start: int
    end: float
    until: float
    follows_gap: bool = False


class PlacedMessage(NamedTuple):
    """A message, the member that stores it, and its number in that member, as `segue show --at` counts."""

    member: Source
    number: int
    message: Message


class _Counter:
    """Knows the number of the message that a stream gave last."""

    number = -1

    def watch(self, stream: Iterable[Message]) -> Iterator[Message]:
        for message in stream:
            self.number += 1
            yield message


class Thread:
    """A conversation with all that led up to it. Other branches, and later copies, are no part of it.

    A member that is gone or unreadable is skipped, and the copy that was made from it stands in for its turns.
    `privacy` says what was kept out of any copy on the way, and so must be kept out of the next.
    """

    def __init__(self, last: Found, links: Links | None = None) -> None:
        self._last = last
        self.links = links or Links.load()
        self.privacy = Privacy()
        self._steps = self._walk_back()

    def messages(self, reading: Reading, last_digest: Digest | None = None) -> Iterator[Message]:
        """Yield the thread's messages, not redacted, with their paths moved to the last member's workspace.

        `last_digest` is given all of the last member's own messages.
        """
        for placed in self.placed_messages(reading, last_digest):
            yield placed.message

    def placed_messages(self, reading: Reading, last_digest: Digest | None = None) -> Iterator[PlacedMessage]:
        """Yield what `messages` yields, and say where each message is stored."""
        last_workspace = self._steps[0].workspace
        for number, stretch in enumerate(self._stretches):
            step = stretch.step
            member = member_of(step.found)
            counter = _Counter()
            stream = counter.watch(messages(step.found, reading))
            if last_digest and step.next_copy is None:
                stream = last_digest.watch(stream)
            stream = _within(stream, stretch)
            if number > 0 and not stretch.follows_gap:  # the turns that a note tells of have already been read in full
                stream = _without_notes(stream)
            if step.workspace and last_workspace and is_other_project(step.workspace, last_workspace):
                stream = with_paths_moved(stream, step.workspace, last_workspace)
            for message in stream:  # no step above reads ahead, so the counter is at this message
                yield PlacedMessage(member, counter.number, message)

    def _walk_back(self) -> list[_Step]:
        """Return the readable members from the last to the original, and collect their privacy on the way."""
        steps = [_Step(self._last, overview(self._last, None).workspace, next_copy=None)]
        if not is_local(self._last):
            return steps

        members = Members()
        copy = member_of(self._last)
        workspace = steps[0].workspace
        for source in reversed(self.links.route_to(copy)[:-1]):
            privacy = privacy_of(copy, workspace, self.links)
            if privacy is None:  # the source may hold what was kept out of the copy
                break
            self.privacy = self.privacy.with_that_of(privacy)
            if self.links.hop(copy).is_from_outside:
                break
            if step := _readable_step(members, source, next_copy=copy):
                steps.append(step)
                workspace = step.workspace
            copy = source
        return steps

    @cached_property
    def _stretches(self) -> list[_Stretch]:
        """Decide what each member adds, going back from the last. The result is oldest first."""
        last, *earlier = self._steps
        stretches = [_Stretch(last, start=0, end=math.inf, until=math.inf)]
        later_outline = Outline.of(last.found) if earlier else None
        for step in earlier:
            try:
                outline = Outline.of(step.found)
            except SegueError:
                continue
            assert later_outline and step.next_copy
            later = stretches.pop()
            later_member = member_of(later.step.found)
            end = outline.position_of(self.links.records[step.next_copy].source_digest)
            follows_gap = step.next_copy != later_member
            if end is not None and not follows_gap:
                join = later_outline.join(self.links.records[later_member])
            else:  # this member was rewound since, or a copy in between is gone
                join = later_outline.whole()

            until = min(later.until, join.replaces_from or math.inf)
            stretches.append(later._replace(start=join.start, follows_gap=follows_gap))
            stretches.append(_Stretch(step, start=0, end=math.inf if end is None else end, until=until))
            later_outline = outline
        return stretches[::-1]


def _readable_step(members: Members, member: Source, next_copy: Source) -> _Step | None:
    try:
        found = members.anywhere(member)
        return _Step(found, overview(found, None).workspace, next_copy) if found else None
    except SegueError:
        return None


def _within(stream: Iterable[Message], stretch: _Stretch) -> Iterator[Message]:
    """Yield the part of a member's messages that a stretch covers."""
    position = 0
    for message in stream:
        if position >= stretch.end or _starts_turn_from(message, stretch.until):
            return
        numbered = enumerate(message.parts, start=position)
        parts = [part for number, part in numbered if stretch.start <= number < stretch.end]
        if parts or position >= stretch.start:
            yield replace(message, parts=parts)
        position += len(message.parts)


def _starts_turn_from(message: Message, time: float) -> bool:
    return message.at is not None and message.at.timestamp() >= time - CLOCK_ROUNDING and is_prompt(message)


def _without_notes(stream: Iterable[Message]) -> Iterator[Message]:
    for message in stream:
        parts = [part for part in message.parts if not is_note(part)]
        if parts or not message.parts:
            yield replace(message, parts=parts)
