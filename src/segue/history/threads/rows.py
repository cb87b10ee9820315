"""Tell a listing which thread each row belongs to. This uses the catalog's times, and reads no conversation."""

from segue.conversation.overview import Overview, Source
from segue.core.errors import SegueError
from segue.history.index.catalog import Catalog, Row, RowFilter, newest_first
from segue.history.threads.branches import Branch, Branches, Sighting
from segue.history.threads.family import Links
from segue.tools.registry import tools_and_profiles


class ThreadRows:
    """The threads of a catalog's rows. If Segue's records cannot be read, each row is a thread of its own."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._branches_by_original: dict[Source, list[Branch]] = {}
        try:
            self._links = Links.load()
        except SegueError as error:
            self._links = Links()
            catalog.report(error)
        self._finder = Branches(self._links, self._sightings())

    def overview(self, row: Row) -> Overview:
        """Turn a row into an `Overview`, with the fields that describe its thread."""
        about = self._catalog.overview(row)
        member = self._member(row)
        if not self._links.is_linked(member):
            return about._replace(thread=about.id, route=(about.tool,))
        route = self._links.route_to(member)
        branches = self._branches(member)
        return about._replace(
            thread=route[0].id,
            superseded=bool(branches) and all(branch.current != member for branch in branches),
            route=tuple(each.tool for each in route),
            is_split=len(branches) > 1,
        )

    def newest_threads(self, keep: RowFilter, count: int | None) -> list[Row]:
        """Return one row for each of the newest threads among the rows that pass `keep`: at least `count`, or all."""
        linked = keep(self._catalog.rows_of(self._catalog.keys_of(self._links.linked())))
        to_load = count + len(linked) if count else 0
        while True:
            newest = self._catalog.newest(keep, to_load or None)
            threads = self.one_for_each_thread(newest_first({*newest, *linked}))
            if not count or len(threads) >= count or len(newest) < to_load:
                return threads
            to_load *= 2  # some archived rows were members of one thread

    def one_for_each_thread(self, rows: list[Row]) -> list[Row]:
        """Keep one of each thread's `rows`: the member that the thread is now in, or else the first of them."""
        chosen: dict[Source, Row] = {}
        for row in rows:
            member = self._member(row)
            original = self._links.original_of(member)
            if original not in chosen or self._is_current(member):
                chosen[original] = row
        return self._without_carried_on(list(chosen.values()))

    def current_row(self, about: Overview) -> Row | None:
        """Return the row of the member that a conversation's thread is now in."""
        branches = self._branches(Source(tool=about.tool, id=about.id))
        rows = self._catalog.rows.values()
        return next((row for row in rows if branches and self._member(row) == branches[0].current), None)

    def _without_carried_on(self, rows: list[Row]) -> list[Row]:
        """Drop each archived row that a newer archived copy by the same author has carried on.

        Those copies were made on other machines, so only their entries say where they came from.
        """
        copies = sorted((row for row in rows if row.source_tool), key=lambda row: row.updated_at)
        carried_until = {(row.source_tool, row.source_id, row.author): row.updated_at for row in copies}
        if not carried_until:
            return rows
        return [row for row in rows if row.updated_at >= carried_until.get((*self._member(row), row.author), 0)]

    def _is_current(self, member: Source) -> bool:
        branches = self._branches(member) if self._links.is_linked(member) else []
        return bool(branches) and branches[0].current == member

    def _branches(self, member: Source) -> list[Branch]:
        original = self._links.original_of(member)
        if original not in self._branches_by_original:
            self._branches_by_original[original] = self._finder.of(original)
        return self._branches_by_original[original]

    def _member(self, row: Row) -> Source:
        return Source(*self._catalog.found[row.key].ref.key)

    def _sightings(self) -> dict[Source, Sighting]:
        """Describe the members that are in a tool's store, even in a tool that the listing leaves out."""
        if not self._links.records:
            return {}
        tools = tools_and_profiles()
        linked_tools: set[str] = set()
        for record in self._links.records.values():
            linked_tools.update((record.tool, record.source_tool))
        listed_tools = {tool.name for tool in self._catalog.tools}
        other_tools = [tool for name, tool in tools.items() if name in linked_tools - listed_tools]
        catalogs = [self._catalog, Catalog(other_tools)] if other_tools else [self._catalog]

        sightings: dict[Source, Sighting] = {}
        for catalog in catalogs:
            for row in catalog.rows_of(catalog.keys_of(self._links.linked())):
                tool, ref = catalog.found[row.key]
                if tool.name in tools:
                    sightings[Source(*ref.key)] = Sighting(stamp=ref.stamp, updated_at=row.updated_at)
        return sightings
