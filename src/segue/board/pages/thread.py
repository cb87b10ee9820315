"""The Thread page, and the pieces that it loads later: more messages, the outline, images and long texts."""

import base64
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from segue.board.addresses import number_parameter
from segue.board.blocks import MAX_TEXT, call_text
from segue.board.templating import render
from segue.board.thread_view import CHUNK, OpenThreads, ThreadView
from segue.conversation.images import FORMATS, valid_image
from segue.conversation.model import Image, Part, ToolCall, ToolResult, images_in
from segue.conversation.overview import Source
from segue.core.errors import SegueError
from segue.core.system import shell_line
from segue.core.terminal import inert
from segue.history.stores import find
from segue.history.threads.members import is_local
from segue.history.usage.conversation_cost import ConversationCost, cost_of
from segue.tools.registry import tools_and_profiles


class Command(NamedTuple):
    """A command that continues the thread in one tool."""

    tool: str
    line: str
    is_installed: bool


def page(request: Request) -> Response:
    """Show a thread from its start, or around the message `at` of the conversation that the address names."""
    tool, id = request.path_params["tool"], request.path_params["id"]
    number = number_parameter(request, "at")
    view = _view(request, fresh=True)
    target = None
    if number is not None:
        member = Source(*find(id, tool).ref.key)
        target = view.timeline.position_of(member, number)
        if target is None:  # the thread has that turn from another member, or has left it behind
            view = _open_threads(request).get(tool, id, alone=True, fresh=True)
            target = view.timeline.position_of(member, number)
    elif "end" in request.query_params and len(view.timeline):
        target = len(view.timeline) - 1

    if target is not None:
        target = view.drawn_at(target)
    return render(
        request,
        "thread.html",
        about=view.timeline.about,
        commands=_commands(view),
        target=target,
        is_target_missing=number is not None and target is None,
        **_chunk(request, view, target or 0),
    )


def messages(request: Request) -> Response:
    """Return the chunk that starts at `start`. With `version`, return nothing unless the thread has changed."""
    known_version = request.query_params.get("version")
    view = _view(request, fresh=known_version is not None)
    if known_version == view.version:
        return Response(status_code=204)
    start = number_parameter(request, "start") or 0
    return render(request, "chunk.html", about=view.timeline.about, target=None, **_chunk(request, view, start))


def outline(request: Request) -> Response:
    """Return the list of prompts and sub-agents. The first screen does not wait for this."""
    view = _view(request)
    return render(request, "outline.html", view=view, alone=_alone_flag(view))


def facts(request: Request) -> Response:
    """Return the cost and other facts. The outline does not wait for these, since prices are slow to load."""
    view = _view(request)
    try:
        cost = cost_of(view.timeline.found)
    except SegueError:  # the thread is still worth showing
        cost = ConversationCost()
    return render(request, "thread_facts.html", view=view, cost=cost)


def image(request: Request) -> Response:
    """Return one image, if its bytes are a PNG, JPEG, GIF or WebP. SVG is never served, since it can hold a script."""
    images = images_in(_part(request))
    index = number_parameter(request, "image") or 0
    checked = valid_image(images[index]) if index < len(images) else None
    if not checked:
        raise SegueError("not_found", "That is not an image that the board can show.")
    picture, _ = checked
    return Response(base64.b64decode(picture.data), media_type=picture.media_type)


def whole_text(request: Request) -> Response:
    """Return all of a text that the page shows only the start of, redacted."""
    part = _part(request)
    if isinstance(part, Image):
        raise SegueError("not_found", "That part is an image, and has no text.")
    if isinstance(part, ToolCall):
        text = call_text(part)
    elif isinstance(part, ToolResult):
        text = part.output
    else:
        text = part.text
    return PlainTextResponse(inert(text).encode(errors="replace"))


def _open_threads(request: Request) -> OpenThreads:
    threads: OpenThreads = request.app.state.threads
    return threads


def _view(request: Request, fresh: bool = False) -> ThreadView:
    alone = "alone" in request.query_params
    return _open_threads(request).get(request.path_params["tool"], request.path_params["id"], alone, fresh)


def _alone_flag(view: ThreadView) -> int | None:
    return 1 if view.timeline.alone else None


def _chunk(request: Request, view: ThreadView, position: int) -> dict[str, object]:
    """Return what the templates need to draw the chunk that has a position in it."""
    last_position = max(len(view.timeline) - 1, 0)
    start = min(position, last_position) // CHUNK * CHUNK
    end = start + CHUNK
    return {
        "view": view,
        "source": Source(request.path_params["tool"], request.path_params["id"]),
        "alone": _alone_flag(view),
        "cards": view.cards(start, end),
        "start": start,
        "earlier": start - CHUNK if start > 0 else None,
        "later": end if end <= last_position else None,
        "max_text": MAX_TEXT,
        "image_types": list(FORMATS.values()),
    }


def _part(request: Request) -> Part:
    """Return the redacted part that the parameters `message` and `part` name."""
    timeline = _view(request).timeline
    position = number_parameter(request, "message") or 0
    index = number_parameter(request, "part") or 0
    parts = timeline.message(position).parts if position < len(timeline) else []
    if index >= len(parts):
        raise SegueError("not_found", "The thread has no such part.", "Reload the thread.")
    return parts[index]


def _commands(view: ThreadView) -> list[Command]:
    """Return a command for each tool that can continue the thread. The thread's own tool is first."""
    about = view.timeline.about
    if about.parent:  # a sub-agent cannot be resumed
        return []
    is_archived = not is_local(view.timeline.found)
    commands = []
    for name, tool in tools_and_profiles().items():
        if name == about.tool and not is_archived:
            words = ["segue", "resume", about.id]
        elif tool.writing == "none":
            continue
        elif is_archived:
            words = ["segue", "archive", "restore", about.id, "--to", name]
        else:
            words = ["segue", "to", name, about.id]
        commands.append(Command(name, shell_line(words), tool.is_installed()))
    return sorted(commands, key=lambda command: (command.tool != about.tool, not command.is_installed))
