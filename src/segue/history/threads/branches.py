"""Work out where a thread is now, and whether it has split.

Most threads have one branch. A thread splits when two members both gain turns, so that neither holds everything.
"""

from collections.abc import Mapping
from typing import NamedTuple

from segue.conversation.overview import Source
from segue.history.threads.family import Links

LAST_RESORT = -1  # a time of opening that makes Segue prefer any other member


class Sighting(NamedTuple):
    """What a listing knows about a member that is in its tool's store. `updated_at` is in Unix seconds."""

    stamp: str
    updated_at: float


class Branch(NamedTuple):
    """Turns that no other branch has.

    `owner` is the member that the last of those turns were taken in. `members` can all be resumed to get the turns:
    the owner and its untouched, up-to-date copies. The member that was opened last comes first.
    """

    owner: Source
    members: list[Source]
    updated_at: float

    @property
    def current(self) -> Source:
        """The member that the branch is now in."""
        return self.members[0]


class Branches:
    """Finds a thread's branches. It judges changes by stamps and times, which a subclass may improve on by reading."""

    def __init__(self, links: Links, present: Mapping[Source, Sighting]) -> None:
        self.links = links
        self.present = present

    def of(self, member: Source) -> list[Branch]:
        """Return the branches of a member's thread, the most recently used first, and any that were set aside last."""
        members = self._members_that_matter(member)
        owners = {each for each in members if self._is_owner(each, original=members[0])}
        branches = []
        for owner in members:
            if owner in owners and (branch := self._branch_from(owner, owners, set(members))):
                branches.append(branch)
        return sorted(branches, key=lambda branch: (not self.is_set_aside(branch), branch.updated_at), reverse=True)

    def is_set_aside(self, branch: Branch) -> bool:
        """Say whether the person has chosen another branch instead of this branch, as it is now."""
        return branch.updated_at <= self.links.choices.set_aside.get(branch.owner, 0)

    def has_gained_turns(self, copy: Source) -> bool:
        """Say whether a copy has been worked in."""
        hop = self.links.hop(copy)
        now = self.present[copy]
        return now.stamp != hop.stamp and now.updated_at > hop.updated_at

    def has_source_moved_on(self, copy: Source) -> bool:
        """Say whether a copy's source has been worked in since the copy was made."""
        record = self.links.records[copy]
        now = self.present[record.source]
        return now.stamp != record.source_stamp and now.updated_at > self.links.hop(copy).source_updated_at

    def _members_that_matter(self, member: Source) -> list[Source]:
        """Return the members that are present, and those that are gone but link them together."""
        members = self.links.members_of(member)
        needed: set[Source] = set()
        for each in reversed(members):
            if each in self.present or not needed.isdisjoint(self.links.copies_of(each)):
                needed.add(each)
        return [each for each in members if each in needed]

    def _is_owner(self, member: Source, original: Source) -> bool:
        """Say whether a member has turns of its own. A member that is gone may have had some."""
        return member == original or member not in self.present or self.has_gained_turns(member)

    def _branch_from(self, owner: Source, owners: set[Source], members: set[Source]) -> Branch | None:
        """Return the branch that ends in `owner`, or None if a copy has carried all of its turns further."""
        alike = [owner]
        for source in alike:
            for copy in self.links.copies_of(source):
                if copy not in members or copy in alike:
                    continue
                if source in self.present and self.has_source_moved_on(copy):
                    continue
                if copy in owners:
                    return None
                alike.append(copy)

        resumable = [each for each in alike if each in self.present]
        by_opening = sorted(resumable, key=self._opened_at)[::-1]  # so that the later copy wins a tie
        return Branch(owner=owner, members=by_opening, updated_at=self.present[resumable[0]].updated_at)

    def _opened_at(self, member: Source) -> float:
        """Return when Segue last took the thread to a member, by making it or by reopening it."""
        record = self.links.records.get(member)
        if record and not record.digest:  # its write was interrupted
            return LAST_RESORT
        made_at = self.links.hop(member).made_at if record else 0
        return max(made_at, self.links.choices.reopened.get(member, 0))
