"""Read a thread for a viewer that moves about in it: every message at once, with the member that stores it."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from segue.conversation.model import Conversation, Message
from segue.conversation.overview import Source
from segue.conversation.redact import redact, redact_message
from segue.conversation.secrets import Redactor
from segue.history.reading import conversation_from, messages, overview
from segue.history.stores import Found, find
from segue.history.threads.family import Links
from segue.history.threads.members import Members, member_of
from segue.history.threads.stream import PlacedMessage, Thread
from segue.history.threads.visiting import current_member
from segue.tools.reader import Reading


class Place(NamedTuple):
    """Where a message is stored: in which member, and under which number there."""

    member: Source
    number: int


class Timeline:
    """The messages of `read_thread`, by their positions. Only this machine's stores are read.

    A message is redacted when it is asked for, so that a long thread opens quickly. `about` is the redacted
    conversation without its messages. With `alone`, the given conversation is read without the rest of its thread.
    """

    def __init__(self, id: str, tool: str, alone: bool = False) -> None:
        self._given = Source(tool, id)
        self.alone = alone
        self._redactor = Redactor(os.environ)
        links = Links.load()
        self.found, other_branches = self._last_member(links)
        self.places: list[Place] = []

        def stream(reading: Reading) -> list[Message]:
            placed = self._placed_messages(reading, links)
            self.places = [Place(each.member, each.number) for each in placed]
            return [each.message for each in placed]

        raw = conversation_from(self.found, stream, raw=True, last=None, at=0)
        self.raw_messages = raw.messages  # for their structure only: never show their text
        title = overview(self.found, self._redactor).title  # redacted before it is shortened
        about = replace(raw, title=title, messages=[], other_branches=other_branches)
        self.about: Conversation = redact(about, self._redactor)

    def __len__(self) -> int:
        return len(self.places)

    def message(self, position: int) -> Message:
        """Return one message, with its secrets redacted and its private context withheld."""
        return redact_message(self.raw_messages[position], self._redactor)

    def position_of(self, member: Source, number: int) -> int | None:
        """Return the position of a member's message, or None if the thread does not include that message."""
        wanted = Place(member, number)
        return self.places.index(wanted) if wanted in self.places else None

    def ended_at_limit(self, member: Source) -> bool:
        """Say whether a member's last turn ended at a usage limit."""
        found = Members().anywhere(member)
        ending = overview(found, None).ending if found else None
        return ending is not None and ending.kind == "usage_limit"

    def is_current(self) -> bool:
        """Say whether the thread is still as it was read. No message is read for this."""
        found, _ = self._last_member(Links.load())
        return (found.ref.key, found.ref.stamp) == (self.found.ref.key, self.found.ref.stamp)

    def _last_member(self, links: Links) -> tuple[Found, list[Source]]:
        given = find(self._given.id, self._given.tool)
        return (given, []) if self.alone else current_member(given, links)

    def _placed_messages(self, reading: Reading, links: Links) -> list[PlacedMessage]:
        if not self.alone:
            return list(Thread(self.found, links).placed_messages(reading))
        member = member_of(self.found)
        return [PlacedMessage(member, *numbered) for numbered in enumerate(messages(self.found, reading))]
