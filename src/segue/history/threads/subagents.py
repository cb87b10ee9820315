"""Find a copy's sub-agents, whose conversations are saved and deleted along with the copy."""

from segue.history.index.catalog import Catalog
from segue.history.stores import Found


class Subagents:
    """Finds the conversations of sub-agents. Each store is listed only once."""

    def __init__(self) -> None:
        self._catalogs: dict[str, Catalog] = {}

    def of(self, found: Found) -> list[Found]:
        """Return the conversations of a conversation's sub-agents, and of theirs."""
        if found.tool.name not in self._catalogs:
            self._catalogs[found.tool.name] = Catalog([found.tool])
        catalog = self._catalogs[found.tool.name]
        family = [found]
        for parent in family:
            children = [catalog.found[key] for key, row in catalog.rows.items() if row.parent == parent.ref.id]
            family += [child for child in children if child not in family]
        return family[1:]
