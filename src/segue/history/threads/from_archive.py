"""Find where a thread is when its newest turns may be only in the archive, as they are on a second machine."""

from typing import NamedTuple

from segue.conversation.labels import short_id
from segue.conversation.overview import Overview, Source
from segue.core.errors import SegueError
from segue.history.archive.auto.trigger import is_on
from segue.history.archive.pulling import pull_briefly
from segue.history.archive.restoring import own_tool
from segue.history.archive.setup import current
from segue.history.choosing import Chooser, newest_here
from segue.history.copying import Options, copy_found
from segue.history.index.catalog import Catalog
from segue.history.stores import Found, every_tool, find
from segue.history.threads.family import Links
from segue.history.threads.members import is_local, member_of
from segue.history.threads.state import ThreadState
from segue.tools.registry import tool_named


class Start(NamedTuple):
    """A conversation on this machine to resume from. `restored` says that it has just been copied from the archive."""

    found: Found
    restored: bool = False


def given_conversation(id: str | None, tool: str | None) -> Found:
    """Return the conversation with this id, or else this workspace's newest in a tool's store."""
    if id is not None:
        return find(id, tool)
    newest = newest_here(tool)
    return find(newest.id, newest.tool)


def start_with_archive(id: str | None, tool: str | None, chooser: Chooser) -> Start:
    """Return the conversation to resume from. If the archive has newer turns, restore them into their own tool.

    The person is asked first, unless `id` names an archived conversation.
    """
    links = Links.load()
    given = _given_or_none(id, tool)
    if _may_have_news(given, links):
        chooser.warnings += pull_briefly()
        if not given or not is_local(given):  # the fetch may have added or replaced its entry
            given = _given_or_none(id, tool)
    view = _View(links)

    if not given:
        entries = view.entries_here(tool) if id is None else []
        if not entries:
            return Start(given_conversation(id, tool))  # this raises, and says why nothing was found
        own_entries = [entry for entry in entries if entry.author == view.own_name]
        entry = (own_entries or entries)[0]
        chooser.confirm_restore(entry)
        return view.restore(entry, chooser)

    if not is_local(given):
        entry = view.newest_grown_from(given)
        copy = view.up_to_date_copy(entry)
        return Start(copy) if copy else view.restore(entry, chooser)

    unrelated = view.entries_here(tool) if id is None else []
    return _local_or_newer(given, unrelated, view, chooser)


def restore_entry(entry: Found, chooser: Chooser) -> Start:
    """Copy an archived conversation into its own tool, unless an up-to-date copy is already there."""
    copy = copy_found(entry, own_tool(entry), Options(refresh=True))
    if copy.needs_attention:
        chooser.warnings += copy.warnings
    return Start(find(copy.id, copy.tool), restored=not copy.reused)


def _local_or_newer(given: Found, entries_here: list[Overview], view: "_View", chooser: Chooser) -> Start:
    """Choose between a conversation on this machine and the archived conversations that may be newer."""
    local = view.about[member_of(given)]
    candidates = [
        entry
        for entry in entries_here
        if entry.author == view.own_name and entry.updated_at > local.updated_at and not view.up_to_date_copy(entry)
    ]
    if entry := view.newest_in_thread_of(given):
        copy = view.up_to_date_copy(entry)
        is_newer = entry.updated_at.timestamp() > view.last_turn_here(given)
        if copy and is_newer:
            given = copy
        elif is_newer:
            candidates.append(entry)
        elif not copy:
            chooser.warnings.append(
                f"This thread also has turns in the archived {entry.tool} {short_id(entry.id)}, which are left out "
                "here. To go on with those, give that id."
            )

    newest = max(candidates, key=lambda entry: entry.updated_at, default=None)
    if newest and chooser.prefers_archived(newest, local):
        return view.restore(newest, chooser)
    return Start(given)


def _given_or_none(id: str | None, tool: str | None) -> Found | None:
    try:
        return given_conversation(id, tool)
    except SegueError as error:
        if error.code != "not_found":
            raise
        return None


