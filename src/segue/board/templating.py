"""Fill the templates. Every text that a template prints is redacted, made inert and escaped, with no step to forget."""

import os
import re
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse

from segue.board import addresses, markup
from segue.conversation import labels
from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.terminal import inert
from segue.core.wording import counted
from segue.tools.registry import ENTRIES
from segue.tools.tool import base_name

HUES = 8  # board.css has a colour for each
CACHED_LENGTH = 200  # short texts, such as labels, repeat often
HIDDEN_ALIAS = "<REDACTED:alias>"
LABELS = {entry.name: entry.label for entry in ENTRIES}


def make_templates(is_demo: bool) -> Environment:
    """Return the templates, with the functions that they use."""
    redactor = Redactor(os.environ)

    def clean(text: str) -> str:
        return inert(redactor.text(well_formed(text)))

    clean_short_text = lru_cache(maxsize=4096)(clean)

    def finalize(value: object) -> object:
        if isinstance(value, Markup | int | float):
            return value
        text = "" if value is None else str(value)
        return clean_short_text(text) if len(text) <= CACHED_LENGTH else clean(text)

    templates = Environment(
        loader=PackageLoader("segue.board"),
        autoescape=True,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(address=addresses.address, counted=counted, is_demo=is_demo)
    templates.filters.update(
        ago=ago,
        clock=clock,
        dollars=labels.dollars,
        duration=duration,
        from_now=from_now,
        home_path=home_path,
        hue=hue,
        markdown=lambda text: markup.markdown(clean(text)),
        project=labels.project,
        project_key=addresses.project_key,
        short_id=labels.short_id,
        tokens=labels.token_count,
        tool_label=tool_label,
        without_tags=without_tags,
    )
    return templates


def render(request: Request, template: str, **values: object) -> HTMLResponse:
    """Answer a request with a filled template."""
    templates: Environment = request.app.state.templates
    page = templates.get_template(template).render(values)
    return HTMLResponse(page.encode(errors="replace"))


def without_job_aliases(page: HTMLResponse, aliases: set[str]) -> HTMLResponse:
    """Replace the private names of hosted jobs, wherever a page quotes them."""
    html = bytes(page.body).decode()
    for alias in aliases:
        html = html.replace(escape(alias), escape(HIDDEN_ALIAS))
    return HTMLResponse(html)


def tool_label(name: str) -> str:
    """Return a tool's name for people, as in "Claude Code (work)"."""
    label = LABELS.get(base_name(name), name)
    _, _, profile = name.partition(":")
    return f"{label} ({profile})" if profile and label != name else label


def hue(tool_name: str) -> str:
    """Return the CSS class that gives a tool the same colour on every page."""
    names = list(LABELS)
    name = base_name(tool_name)
    return f"hue-{names.index(name) % HUES}" if name in names else "hue-none"


def without_tags(text: str) -> str:
    """Remove the tags that tools put around injected text, for a preview."""
    return re.sub(r"</?[a-z][a-z_-]*>", " ", text).strip()


def ago(time: datetime) -> str:
    """Say how long ago a time was, as in "3d ago" or "just now"."""
    age = labels.age(time)
    return "just now" if age == "now" else f"{age} ago"


def from_now(time: datetime) -> str:
    """Say how far off a time is, as in "in 2h 5m"."""
    seconds = (time - datetime.now(UTC)).total_seconds()
    return f"in {duration(seconds)}" if seconds >= 60 else "now"


def duration(seconds: float) -> str:
    """Write a length of time in at most two units, as in "2d 4h", "3m" or "12s"."""
    minutes = int(seconds // 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m" if minutes else f"{seconds:.0f}s"


def clock(time: datetime) -> str:
    """Write a local date and time. The year is left out if it is this year."""
    local = time.astimezone()
    year = "" if local.year == datetime.now().year else f" {local.year}"
    return f"{local:%b} {local.day}{year}, {local:%H:%M}"


def home_path(path: object) -> str:
    """Write a path with ~ for the home folder."""
    text = str(path)
    home = f"{Path.home()}{os.sep}"
    return f"~{os.sep}{text.removeprefix(home)}" if text.startswith(home) else text
