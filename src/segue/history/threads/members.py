"""Find the members of a thread, in their tools' stores or among the pruned copies."""

from segue.conversation.overview import Source
from segue.history.archive.store import Archive
from segue.history.stores import Found, is_loose_file, scan
from segue.history.threads.pruned import Pruned
from segue.tools.registry import tools_and_profiles

UNDECODABLE = "\N{REPLACEMENT CHARACTER}"


def member_of(found: Found) -> Source:
    """Return the name that a conversation has in a thread."""
    return Source(*found.ref.key)


def is_local(found: Found) -> bool:
    """Say whether a conversation can be part of a thread here. An archive entry or a loose file cannot."""
    return not isinstance(found.tool, Archive) and not is_loose_file(found.ref)


class Members:
    """Looks up members by name."""

    def __init__(self) -> None:
        self._tools = tools_and_profiles()
        self._pruned = Pruned()

    def in_store(self, member: Source) -> Found | None:
        """Return a member that its tool still has."""
        tool = self._tools.get(member.tool)
        if not tool:
            return None
        if UNDECODABLE in member.id:  # the file's name is not text, so only `scan` gives the file this id
            return next((found for found in scan([tool], []) if found.ref.id == member.id), None)
        ref = tool.store.locate(member.id)
        return Found(tool, ref) if ref else None

    def anywhere(self, member: Source) -> Found | None:
        """Return a member that its tool still has, or else what `prune` saved of it."""
        return self.in_store(member) or self.saved(member)

    def saved(self, member: Source) -> Found | None:
        """Return what `prune` saved of a member."""
        ref = self._pruned.saved_ref(member)
        return Found(self._pruned, ref) if ref else None
