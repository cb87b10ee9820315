"""Link conversations into threads by the lineage. No conversation is read here."""

from collections.abc import Iterable

from segue.conversation.overview import Source
from segue.history import lineage
from segue.history.threads import hops
from segue.history.threads.hops import Choices, Hop

NANOSECOND_DIGITS = 19


class Links:
    """Says which conversation is a copy of which. A member is named by its tool and id, and need not still exist."""

    def __init__(
        self, records: Iterable[lineage.Record] = (), known_hops: Iterable[Hop] = (), choices: Choices | None = None
    ) -> None:
        """Link `records`, which are oldest first."""
        self.choices = choices or Choices(reopened={}, set_aside={})
        self._hops = {Source(hop.tool, hop.id): hop for hop in known_hops}
        self.records = {Source(record.tool, record.id): record for record in records}
        self._copies: dict[Source, list[Source]] = {}
        for copy, record in self.records.items():
            self._copies.setdefault(record.source, []).append(copy)

    @classmethod
    def load(cls) -> "Links":
        """Link all the copies that were made on this machine."""
        records = lineage.all_records()
        if not records:
            return cls()
        return cls(records, hops.load(), hops.choices())

    def is_linked(self, member: Source) -> bool:
        """Say whether a conversation is a copy, or has been copied."""
        return member in self.records or member in self._copies

    def linked(self) -> set[Source]:
        """Return every conversation that is a copy, or has been copied."""
        return {*self.records, *self._copies}

    def copies_of(self, member: Source) -> list[Source]:
        """Return the copies that were made directly from a member, oldest first."""
        return self._copies.get(member, [])

    def route_to(self, member: Source) -> list[Source]:
        """Return the original, each copy on the way, and then the member itself."""
        route = [member]
        while (record := self.records.get(route[-1])) and record.source not in route:
            route.append(record.source)
        return route[::-1]

    def original_of(self, member: Source) -> Source:
        """Return the conversation that a member's thread began with."""
        return self.route_to(member)[0]

    def members_of(self, member: Source) -> list[Source]:
        """Return every member of a member's thread. A source always comes before its copies."""
        members = [self.original_of(member)]
        for source in members:
            members += [copy for copy in self.copies_of(source) if copy != members[0]]
        return members

    def recorded_hop(self, copy: Source) -> Hop | None:
        """Return a copy's hop, or None if an earlier release made the copy or its write was interrupted."""
        hop = self._hops.get(copy)
        return hop if hop and hop.digest == self.records[copy].digest else None

    def hop(self, copy: Source) -> Hop:
        """Return a copy's hop. If none was recorded, estimate its times, and leave its other fields empty."""
        if recorded := self.recorded_hop(copy):
            return recorded
        made_at = _time_in_stamp(self.records[copy].source_stamp)
        return Hop(
            tool=copy.tool,
            id=copy.id,
            digest="",
            made_at=made_at,
            stamp="",
            updated_at=made_at + lineage.COPY_CLOCK_LEAD,
            source_updated_at=made_at,
            is_scrubbed=False,
            withholds_private=False,
            is_from_outside=False,
            turns="",
        )


def _time_in_stamp(stamp: str) -> float:
    """Return the file time that most stamps begin with. Any other stamp gives 0, so that every change counts."""
    nanoseconds = stamp.partition(":")[0]
    if len(nanoseconds) == NANOSECOND_DIGITS and nanoseconds.isdecimal():
        return int(nanoseconds) / 1e9
    return 0
