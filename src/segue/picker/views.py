"""Conversations as styled text. It is built as Text, never parsed as markup."""

from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from segue.conversation import labels
from segue.conversation.model import Context, Message, Part
from segue.conversation.overview import Overview
from segue.conversation.render import blocks
from segue.core.terminal import inert, one_line
from segue.history.filters import Filters
from segue.history.index.snippets import first_match, spans
from segue.history.index.tokens import Term

MATCH = "bold black on yellow"
PROJECT_WIDTH = 12
# The most that the preview shows of one part of a message.
MAX_LINES = 12
MAX_CHARACTERS = 600


def row(about: Overview, terms: list[Term], dates: bool = False) -> Text:
    """Return a conversation's line in the list. With `dates`, the line has a date in place of an age."""
    size = labels.size(about.size) if about.size else ""
    project = one_line(labels.project(about.workspace))[:PROJECT_WIDTH]
    flags = labels.thread_flags(about)
    route = f"({labels.route(about.route)}) " if len(about.route) > 1 else ""
    return Text.assemble(
        (f"{about.tool:<9} ", "cyan"),
        (f"{labels.when(about.updated_at, dates):>4} {size:>7} ", "dim"),
        (f" {project:<{PROJECT_WIDTH}} ", "green"),
        (one_line(route) + " " if route else "", "cyan"),
        (one_line(flags) + " " if flags else "", "magenta"),
        _marked(one_line(about.title), terms),
        no_wrap=True,
        overflow="ellipsis",
    )


def preview(about: Overview, messages: list[Message], terms: list[Term], cost_facts: Sequence[str] = ()) -> Text:
    """Return the preview of a conversation's messages, with the search terms highlighted."""
    text = Text.assemble((_heading(about), "dim"))
    if cost_facts:
        text.append("\n" + one_line(" · ".join(cost_facts)), "dim")
    for message in messages:
        parts: list[Part] = [part for part in message.parts if not isinstance(part, Context)]
        for label, body, _ in blocks(Message(message.role, parts)):
            text.append(f"\n{label or message.role}: ", "dim" if label else "bold cyan")
            text.append(_marked(_window(inert(body).strip(), terms), terms))
    return text


def filter_labels(filters: Filters, without: Sequence[str]) -> list[str]:
    """Describe the filters for the status line, except the tool and the workspace, which keys can change."""
    values = {
        "since": labels.date(filters.since) if filters.since else None,
        "before": labels.date(filters.until) if filters.until else None,
        "branch": filters.branch,
        "file": filters.file,
        "model": filters.model,
        "not": ", ".join(without),
    }
    return [f"{name} {value}" for name, value in values.items() if value]


def _heading(about: Overview) -> str:
    """Say when a conversation was used, where it is, where it came from, and whether it ended on a limit."""
    folder = Path(about.workspace or "workspace unknown")
    if Path.home() in folder.parents:
        folder = "~" / folder.relative_to(Path.home())
    facts = [f"{about.tool} {about.id}", labels.date(about.updated_at), str(folder)]
    if about.copied_from:
        facts.append(f"copied from {about.copied_from.tool} {labels.short_id(about.copied_from.id)}")
    if about.ending and about.ending.kind == "usage_limit":
        resets_at = about.ending.resets_at
        reset = f", resets {resets_at.astimezone():%b %d %H:%M}" if resets_at else ""
        facts.append(f"ended on a usage limit{reset}")
    return one_line(" · ".join(facts))


def _marked(plain: str, terms: list[Term]) -> Text:
    """Highlight the search terms in `plain`."""
    text = Text(plain)
    for start, end in spans(plain, terms):
        text.stylize(MATCH, start, end)
    return text


def _window(body: str, terms: list[Term]) -> str:
    """Return a few lines of `body`, starting just before the first match."""
    match = first_match(body, terms)
    end_of_previous_line = max(body.rfind("\n", 0, match), 0)
    start_of_previous_line = body.rfind("\n", 0, end_of_previous_line) + 1
    start = max(start_of_previous_line, match - MAX_CHARACTERS // 4)
    lines = body[start : start + MAX_CHARACTERS].split("\n")
    shown = "\n".join(lines[:MAX_LINES])

    before = "…" if start > 0 else ""
    after = "…" if start + len(shown) < len(body) else ""
    return before + shown + after
