"""The screen. Reading and searching run in threads, so typing never waits for them."""

from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Footer, Input, OptionList, Static
from textual.worker import get_current_worker

from segue.conversation.labels import project
from segue.core.errors import SegueError
from segue.core.terminal import inert, one_line
from segue.history.index.tokens import Term, parse
from segue.history.live_search import Browser, Cancelled, Item
from segue.picker import views
from segue.picker.chooser import Chooser


class Picker(App[tuple[Item, str]]):
    """Ends with the chosen conversation and the tool to carry it on in."""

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

    def __init__(self, browser: Browser) -> None:
        super().__init__()
        self.browser = browser
        self.items: list[Item] = []
        self.terms: list[Term] = []
        self.tool = self.workspace = ""
        self.is_searching = self.resumes_when_found = False
        self.field = Input(placeholder="Search every conversation", select_on_focus=False)
        self.status = Static(id="status")
        self.rows = OptionList(id="rows")
        self.preview = Static(id="preview")
        self.scroll = VerticalScroll(self.preview, id="scroll", can_focus=False)
        self.rows.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self.field, self.status, Container(self.rows, self.scroll, id="panes"), Footer())

    def on_mount(self) -> None:
        self.find()
        self.build_index()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not isinstance(self.screen, Chooser)  # which has its own use for the keys

    def on_input_changed(self) -> None:
        self.find()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if event.option_list is self.rows and (item := self.chosen()):
            self.load_preview(item, self.terms)

    def chosen(self) -> Item | None:
        """None while the rows are still those of an earlier query."""
        place = self.rows.highlighted
        return self.items[place] if self.items and place is not None and not self.is_searching else None

    def action_move(self, step: int) -> None:
        self.rows.action_cursor_down() if step > 0 else self.rows.action_cursor_up()

    def action_page(self, step: int) -> None:
        self.scroll.scroll_relative(y=step * self.scroll.size.height, animate=False)

    def action_leave(self) -> None:
        self.exit()

    def action_resume(self) -> None:
        self.resumes_when_found = self.is_searching
        if item := self.chosen():
            self.exit((item, item.about.tool))

    @work
    async def action_open_in(self) -> None:
        if item := self.chosen():
            if not (targets := self.browser.targets(item.about)):
                self.notify("No other tool that Segue can write is installed.")
            elif tool := await self.push_screen_wait(Chooser("Carry on in", targets)):
                self.exit((item, tool))

    @work
    async def action_filter_tool(self) -> None:
        tool = await self.push_screen_wait(Chooser("Tool", {"": "All tools"} | self.browser.tools()))
        self.tool = self.tool if tool is None else tool
        self.find()

    @work
    async def action_filter_workspace(self) -> None:
        choices = {"": "All workspaces"} | {each: each for each in self.browser.workspaces()}
        workspace = await self.push_screen_wait(Chooser("Workspace", choices))
        self.workspace = self.workspace if workspace is None else workspace
        self.find()

    def find(self) -> None:
        query, self.is_searching, self.resumes_when_found = self.field.value, True, False
        is_typing = query[-2:].isalnum() and len(query) > 1 and query.count('"') % 2 == 0
        self.search(query + "*" * is_typing, self.tool or None, self.workspace or None)

    @work(thread=True)
    def build_index(self) -> None:
        worker = get_current_worker()

        def progress(done: int, total: int) -> None:
            if worker.is_cancelled:
                raise Cancelled
            if done % 20 == 0:
                self.call_from_thread(self.status.update, f"Indexing {done} of {total}…")

        with suppress(Cancelled):
            self.browser.prepare(progress)
            self.call_from_thread(self.show_status)

    @work(thread=True, exclusive=True, group="search")
    def search(self, query: str, tool: str | None, workspace: str | None) -> None:
        worker = get_current_worker()
        with suppress(Cancelled):
            items = self.browser.items(query, tool, workspace, lambda: worker.is_cancelled)
            self.call_from_thread(lambda: worker.is_cancelled or self.show_items(items, parse(query)))

    @work(thread=True, exclusive=True, group="preview")
    def load_preview(self, item: Item, terms: list[Term]) -> None:
        worker = get_current_worker()
        try:
            text = views.preview(item.about, self.browser.excerpt(item, lambda: worker.is_cancelled), terms)
        except SegueError as error:
            text = Text(inert(error.message))
        except Cancelled:
            return
        self.call_from_thread(lambda: worker.is_cancelled or self.show_preview(text))

    def show_items(self, items: list[Item], terms: list[Term]) -> bool:
        self.items, self.terms, self.is_searching = items, terms, False
        self.rows.set_options([views.row(item.about, terms) for item in items])
        self.rows.highlighted = 0 if items else None
        self.show_preview(Text())
        self.show_status()
        if self.resumes_when_found:
            self.action_resume()
        return True

    def show_preview(self, text: Text) -> bool:
        self.preview.update(text)
        self.scroll.scroll_home(animate=False)
        return True

    def show_status(self) -> None:
        place = project(self.workspace) if self.workspace else "all workspaces"
        count = f"{len(self.items)}{'+' * (len(self.items) == self.browser.LIMIT)} found"
        self.status.update(Text(one_line(f"{count} · {self.tool or 'all tools'} · {place}")))
