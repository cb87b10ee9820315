"""The screen. Reading and searching run in threads, so typing never waits for them."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Footer, Input, OptionList, Static
from textual.worker import get_current_worker

from segue.conversation.labels import project, short_id
from segue.core.errors import SegueError
from segue.core.terminal import inert, one_line
from segue.history.filters import Filters
from segue.history.index.tokens import Term, parse
from segue.history.live_search import Browser, Cancelled, Item
from segue.picker import views
from segue.picker.chooser import Chooser

PROGRESS_SECONDS = 0.2  # between updates of the indexing count
NO_FILTERS = Filters()


class Choice(NamedTuple):
    """A conversation, and the tool to continue it in. `here` asks for a copy in the current folder."""

    item: Item
    tool: str
    here: bool


class Picker(App[Choice]):
    """The search screen. It exits with the person's choice, if there is one."""

    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "resume", "Resume", priority=True),
        Binding("ctrl+o", "open_in", "Open in…", priority=True),
        Binding("ctrl+t", "filter_tool", "Tool", priority=True),
        Binding("ctrl+f", "filter_workspace", "Workspace", priority=True),
        Binding("escape,ctrl+c", "leave", "Quit", priority=True),
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]
    CSS = """
    #status { color: $text-muted; padding: 0 1; height: 1; }
    #rows { height: 1fr; width: 1fr; max-height: 100%; border: none; padding: 0 1; }
    #rows { text-wrap: nowrap; text-overflow: ellipsis; }
    #scroll { height: 1fr; width: 1fr; border-top: solid $primary; padding: 0 1; }
    .-wide #panes { layout: horizontal; }
    .-wide #scroll { border-top: none; border-left: solid $primary; }
    """

    def __init__(
        self, browser: Browser, filters: Filters = NO_FILTERS, without: Sequence[str] = (), dates: bool = False
    ) -> None:
        super().__init__()
        self.browser = browser
        self.items: list[Item] = []
        self.terms: list[Term] = []
        self.tool = filters.tool or ""
        self.workspace = os.path.abspath(os.path.expanduser(filters.cwd)) if filters.cwd else ""
        self.other_filters = views.filter_labels(filters, without)
        self.dates = dates
        self.indexing = ""
        self.is_searching = False
        self.resumes_when_found = False
        self.field = Input(placeholder="Search every conversation", select_on_focus=False)
        self.status = Static(id="status")
        self.rows = OptionList(id="rows")
        self.preview = Static(id="preview")
        self.scroll = VerticalScroll(self.preview, id="scroll", can_focus=False)
        self.rows.can_focus = False

    def compose(self) -> ComposeResult:
        """Lay out the search field, the status line, the list and the preview."""
        yield from (self.field, self.status, Container(self.rows, self.scroll, id="panes"), Footer())

    def on_mount(self) -> None:
        """List the newest conversations, and bring the index up to date."""
        self.find()
        self.build_index()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Turn off this screen's keys while a chooser is open, because the chooser needs them."""
        return not isinstance(self.screen, Chooser)

    def on_input_changed(self) -> None:
        """Search again as the person types."""
        self.find()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        """Preview the highlighted conversation."""
        item = self.chosen()
        if item and event.option_list is self.rows:
            self.load_preview(item, self.terms)

    def chosen(self) -> Item | None:
        """Return the highlighted conversation, or None while the rows still belong to an earlier query."""
        position = self.rows.highlighted
        if self.is_searching or position is None or not self.items:
            return None
        return self.items[position]

    def action_move(self, step: int) -> None:
        """Highlight the next or the previous row."""
        if step > 0:
            self.rows.action_cursor_down()
        else:
            self.rows.action_cursor_up()

    def action_page(self, step: int) -> None:
        """Scroll the preview by a page."""
        self.scroll.scroll_relative(y=step * self.scroll.size.height, animate=False)

    def action_leave(self) -> None:
        """Exit without a choice."""
        self.exit()

    def action_resume(self) -> None:
        """Choose the highlighted conversation in its own tool. During a search, wait for the results first."""
        self.resumes_when_found = self.is_searching
        item = self.chosen()
        if item:
            self.action_confirm(item, tool=None)

    @work
    async def action_open_in(self) -> None:
        """Ask which other tool to continue the highlighted conversation in."""
        item = self.chosen()
        if not item:
            return
        targets = self.browser.targets(item.about)
        if not targets:
            self.notify("No other tool that Segue can write is installed.")
            return
        tool = await self.push_screen_wait(Chooser("Carry on in", targets))
        if tool:
            self.action_confirm(item, tool)

    @work
    async def action_confirm(self, item: Item, tool: str | None) -> None:
        """Exit with a choice. First ask if its thread has gone on, or if it would open in another folder."""
        if latest := self.browser.latest(item):
            versions = {
                "latest": f"The latest turns, in {latest.about.tool} {short_id(latest.about.id)}",
                "chosen": f"This earlier part, in {item.about.tool} {short_id(item.about.id)}",
            }
            version = await self.push_screen_wait(Chooser("This thread has gone on. Carry on from", versions))
            if version is None:
                return
            item = latest if version == "latest" else item

        place: str | None = "there"
        if self.browser.is_elsewhere(item):
            places = {"there": f"Open it in {item.about.workspace}", "here": "Copy it into this folder"}
            place = await self.push_screen_wait(Chooser("It belongs to another folder", places))
        if place:
            self.exit(Choice(item=item, tool=tool or item.about.tool, here=place == "here"))

    @work
    async def action_filter_tool(self) -> None:
        """Ask which tool's conversations to list."""
        tool = await self.push_screen_wait(Chooser("Tool", {"": "All tools"} | self.browser.tools()))
        if tool is not None:
            self.tool = tool
        self.find()

    @work
    async def action_filter_workspace(self) -> None:
        """Ask which workspace's conversations to list."""
        choices = {"": "All workspaces"} | {folder: folder for folder in self.browser.workspaces()}
        workspace = await self.push_screen_wait(Chooser("Workspace", choices))
        if workspace is not None:
            self.workspace = workspace
        self.find()

    def find(self) -> None:
        """Start a search for the current query and filters."""
        self.is_searching = True
        self.resumes_when_found = False
        query = self.field.value
        ends_in_word = len(query) > 1 and query[-2:].isalnum()
        is_in_quotes = query.count('"') % 2 == 1
        if ends_in_word and not is_in_quotes:
            query += "*"  # the person may still be typing the last word
        self.search(query, self.tool or None, self.workspace or None)

    @work(thread=True)
    def build_index(self) -> None:
        """Update the index in a thread, showing progress in the status line."""
        worker = get_current_worker()
        shown_at = 0.0

        def progress(done: int, total: int) -> None:
            nonlocal shown_at
            if worker.is_cancelled:
                raise Cancelled
            if time.monotonic() - shown_at >= PROGRESS_SECONDS:
                shown_at = time.monotonic()
                self.call_from_thread(self.show_progress, f"indexing {done} of {total}…")

        with suppress(Cancelled):
            self.browser.prepare(progress)
            self.call_from_thread(self.show_progress, "")

    @work(thread=True, exclusive=True, group="search")
    def search(self, query: str, tool: str | None, workspace: str | None) -> None:
        """Search in a thread. A newer search cancels this one."""
        worker = get_current_worker()
        with suppress(Cancelled):
            items = self.browser.items(query, tool, workspace, lambda: worker.is_cancelled)
            self.show_unless_cancelled(lambda: self.show_items(items, parse(query)))

    @work(thread=True, exclusive=True, group="preview")
    def load_preview(self, item: Item, terms: list[Term]) -> None:
        """Read a conversation's excerpt in a thread, and show it."""
        worker = get_current_worker()
        try:
            excerpt = self.browser.excerpt(item, lambda: worker.is_cancelled)
            text = views.preview(item.about, excerpt, terms, self.browser.cost(item).facts())
        except SegueError as error:
            text = Text(inert(error.message))
        except Cancelled:
            return
        self.show_unless_cancelled(lambda: self.show_preview(text))

    def show_unless_cancelled(self, show: Callable[[], None]) -> None:
        """Call `show` on the screen's thread, unless newer work has replaced the calling worker by then."""
        worker = get_current_worker()

        def show_if_current() -> None:
            if not worker.is_cancelled:
                show()

        self.call_from_thread(show_if_current)

    def show_items(self, items: list[Item], terms: list[Term]) -> None:
        """Replace the list with a search's results."""
        self.items = items
        self.terms = terms
        self.is_searching = False
        self.rows.set_options([views.row(item.about, terms, self.dates) for item in items])
        self.rows.highlighted = 0 if items else None
        self.show_preview(Text())
        self.show_status()
        if self.resumes_when_found:
            self.action_resume()

    def show_preview(self, text: Text) -> None:
        """Replace the preview, and scroll to its top."""
        self.preview.update(text)
        self.scroll.scroll_home(animate=False)

    def show_progress(self, indexing: str) -> None:
        """Show how far the index has come. An empty text means that it is finished."""
        self.indexing = indexing
        self.show_status()

    def show_status(self) -> None:
        """Show the number of results, the filters, and the progress of the index."""
        place = project(self.workspace) if self.workspace else "all workspaces"
        is_provisional = any(item.is_provisional for item in self.items)
        more = "+" if is_provisional or len(self.items) == self.browser.LIMIT else ""
        facts = [f"{len(self.items)}{more} found", self.tool or "all tools", place, *self.other_filters]
        if self.indexing:
            facts.append(self.indexing)
        if self.indexing and self.is_searching:  # the count belongs to an earlier query
            facts[0] = "Searching"
        self.status.update(Text(one_line(" · ".join(facts))))
