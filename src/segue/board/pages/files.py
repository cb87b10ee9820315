"""The File page, with blame in its margin, and the list of files that leads to it."""

from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from segue.board.addresses import number_parameter, project_with_key, text_parameter
from segue.board.markup import highlighted_lines, lexer_for_file
from segue.board.templating import render
from segue.commands.activity import Activity
from segue.core.errors import SegueError
from segue.core.paths import is_repository
from segue.core.terminal import inert
from segue.core.wording import counted
from segue.history.blame.lines import blame
from segue.history.blame.repository import Repository
from segue.history.blame.tracked import tracked_lines
from segue.history.listing import list_conversations

PAGE = 2000  # lines of a file
MAX_ENTRIES = 500


class Entry(NamedTuple):
    """A row of the list. `path` is from the top of the repository."""

    name: str
    path: str
    is_folder: bool


class Excerpt(NamedTuple):
    """One page of a file. `lines` has the redacted and highlighted lines from `first` to `last`, by their numbers."""

    project: Path
    path: str
    line_count: int
    first: int
    last: int
    lines: dict[int, Markup]

    def earlier_start(self) -> int | None:
        """Return the first line of the previous page, if there is such a page."""
        return max(self.first - PAGE, 1) if self.first > 1 else None

    def later_start(self) -> int | None:
        """Return the first line of the next page, if there is such a page."""
        return self.last + 1 if self.last < self.line_count else None


def listing(request: Request) -> Response:
    """List one folder's tracked files or, with `q`, the tracked files that have those words in their path."""
    projects = _repositories()
    key = request.path_params.get("project")
    project = project_with_key(key, projects) if key else next(iter(projects), None)
    paths = Repository(project).tracked_paths if project else []
    folder = request.query_params.get("folder", "")  # spaces around a folder's name are part of the name
    query = text_parameter(request, "q") or ""
    entries = _matching(paths, query) if query else _in_folder(paths, folder)
    return render(
        request,
        "files.html",
        projects=projects,
        project=project,
        folder="" if query else folder,
        query=query,
        entries=entries[:MAX_ENTRIES],
        hidden=len(entries[MAX_ENTRIES:]),
    )


def page(request: Request) -> Response:
    """Show a tracked file of a known project, from the line `start` on. The page then loads its blame."""
    return render(request, "file.html", file=_excerpt(request))


def blamed_lines(request: Request) -> Response:
    """Return the page's lines with their blame. The page does not wait for this, since the first blame is slow."""
    file = _excerpt(request)
    blamed = blame(file.project / file.path, lines=(file.first, file.last) if file.lines else None)
    conversations = list_conversations(limit=0, subagents=True).conversations
    titles = {(row.tool, row.id): row.title for row in conversations}
    return render(request, "blame.html", file=file, blamed=blamed, titles=titles)


def _excerpt(request: Request) -> Excerpt:
    """Read the part of a file that an address names. Raises `not_found` unless a known project tracks the file."""
    project = project_with_key(request.path_params["project"], _repositories())
    path = request.path_params["path"]
    lines = tracked_lines(Repository(project), path)
    first = number_parameter(request, "start") or 1
    if lines and first > len(lines):
        raise SegueError("usage", f"{path} has only {counted(len(lines), 'line')}.", "Check the address.")
    last = min(first + PAGE - 1, len(lines))
    shown = [inert(line) for line in lines[first - 1 : last]]
    highlighted = highlighted_lines(shown, lexer_for_file(path))
    return Excerpt(project, path, len(lines), first, last, lines=dict(enumerate(highlighted, first)))


def _repositories() -> list[Path]:
    return [root for root in Activity().projects() if is_repository(root)]


def _matching(paths: list[str], query: str) -> list[Entry]:
    words = query.lower().split()
    return [Entry(path, path, is_folder=False) for path in paths if all(word in path.lower() for word in words)]


def _in_folder(paths: list[str], folder: str) -> list[Entry]:
    """Return what is directly in a folder, with its folders first."""
    prefix = f"{folder}/" if folder else ""
    entries = set()
    for path in paths:
        if path.startswith(prefix):
            name, slash, _ = path.removeprefix(prefix).partition("/")
            entries.add(Entry(name, prefix + name, is_folder=bool(slash)))
    return sorted(entries, key=lambda entry: (not entry.is_folder, entry.name.lower()))