def _may_have_news(given: Found | None, links: Links) -> bool:
    """Say whether the remote is worth a fetch. It is not for a thread that Segue has only seen on this machine."""
    if not given or not is_local(given) or is_on():
        return True
    copies = links.route_to(member_of(given))[1:]
    return any(links.hop(copy).is_from_outside for copy in copies)


class _View:
    """The conversations on this machine and in the archive, linked by what each was copied from.

    The lineage links only the copies that were made here. An entry's header names the source of any other copy.
    """

    def __init__(self, links: Links) -> None:
        self._links = links
        self._catalog = Catalog(every_tool())
        self.own_name, _, _ = current().author.partition("@")  # as an entry's header has it
        self.about: dict[Source, Overview] = {}
        self._found: dict[Source, Found] = {}
        for row in sorted(self._catalog.select(None, since=None), key=lambda row: row.updated_at):
            found = self._catalog.found[row.key]
            self._found[member_of(found)] = found
            self.about[member_of(found)] = self._catalog.overview(row)
        newest_first = sorted(self.about.values(), key=lambda about: about.updated_at, reverse=True)
        self._entries = [about for about in newest_first if about.archived and about.ending and not about.parent]

    def entries_here(self, tool: str | None) -> list[Overview]:
        """Return this workspace's archived conversations, newest first."""
        here = {self._catalog.found[row.key].ref.key for row in self._catalog.select(".", since=None)}
        only_tool = tool_named(tool).base_name if tool is not None else None
        return [entry for entry in self._entries if _key(entry) in here and only_tool in (None, entry.tool)]

    def newest_grown_from(self, archived: Found) -> Overview:
        """Return the newest of an archived conversation and the archived copies that carried it on."""
        about = self.about[member_of(archived)]
        if about.parent:  # a sub-agent cannot be resumed, but what it worked for can
            about = self.about.get(Source(tool=about.tool, id=about.parent), about)
        authors = {self.own_name, about.author}
        grown = (entry for entry in self._entries if entry.author in authors and _key(about) in self._route(entry))
        return next(grown, about)

    def newest_in_thread_of(self, local: Found) -> Overview | None:
        """Return a thread's newest entry. It must be the user's own, or by the author of an earlier part."""
        route = self._route(self.about[member_of(local)])
        authors = {self.own_name, *(self.about[member].author for member in route if member in self.about)}
        entries = (entry for entry in self._entries if entry.author in authors and self._route(entry)[-1] == route[-1])
        return next(entries, None)

    def last_turn_here(self, local: Found) -> float:
        """Return when a thread last gained a turn on this machine, in Unix seconds. Returns 0 if it never did."""
        state = ThreadState(member_of(local), self._links)
        worked_in = [each for each in state.found if each not in self._links.records or state.has_gained_turns(each)]
        return max((state.about[each].updated_at.timestamp() for each in worked_in), default=0)

    def up_to_date_copy(self, entry: Overview) -> Found | None:
        """Return a conversation on this machine that began with all of an entry's turns, if there is any."""
        for copy in reversed(self._links.copies_of(_key(entry))):
            hop = self._links.hop(copy)
            if hop.is_from_outside:
                is_up_to_date = self._links.records[copy].source_stamp == self._found[_key(entry)].ref.stamp
            else:  # it was copied from the original, which its tool has deleted since
                is_up_to_date = hop.source_updated_at >= entry.updated_at.timestamp()
            if is_up_to_date and (found := self._local_member_from(copy)):
                return found
        return None

    def restore(self, entry: Overview, chooser: Chooser) -> Start:
        """Copy an entry into its own tool."""
        return restore_entry(self._found[_key(entry)], chooser)

    def _local_member_from(self, copy: Source) -> Found | None:
        """Return a copy, or else a copy that descends from it, that is still on this machine."""
        for member in self._links.members_of(copy):
            found = self._found.get(member)
            if found and is_local(found) and copy in self._links.route_to(member):
                return found
        return None

    def _route(self, about: Overview) -> list[Source]:
        """Return a conversation, its source, that source's source, and so on."""
        route = [_key(about)]
        while (source := self._catalog.sources.get(route[-1])) and source not in route:
            route.append(source)
        return route


def _key(about: Overview) -> Source:
    return Source(tool=about.tool, id=about.id)
