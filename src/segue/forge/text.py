"""Keep other people's words inert on a forge, and tell Segue's own marks from them."""

import os
import re
from typing import TypeVar

import msgspec

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.terminal import inert, one_line

Facts = TypeVar("Facts")
MAX_TITLE = 200
MAX_BLOCK = 50_000
BREAK = "\u2060"  # An invisible character. Between a sign and its word, it keeps the forge from acting on them.
# The start of a mention, of a hidden mark, or of a reference to an issue or a pull request.
ACTIVE_SIGN = r"(?i)(@|<(?=!--)|(?:[#!]|\bG[HL]-|/(?:issues|pull|work_items)/)(?=\d))"
QUICK_ACTION = r"(?m)^([^\S\n]*)/"  # GitLab runs a line such as "/close".


def title(text: str) -> str:
    """Turn any text into a safe title of one line."""
    # Redact first: a secret of several lines would not be recognised once they are joined.
    redacted = Redactor(os.environ).text(well_formed(inert(text)))
    return _defused(one_line(redacted))[:MAX_TITLE]


def literal(text: str, limit: int = MAX_BLOCK) -> str:
    """Put `text` in a code block that it cannot end. It is defused too, in case a reader ignores the block."""
    body = _defused(inert(text)).strip("\n")
    body = re.sub("`{3,}", lambda backticks: BREAK.join(backticks[0]), body)
    if len(body) > limit:
        body = f"{body[:limit]} [cut]"
    return f"```text\n{body}\n```"


def quoted(text: str, limit: int) -> str:
    """Quote `text` as Markdown that reads normally, but loads no image, holds no HTML and ends with the quotation."""
    body = _defused(inert(text)).strip()
    body = re.sub(r"(<(?=[A-Za-z/!?])|!(?=\[))", rf"\1{BREAK}", body)
    if len(body) > limit:
        body = f"{body[:limit]} [cut]"
    return "\n".join(f"> {line}".rstrip() for line in body.splitlines())


def marked(kind: str, facts: object, body: str) -> str:
    """Put `facts` before `body` as a hidden mark. It is the very first line, where no quoted text can be."""
    encoded = msgspec.json.encode(facts).decode().replace(">", "\\u003e").replace("@", "\\u0040")
    return f"<!-- segue-{kind} {encoded} -->\n{body}"


def mark_of(kind: str, text: str, shape: type[Facts]) -> Facts | None:
    """Return the facts that `marked` put on the first line, or None if there is no valid mark of this kind."""
    first_line = text.partition("\n")[0]
    match = re.match(rf"<!-- segue-{kind} (.*) -->\r?$", first_line)
    if not match:
        return None
    try:
        return msgspec.json.decode(well_formed(match[1]), type=shape)
    except (msgspec.DecodeError, RecursionError):
        return None


def _defused(text: str) -> str:
    """Redact secrets, and break every mention, link to an issue, quick action and mark."""
    text = Redactor(os.environ).text(well_formed(text))
    text = re.sub(ACTIVE_SIGN, rf"\1{BREAK}", text)
    return re.sub(QUICK_ACTION, rf"\1{BREAK}/", text)
