"""What an interactive search needs: many queries on one look at the stores, from several threads."""

import os
import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from segue.conversation.model import Message
from segue.conversation.overview import Overview
from segue.conversation.redact import redact_message
from segue.conversation.secrets import Redactor
from segue.core.paths import Place, real_workspace
from segue.history.archive.store import Archive
from segue.history.carry import carry
from segue.history.copying import Options, copy_found, writable
from segue.history.index.catalog import Catalog
from segue.history.index.fulltext import Progress
from segue.history.index.tokens import parse
from segue.history.reading import messages
from segue.history.searching import Searcher
from segue.history.stores import Found, every_tool, find
from segue.tools.reader import Reading

EXCERPT = 8  # messages
QUICK_TO_READ = 50 << 20


class Cancelled(Exception):
    """The answer is no longer wanted."""


class Item(NamedTuple):
    """`message` is where a query matched, if in more than the title."""

    about: Overview
    found: Found
    message: int | None = None


class Browser:
    LIMIT = 100

    def __init__(self) -> None:
        self._tools = every_tool()
        self._catalog = Catalog(self._tools)
        self._searcher = Searcher(self._catalog)
        self._indexed = threading.Event()
        self._one_query = threading.Lock()

    def prepare(self, progress: Progress) -> None:
        """Bring the full text up to date. Queries wait for this; the list of all does not."""
        self._searcher.index.refresh(progress)
        self._indexed.set()

    def items(self, query: str, tool: str | None, workspace: str | None, cancelled: Callable[[], bool]) -> list[Item]:
        rows = self._searcher.select(tool, workspace, None)
        if not parse(query):
            newest = sorted((row for row in rows if not row.parent), key=lambda row: -row.updated_at)
            return [self._item(row.key) for row in newest[: self.LIMIT]]
        while not self._indexed.wait(0.05):
            _check(cancelled)
        with self._one_query:
            _check(cancelled)
            hits = self._searcher.hits(query, rows, self.LIMIT)
        return [self._item(key, None if hit.field == "title" else hit.message) for key, hit in hits.items()]

    def excerpt(self, item: Item, cancelled: Callable[[], bool]) -> list[Message]:
        """Redacted messages from the match on, or else the last few (of a huge conversation, the first)."""
        start = 0 if item.message is None and item.about.size > QUICK_TO_READ else item.message
        kept: deque[Message] = deque(maxlen=EXCERPT)
        for number, message in enumerate(messages(item.found, Reading())):
            _check(cancelled)
            if start is not None and number >= start + EXCERPT:
                break
            if start is None or number >= start:
                kept.append(message)
        redactor = Redactor(os.environ)
        return [redact_message(message, redactor) for message in kept]

    def tools(self) -> dict[str, str]:
        """The labels of those that have conversations, by name."""
        present = {found.ref.tool for found in self._catalog.found.values()}
        return {tool.name: tool.label for tool in self._tools if tool.name in present}

    def targets(self, about: Overview) -> dict[str, str]:
        able = (tool for tool in self._tools if tool.writing != "none" and tool.name != about.tool)
        return {
            tool.name: tool.label + " (unverified)" * (tool.writing != "verified")
            for tool in able
            if tool.is_installed()
        }

    def workspaces(self) -> list[str]:
        """This one first, then the most recently used."""
        rows = sorted(self._catalog.rows.values(), key=lambda row: -row.updated_at)
        here = Place(os.getcwd())
        return sorted(
            dict.fromkeys(row.workspace for row in rows if row.workspace), key=lambda each: not here.holds(each)
        )

    def ready(self, item: Item, tool: str) -> tuple[Found, str, list[str]]:
        """The conversation to open in `tool`, copied there if need be, with its workspace and any warnings."""
        about = item.about
        if isinstance(item.found.tool, Archive):
            copy = copy_found(item.found, writable(tool), Options(refresh=True))
            return find(copy.id, tool), copy.workspace, copy.warnings
        is_there = about.workspace is not None and os.path.isdir(about.workspace)
        if tool == about.tool and is_there:
            # A sub-agent cannot be resumed, but the conversation that it worked for can.
            found = find(about.parent, tool) if about.parent else item.found
            return found, real_workspace(about.workspace or ""), []
        copy = carry(tool, about.id, tool=about.tool, cwd=None if is_there else os.getcwd())
        moved = [] if is_there else [f"Its workspace is not on this machine, so the copy runs in {copy.workspace}."]
        return find(copy.id, tool), copy.workspace, moved + copy.warnings

    def _item(self, key: bytes, message: int | None = None) -> Item:
        return Item(self._catalog.overview(self._catalog.rows[key]), self._catalog.found[key], message)


def _check(cancelled: Callable[[], bool]) -> None:
    if cancelled():
        raise Cancelled
