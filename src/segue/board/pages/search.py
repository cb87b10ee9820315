"""The Search page. Its address holds the query and every filter."""

import threading
from typing import Any

from anyio import from_thread
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import Response

from segue.board.addresses import number_parameter, project_with_key, text_parameter
from segue.board.templating import render
from segue.commands.activity import Activity
from segue.core.errors import SegueError
from segue.history.index.snippets import spans
from segue.history.index.tokens import Term, parse
from segue.history.listing import list_conversations
from segue.history.searching import Hits, search
from segue.tools.registry import tools_and_profiles

PAGE = 30  # results
TEXT_FILTERS = ("tool", "since", "until", "branch", "file", "model")
MIN_PREFIX = 2  # characters. A shorter prefix matches nearly everything

_searching = threading.Lock()  # each key starts a request, and searches side by side would only slow each other


def page(request: Request) -> Response:
    """Show the conversations that match. Without a query, show the newest that pass the filters."""
    typed = request.query_params.get("q", "")
    limit = number_parameter(request, "limit") or PAGE
    projects = Activity().projects()
    filters: dict[str, Any] = {name: text_parameter(request, name) for name in TEXT_FILTERS}
    filters["without"] = [request.query_params.get("without", "")]
    query = _with_last_word_open(typed)
    terms = parse(query)

    hits = listing = error = None
    try:
        key = text_parameter(request, "project")
        filters["cwd"] = project_with_key(key, projects) if key else None
        with _searching:
            if from_thread.run(request.is_disconnected):  # the person has typed on while this request waited
                return Response(status_code=204)
            if terms:
                hits = search(query, limit=limit, quick=True, **filters)
            else:
                listing = list_conversations(limit=limit, threads=True, **filters)
    except SegueError as raised:  # shown under the form, since a half-typed date is no reason to leave the page
        error = raised

    corrected = hits.corrected if hits else None
    if hits and corrected:
        hits = Hits(corrected.hits, hits.failures)
        terms = parse(corrected.query)

    form = {name: request.query_params.get(name, "") for name in ("q", "project", "without", *TEXT_FILTERS)}
    return render(
        request,
        "search.html",
        form=form,
        tools=[name for name, tool in tools_and_profiles().items() if tool.is_installed() or name == form["tool"]],
        projects=projects,
        hits=hits,
        corrected=corrected,
        listing=listing,
        error=error,
        limit=limit,
        next_limit=limit + PAGE,
        marked=lambda text: marked(text, terms),
        first_match=lambda text: next((text[start:end] for start, end in spans(text, terms)), None),
    )


def marked(text: str, terms: list[Term]) -> Markup:
    """Escape a redacted text, and mark each match in it."""
    pieces = []
    position = 0
    for start, end in sorted(spans(text, terms)):
        start = max(start, position)  # matches may overlap
        if end > start:
            pieces += [escape(text[position:start]), Markup("<mark>{}</mark>").format(text[start:end])]
            position = end
    return Markup().join([*pieces, text[position:]])


def _with_last_word_open(typed: str) -> str:
    """Make the word that is still being typed a prefix. A space or a closing quote ends the word."""
    last_letters = typed[-MIN_PREFIX:]
    is_open = len(last_letters) == MIN_PREFIX and last_letters.isalnum() and typed.count('"') % 2 == 0
    return f"{typed}*" if is_open else typed
