"""Record in the team index which entries are copies of one original, so that a search gives one hit for them all."""

from segue.history.team.connection import Connection
from segue.history.team.loading import family_name

COPIES = "SELECT number, tool, id, source_tool, source_id, family, generation FROM segue_entries WHERE source_id <> ''"


def join_families(connection: Connection) -> None:
    """Give each copy its first original as `family`, and the number of copies back to that original as `generation`."""
    copies = connection.execute(COPIES).fetchall()
    sources = {family_name(copy.tool, copy.id): family_name(copy.source_tool, copy.source_id) for copy in copies}

    changes = []
    lines: dict[str, tuple[str, int]] = {}
    for copy in copies:
        family, generation = _line_of(family_name(copy.tool, copy.id), sources, lines)
        if (family, generation) != (copy.family, copy.generation):
            changes.append((family, generation, copy.number))
    with connection.transaction():
        update = "UPDATE segue_entries SET family = %s, generation = %s WHERE number = %s"
        connection.cursor().executemany(update, changes)


def _line_of(name: str, sources: dict[str, str], known: dict[str, tuple[str, int]]) -> tuple[str, int]:
    """Return a conversation's family and generation, and add to `known` those of each source on the way."""
    chain: dict[str, None] = {}  # an ordered set. Anyone can write an entry, so the sources may form a loop
    ancestor = name
    while ancestor in sources and ancestor not in known and ancestor not in chain:
        chain[ancestor] = None
        ancestor = sources[ancestor]

    family, generation = known.get(ancestor, (ancestor, 0))
    for descendant in reversed(chain):
        generation += 1
        known[descendant] = (family, generation)
    return known[name]
