"""A comment as Jira takes it: plain text nodes, in which no markup or mention is live, and a marker."""

import re
from hashlib import sha256
from typing import Any

from segue.core.errors import SegueError, cause
from segue.core.terminal import inert
from segue.tracker.access import without_secrets

MAX_LENGTH = 32_000  # Jira takes 32,767, and the marker needs room


def read_comment(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read(MAX_LENGTH + 1)
    except (OSError, ValueError) as error:
        raise SegueError("usage", f"Cannot read the comment: {cause(error)}", "Name a text file in UTF-8.") from None


def cleaned(text: str) -> str:
    """The same words give the same text, and so the same marker, however their lines end."""
    _check_length(text)
    lines = without_secrets(inert("\n".join(text.removeprefix("\ufeff").splitlines()))).split("\n")
    if not (text := "\n".join(line.rstrip() for line in lines).strip("\n")):
        raise SegueError("usage", "The comment is empty.", "Give it some text.")
    _check_length(text)
    return text


def marker(text: str) -> str:
    return f"Posted by Segue (v1-{sha256(text.encode()).hexdigest()[:12]})"


def document(text: str) -> dict[str, Any]:
    """In Atlassian's document format, which allows no empty text node."""
    paragraphs = [_paragraph(each) for each in (*re.split("\n{2,}", text), marker(text))]
    return {"type": "doc", "version": 1, "content": paragraphs}


def _paragraph(text: str) -> dict[str, Any]:
    nodes = [node for line in text.split("\n") for node in ({"type": "hardBreak"}, {"type": "text", "text": line})]
    return {"type": "paragraph", "content": nodes[1:]}


def _check_length(text: str) -> None:
    if len(text.encode("utf-16-le", "surrogatepass")) > 2 * MAX_LENGTH:  # to be safe, an emoji counts as two
        raise SegueError("too_large", f"The comment is longer than {MAX_LENGTH:,} characters.", "Shorten it.")
