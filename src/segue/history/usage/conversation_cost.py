"""Say what one conversation cost, and how full its context is."""

import sqlite3
from datetime import datetime
from typing import NamedTuple

from segue.conversation.labels import dollars, token_count
from segue.core.errors import SegueError
from segue.history.archive.store import Archive
from segue.history.index import database
from segue.history.index.catalog import Catalog
from segue.history.stores import Failure, Found, find
from segue.history.usage import cache
from segue.history.usage.report import COST_DECIMALS

# A sub-agent's file may repeat requests of the conversation that started it, so each key is taken once.
BY_MODEL = """
    SELECT model, sum(tokens), sum(cost) FROM (
        SELECT model, max(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens) AS tokens, cost
        FROM chosen CROSS JOIN requests USING (file)
        WHERE NOT is_inherited AND at >= ? GROUP BY requests.key
    )
    GROUP BY model, cost IS NULL ORDER BY model
"""
LAST_CONTEXT = """
    SELECT input_tokens + output_tokens + cache_read_tokens + cache_write_tokens, context_window
    FROM chosen CROSS JOIN requests USING (file)
    WHERE conversation = ? AND NOT is_aside ORDER BY at DESC LIMIT 1
"""


class ConversationCost(NamedTuple):
    """What a conversation and its sub-agents spent, and how full its context was after its last request.

    `cost` is in US dollars at API prices. It leaves out the `unpriced_models`, and is None if no model has a price.
    """

    tokens: int = 0
    cost: float | None = None
    unpriced_models: tuple[str, ...] = ()
    context_tokens: int | None = None
    context_window: int | None = None
    context_percent: int | None = None

    def facts(self) -> list[str]:
        """Describe the cost and the context for people. Whatever is unknown is left out."""
        facts = []
        if self.cost is not None:
            facts.append(f"cost: {dollars(self.cost)} at API prices")
        if self.unpriced_models:
            facts.append(f"no price for {', '.join(self.unpriced_models)}")
        if self.context_tokens and self.context_window:
            sizes = f"{token_count(self.context_tokens)} of {token_count(self.context_window)} tokens"
            facts.append(f"context: {self.context_percent}% full ({sizes})")
        elif self.context_tokens:
            facts.append(f"context: {token_count(self.context_tokens)} tokens")
        return facts


def conversation_cost(id: str, *, tool: str | None = None) -> ConversationCost:
    """Return what a conversation cost, with its sub-agents and rewound turns, and how full its context is.

    Turns that a fork or a copy took over from another conversation add no cost. An archived conversation has none.
    """
    return cost_of(find(id, tool))


def cost_of(found: Found, *, since: datetime | None = None, catalog: Catalog | None = None) -> ConversationCost:
    """Do what `conversation_cost` does, for a conversation that has been looked up.

    `since` leaves out earlier requests. A `catalog` that the caller already has saves a scan of the store.
    """
    if isinstance(found.tool, Archive):
        return ConversationCost()

    def question(connection: sqlite3.Connection) -> ConversationCost:
        by_model = connection.execute(BY_MODEL, (since.timestamp() if since else 0,)).fetchall()
        context_tokens, recorded_window = connection.execute(LAST_CONTEXT, (found.ref.id,)).fetchone() or (None, None)
        window = found.tool.window or recorded_window
        costs = [cost for _, _, cost in by_model if cost is not None]
        return ConversationCost(
            tokens=sum(tokens for _, tokens, _ in by_model),
            cost=round(sum(costs), COST_DECIMALS) if costs else None,
            unpriced_models=tuple(model for model, _, cost in by_model if cost is None),
            context_tokens=context_tokens,
            context_window=window,
            context_percent=round(100 * context_tokens / window) if context_tokens and window else None,
        )

    failures: list[Failure] = []
    cost = cache.ask(_files_of(found, catalog or Catalog([found.tool])), question, failures)
    for failure in failures:
        if failure.id == found.ref.id:
            raise SegueError("unreadable", f"Cannot read {failure.message}", "Check the file's permissions.")
    return cost


def _files_of(found: Found, catalog: Catalog) -> cache.Files:
    """Return the files of a conversation and of all its sub-agents."""
    children: dict[str, list[Found]] = {}
    for key, row in catalog.rows.items():
        if row.parent and catalog.found[key].ref.tool == found.ref.tool:
            children.setdefault(row.parent, []).append(catalog.found[key])

    family = [found]
    for member in family:  # the list grows as it is walked
        family += children.pop(member.ref.id, [])
    ids = {member.ref.id for member in family}
    family += [Found(found.tool, ref) for ref in found.tool.store.scan_with_superseded([]) if ref.id in ids]
    return cache.Files({database.key_of(member): member for member in family}, is_everything=False)
