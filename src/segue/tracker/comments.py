"""A comment as Jira takes it: plain text nodes, in which no markup or mention is live, and a marker."""

import re
from hashlib import sha256
from typing import Any

from segue.core.errors import SegueError, cause
from segue.core.terminal import inert
from segue.tracker.access import without_secrets

MAX_LENGTH = 32_000  # Jira takes 32,767, and the marker needs room


def read_comment(path: str) -> str:
    """Read a comment from a file, stopping just past the length limit so that `cleaned` can refuse it."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read(MAX_LENGTH + 1)
    except (OSError, ValueError) as error:
        raise SegueError("usage", f"Cannot read the comment: {cause(error)}", "Name a text file in UTF-8.") from None


def cleaned(text: str) -> str:
    """Return a comment as it will be posted: without secrets, control codes or trailing spaces.

    The same words give the same text, and so the same marker, however their lines end.
    """
    _check_length(text)  # before redacting, which takes time on a huge text
    unix_text = "\n".join(text.removeprefix("\ufeff").splitlines())
    safe_text = without_secrets(inert(unix_text))
    lines = [line.rstrip() for line in safe_text.split("\n")]
    comment = "\n".join(lines).strip("\n")
    if not comment:
        raise SegueError("usage", "The comment is empty.", "Give it some text.")
    _check_length(comment)  # redacting can make it longer
    return comment


def marker(text: str) -> str:
    """Return the comment's last line, by which Segue later sees that this text was posted."""
    text_hash = sha256(text.encode()).hexdigest()[:12]
    return f"Posted by Segue (v1-{text_hash})"


def document(text: str) -> dict[str, Any]:
    """Return the comment and its marker in Atlassian's document format."""
    paragraphs = re.split("\n{2,}", text)  # blank lines must go, because the format allows no empty text node
    paragraphs.append(marker(text))
    return {"type": "doc", "version": 1, "content": [_paragraph(paragraph) for paragraph in paragraphs]}


def _paragraph(text: str) -> dict[str, Any]:
    nodes: list[dict[str, str]] = []
    for line in text.split("\n"):
        if nodes:
            nodes.append({"type": "hardBreak"})
        nodes.append({"type": "text", "text": line})
    return {"type": "paragraph", "content": nodes}


def _check_length(text: str) -> None:
    utf16_units = len(text.encode("utf-16-le", "surrogatepass")) // 2  # to be safe, an emoji counts as two
    if utf16_units > MAX_LENGTH:
        raise SegueError("too_large", f"The comment is longer than {MAX_LENGTH:,} characters.", "Shorten it.")
