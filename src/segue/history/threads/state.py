"""Find a thread's branches by reading its members, for commands that must not act on a guess."""

import os

from segue.conversation.overview import Overview, Source
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.paths import workspace_key
from segue.history.moves.record import Moves
from segue.history.reading import overview, placeholder
from segue.history.stores import Found
from segue.history.threads.branches import LAST_RESORT, Branch, Branches, Sighting
from segue.history.threads.family import Links
from segue.history.threads.joins import Outline
from segue.history.threads.members import Members
from segue.history.threads.pruned import Pruned


class ThreadState(Branches):
    """One thread as it is now. `found` and `about` have the members that are in a store or pruned.

    `moved` has the members whose project has moved. `about` gives their new workspaces.
    A member is read only if its stamp has changed since the copy in question was made.
    """

    def __init__(self, member: Source, links: Links) -> None:
        self.found: dict[Source, Found] = {}
        self.about: dict[Source, Overview] = {}
        self._outlines: dict[Source, Outline] = {}
        self.moved: set[Source] = set()

        moves = Moves.load()
        members = Members()
        redactor = Redactor(os.environ)
        sightings = {}
        for each in links.members_of(member):
            found = members.anywhere(each)
            if not found:
                continue
            try:
                about = overview(found, redactor)
            except SegueError as error:
                about = placeholder(found, error)
            self.found[each] = found
            self.about[each] = moves.applied_to(about)
            if moves.of(each, about.workspace):
                self.moved.add(each)
            sightings[each] = Sighting(stamp=found.ref.stamp, updated_at=about.updated_at.timestamp())

        super().__init__(links, sightings)
        self.branches = self.of(member)

    def branch_with(self, member: Source) -> Branch | None:
        """Return the branch that a member can resume, or None if the thread has gone on without the member."""
        return next((branch for branch in self.branches if member in branch.members), None)

    def is_in(self, member: Source, workspace: str | None) -> bool:
        """Say whether a member ran in this workspace, however the folder is spelled."""
        own = self.about[member].workspace
        return own is not None and workspace is not None and workspace_key(own) == workspace_key(workspace)

    def is_pruned(self, member: Source) -> bool:
        """Say whether only what `prune` saved is left of a member."""
        return isinstance(self.found[member].tool, Pruned)

    def needs_copy(self, member: Source) -> bool:
        """Say whether a member can be resumed only by a copy: it was pruned, or its tool cannot follow its move."""
        if self.is_pruned(member):
            return True
        return member in self.moved and not self.found[member].tool.host.resumes_in_any_folder

    def has_gained_turns(self, copy: Source) -> bool:
        """Say whether a copy has gained a prompt or a call."""
        if self.present[copy].stamp == self.links.hop(copy).stamp:
            return False
        has_worked = self._has_worked_since(copy, self.links.records[copy].digest)
        return super().has_gained_turns(copy) if has_worked is None else has_worked

    def has_source_moved_on(self, copy: Source) -> bool:
        """Say whether a copy's source has gained a prompt or a call since the copy was made."""
        record = self.links.records[copy]
        if self.present[record.source].stamp == record.source_stamp:
            return False
        has_worked = self._has_worked_since(record.source, record.source_digest)
        return super().has_source_moved_on(copy) if has_worked is None else has_worked

    def _opened_at(self, member: Source) -> float:
        return LAST_RESORT if self.is_pruned(member) else super()._opened_at(member)

    def _has_worked_since(self, member: Source, digest: str | None) -> bool | None:
        """Say whether work follows the point at which a member had `digest`. None if there is no such point now."""
        if member not in self._outlines:
            try:
                self._outlines[member] = Outline.of(self.found[member])
            except SegueError:
                return True  # what cannot be read may hold anything
        outline = self._outlines[member]
        position = outline.position_of(digest)
        return None if position is None else outline.has_work_after(position)
