"""Group usage by thread: a conversation, its sub-agents, and the copies that carried it on."""

from segue.conversation.overview import UNTITLED, Source
from segue.history import lineage
from segue.history.index.catalog import Catalog
from segue.history.stores import chosen_tools
from segue.history.usage.query import Slice


def slices_by_thread(slices: list[Slice]) -> list[tuple[str, str, list[Slice]]]:
    """Return each thread's id, title and slices. The id is that of the thread's first conversation."""
    catalog = Catalog(chosen_tools(None))
    rows = {Source(*catalog.found[key].ref.key): row for key, row in catalog.rows.items()}

    came_from = {Source(*copy): source for copy, source in lineage.sources().items()}
    for conversation, row in rows.items():
        if row.parent:
            came_from[conversation] = Source(conversation.tool, row.parent)

    threads: dict[Source, list[Slice]] = {}
    titles: dict[Source, str] = {}
    for piece in slices:
        route = _route_to(Source(piece.tool, piece.conversation), came_from)
        original = route[0]
        threads.setdefault(original, []).append(piece)
        if original not in titles:
            remaining = [rows[member] for member in route if member in rows]  # the original may have been deleted
            titles[original] = catalog.overview(remaining[0]).title if remaining else UNTITLED
    return [(original.id, titles[original], group) for original, group in threads.items()]


def _route_to(conversation: Source, came_from: dict[Source, Source]) -> list[Source]:
    """Return the thread's first conversation, each conversation on the way, and then `conversation` itself."""
    route = [conversation]
    while route[0] in came_from and came_from[route[0]] not in route:
        route.insert(0, came_from[route[0]])
    return route
