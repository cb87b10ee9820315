"""Serve the picker: answer many queries, from several threads, after scanning the stores once."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from segue.conversation.model import Message
from segue.conversation.overview import Overview
from segue.conversation.redact import redact_message
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.paths import Place, real_workspace
from segue.history.archive.store import Archive
from segue.history.carry import carry
from segue.history.copying import Copy, Options, copy_found, writable
from segue.history.drafting import contents_of
from segue.history.filters import Filters
from segue.history.index import background
from segue.history.index.catalog import Catalog, Row, RowFilter
from segue.history.index.fulltext import Progress
from segue.history.index.provisional import ProvisionalIndex
from segue.history.index.tokens import parse
from segue.history.moves.record import Moves
from segue.history.narrowing import narrowed, without_words
from segue.history.reading import messages
from segue.history.searching import Hit, Searcher, provisional_hits
from segue.history.stores import Found, every_tool, find
from segue.history.threads.pruned import Pruned
from segue.history.threads.rows import ThreadRows
from segue.history.usage.conversation_cost import ConversationCost, cost_of
from segue.tools.reader import Reading

EXCERPT_MESSAGES = 8
QUICK_TO_READ = 50 * 1024 * 1024  # bytes; reaching the end of a larger conversation takes too long for a preview
CANCEL_CHECK_SECONDS = 0.05
PROGRESS_SECONDS = 0.5
PROVISIONAL_LIMIT = 20  # hits. Each costs the indexing of a conversation, at every key that is typed


class Cancelled(Exception):
    """The answer is no longer wanted."""


class Item(NamedTuple):
    """One row of the picker. `message` is the number of the message that matched, or None if only the title did."""

    about: Overview
    found: Found
    message: int | None = None
    is_provisional: bool = False  # found before the index was finished


class Ready(NamedTuple):
    """A conversation that can be opened in `workspace`, and what the person should read first."""

    found: Found
    workspace: str
    warnings: list[str]
    plan_mode: bool = False


class Browser:
    """Lists, searches and previews conversations. Slow methods raise `Cancelled` once `cancelled()` is true."""

    LIMIT = 100

    def __init__(self) -> None:
        self._tools = every_tool()
        self._catalog = Catalog(self._tools)
        self._rows = list(self._catalog.rows.values())  # loaded now, before several threads use the catalog
        self._searcher = Searcher(self._catalog)
        self._threads = ThreadRows(self._catalog)
        self._left_out: set[bytes] = set()
        self._indexed = threading.Event()
        self._is_index_needed = threading.Event()
        self._query_lock = threading.Lock()

    def narrow(self, filters: Filters, without: Sequence[str], progress: Progress | None = None) -> None:
        """From now on, offer only the conversations that pass the filters. `items` takes the tool and the workspace."""
        keep = without_words(self._catalog.row_filter(cwd=None, since=filters.since), without, progress)
        keep = narrowed(keep, self._catalog, filters, progress)
        self._left_out = set(self._catalog.rows) - {row.key for row in keep(self._rows)}

    def prepare(self, progress: Progress) -> None:
        """Bring the full-text index up to date. A large backlog is left to the background indexer, and watched."""
        if background.can_write() and self._backlog().is_far_behind:
            with suppress(OSError):  # the indexer cannot start, so this process does the work
                self._watch_background_indexer(progress)
        self._searcher.index.refresh(progress)
        self._indexed.set()

    def items(self, query: str, tool: str | None, workspace: str | None, cancelled: Callable[[], bool]) -> list[Item]:
        """Return the best matches for `query`, or the newest threads if the query has no words."""
        keep_in_tool_and_place = self._searcher.row_filter(tool, workspace, since=None)

        def keep(rows: list[Row]) -> list[Row]:
            return keep_in_tool_and_place([row for row in rows if row.key not in self._left_out])

        if not parse(query):
            top_level = [row for row in keep(self._rows) if not row.parent and not self._is_pruned(row)]
            top_level.sort(key=lambda row: row.updated_at, reverse=True)
            return [self._item(row.key) for row in self._threads.one_for_each_thread(top_level)[: self.LIMIT]]

        provisional = self._provisional_hits(query, keep, cancelled)
        hits = provisional or self._final_hits(query, keep, cancelled)
        items = []
        for key, hit in hits.items():
            message = None if hit.field == "title" else hit.message
            items.append(self._item(key, message)._replace(is_provisional=bool(provisional)))
        return items

    def excerpt(self, item: Item, cancelled: Callable[[], bool]) -> list[Message]:
        """Return a few redacted messages, starting at the match.

        Without a match, return the last messages, or the first messages of a huge conversation.
        """
        start = item.message
        if start is None and item.about.size > QUICK_TO_READ:
            start = 0

        kept: deque[Message] = deque(maxlen=EXCERPT_MESSAGES)
        for number, message in enumerate(messages(item.found, Reading())):
            _raise_if(cancelled)
            if start is not None and number >= start + EXCERPT_MESSAGES:
                break
            if start is None or number >= start:
                kept.append(message)
        redactor = Redactor(os.environ)
        return [redact_message(message, redactor) for message in kept]

    def cost(self, item: Item) -> ConversationCost:
        """Return what a conversation cost, and how full its context is. Both are unknown if it cannot be read."""
        try:
            return cost_of(item.found, catalog=self._catalog)
        except SegueError:
            return ConversationCost()

    def tools(self) -> dict[str, str]:
        """Return the labels of the tools that have conversations, by name."""
        present = {found.ref.tool for found in self._catalog.found.values()}
        return {tool.name: tool.label for tool in self._tools if tool.name in present}

    def targets(self, about: Overview) -> dict[str, str]:
        """Return the labels of the installed tools that a conversation can be copied into, by name."""
        labels = {}
        for tool in self._tools:
            if tool.writing == "none" or tool.name == about.tool or not tool.is_installed():
                continue
            labels[tool.name] = tool.label if tool.writing == "verified" else f"{tool.label} (unverified)"
        return labels

    def workspaces(self) -> list[str]:
        """List the workspaces that have conversations: the current workspace, then the most recently used."""
        rows = sorted(self._rows, key=lambda row: row.updated_at, reverse=True)
        workspaces = dict.fromkeys(row.workspace for row in rows if row.workspace)
        here = Place(os.getcwd())
        return sorted(workspaces, key=here.holds, reverse=True)

    def latest(self, item: Item) -> Item | None:
        """Return the member that a superseded conversation's thread is now in, or None if it is not superseded."""
        row = self._threads.current_row(item.about) if item.about.superseded else None
        return self._item(row.key) if row else None

    def is_elsewhere(self, item: Item) -> bool:
        """Say whether a conversation would open in another project's folder on this machine."""
        workspace = item.about.workspace
        if isinstance(item.found.tool, Archive) or workspace is None or not os.path.isdir(workspace):
            return False
        return not Place(os.getcwd()).holds(workspace)

    def ready(self, item: Item, tool: str, here: bool = False) -> Ready:
        """Return the conversation to open in `tool`. It is copied there if needed, and with `here` into this folder."""
        about = item.about
        if isinstance(item.found.tool, Archive):
            return _ready(copy_found(item.found, writable(tool), Options(refresh=True)))

        is_gone = about.workspace is None or not os.path.isdir(about.workspace)
        if here or is_gone:
            ready = _ready(carry(tool, about.id, tool=about.tool, cwd=os.getcwd()))
            if is_gone:
                ready.warnings.insert(
                    0, f"Its workspace is not on this machine, so the copy runs in {ready.workspace}."
                )
            return ready

        has_moved = (about.tool, about.id) in Moves.load().relocations
        needs_copy = has_moved and not item.found.tool.host.resumes_in_any_folder
        if tool != about.tool or needs_copy or isinstance(item.found.tool, Pruned):
            return _ready(carry(tool, about.id, tool=about.tool))

        # A sub-agent cannot be resumed, but the conversation that it worked for can.
        found = find(about.parent, tool) if about.parent else item.found
        # A copy has only Segue's note to say that it is in plan mode.
        plan_mode = about.copied_from is not None and contents_of(found).plan_mode
        return Ready(found, real_workspace(about.workspace or ""), found.tool.host.caveats(found.ref), plan_mode)

    def _backlog(self) -> ProvisionalIndex:
        """Return a closed index, which still tells what remains to be indexed."""
        with closing(ProvisionalIndex(self._catalog)) as index:
            return index

    def _watch_background_indexer(self, progress: Progress) -> None:
        """Start the background indexer, and report its progress until it ends or a query needs the whole index."""
        indexer = background.start()
        total = len(self._rows)
        done = 0
        while (indexer and indexer.poll() is None) or background.is_running():
            done = max(done, total - len(self._backlog().backlog))  # a shard that is being written looks empty
            progress(done, total)
            if self._is_index_needed.wait(PROGRESS_SECONDS):
                return

    def _provisional_hits(self, query: str, keep: RowFilter, cancelled: Callable[[], bool]) -> dict[bytes, Hit]:
        """Return the hits that can be had before the index is finished. Once it is finished, return none."""
        with self._query_lock:
            if self._indexed.is_set():
                return {}
            hits, _ = provisional_hits(
                self._catalog, query, keep, PROVISIONAL_LIMIT, quick=True, step=lambda: _raise_if(cancelled)
            )
            return hits

    def _final_hits(self, query: str, keep: RowFilter, cancelled: Callable[[], bool]) -> dict[bytes, Hit]:
        """Wait for the whole index, and search it."""
        self._is_index_needed.set()
        while not self._indexed.wait(CANCEL_CHECK_SECONDS):
            _raise_if(cancelled)
        with self._query_lock:
            _raise_if(cancelled)
            return self._searcher.hits(query, keep, self.LIMIT)

    def _item(self, key: bytes, message: int | None = None) -> Item:
        about = self._threads.overview(self._catalog.rows[key])
        return Item(about=about, found=self._catalog.found[key], message=message)

    def _is_pruned(self, row: Row) -> bool:
        return isinstance(self._catalog.found[row.key].tool, Pruned)


def _ready(copy: Copy) -> Ready:
    warnings = list(copy.warnings) if copy.needs_attention else []
    return Ready(find(copy.id, copy.tool), copy.workspace, warnings, copy.plan_mode)


def _raise_if(cancelled: Callable[[], bool]) -> None:
    if cancelled():
        raise Cancelled
