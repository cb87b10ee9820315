"""The board's addresses, and the page that answers each."""

from collections.abc import Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from segue.board.pages import files, home, runs, search, thread, usage
from segue.board.templating import make_templates, render
from segue.board.thread_view import OpenThreads
from segue.commands.crash_report import explain_failure
from segue.core.errors import SegueError

Page = Callable[[Request], Response]

STATIC = Path(__file__).with_name("static")
# Listed here because Windows takes media types from its registry, where a script may be plain text.
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
STATIC_HEADERS = {"Cache-Control": "private, max-age=60"}  # brief, so that an upgrade shows at once
STATUS_OF_ERROR = {"not_found": 404, "no_adapter": 404, "usage": 400, "ambiguous": 400, "too_large": 413}


def make_app(is_demo: bool = False) -> Starlette:
    """Return the board's pages. They check nobody, so they must be wrapped in `Access`."""
    pages: dict[str, Page] = {
        "/": home.page,
        "/search": search.page,
        "/thread/{tool}/{id:path}": thread.page,
        "/messages/{tool}/{id:path}": thread.messages,
        "/outline/{tool}/{id:path}": thread.outline,
        "/facts/{tool}/{id:path}": thread.facts,
        "/image/{tool}/{id:path}": thread.image,
        "/text/{tool}/{id:path}": thread.whole_text,
        "/usage": usage.page,
        "/runs": runs.page,
        "/runs/{project}": runs.page,
        "/runs/{project}/{run}": runs.page,
        "/diff/{project}/{run}/{task}": runs.diff,
        "/files": files.listing,
        "/files/{project}": files.listing,
        "/file/{project}/{path:path}": files.page,
        "/blame/{project}/{path:path}": files.blamed_lines,
        "/static/{name}": _static_file,
        "/{anything:path}": _no_such_page,
    }
    app = Starlette(routes=[Route(path, _with_error_page(page)) for path, page in pages.items()])
    app.state.templates = make_templates(is_demo)
    app.state.threads = OpenThreads()
    return app


def _with_error_page(page: Page) -> Page:
    """Wrap a page so that a failure is shown as the commands show it: a cause and a next step, with no traceback."""

    def answer(request: Request) -> Response:
        try:
            return page(request)
        except Exception as exception:
            error = explain_failure(exception)
            response = render(request, "error.html", error=error)
            response.status_code = STATUS_OF_ERROR.get(error.code, 500)
            return response

    return answer


def _static_file(request: Request) -> Response:
    for file in STATIC.iterdir():
        if file.name == request.path_params["name"]:
            return Response(file.read_bytes(), headers=STATIC_HEADERS, media_type=MEDIA_TYPES.get(file.suffix))
    return _no_such_page(request)


def _no_such_page(request: Request) -> Response:
    raise SegueError("not_found", "The board has no such page.", "Check the address, or search for what you need.")
