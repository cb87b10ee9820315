"""Keep other people's words inert on a forge, and tell Segue's own marks from them."""

import os
import re
from typing import TypeVar

import msgspec

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.terminal import inert, one_line

Facts = TypeVar("Facts")
MAX_TITLE, MAX_BLOCK = 200, 50_000
BREAK = "\u2060"  # invisible, and parts a sign from its word


def title(text: str) -> str:
    whole = Redactor(os.environ).text(well_formed(inert(text)))  # a secret of several lines, before they are joined
    return _defused(one_line(whole))[:MAX_TITLE]


def literal(text: str, limit: int = MAX_BLOCK) -> str:
    """A code block that the text cannot end. It is defused too, in case a reader does not honour the block."""
    body = re.sub("`{3,}", lambda run: BREAK.join(run[0]), _defused(inert(text)).strip("\n"))
    return f"```text\n{body[:limit]}{' [cut]' * (len(body) > limit)}\n```"


def marked(kind: str, facts: object, body: str) -> str:
    """A mark counts only as the very first line, where no quoted text can be."""
    encoded = msgspec.json.encode(facts).decode().replace(">", "\\u003e").replace("@", "\\u0040")
    return f"<!-- segue-{kind} {encoded} -->\n{body}"


def mark_of(kind: str, text: str, shape: type[Facts]) -> Facts | None:
    found = re.match(rf"<!-- segue-{kind} (.*) -->\r?$", text.partition("\n")[0])
    try:
        return msgspec.json.decode(well_formed(found[1]), type=shape) if found else None
    except (msgspec.DecodeError, RecursionError):
        return None


def _defused(text: str) -> str:
    """No secret, mention, link to an issue, quick action or mark."""
    text = Redactor(os.environ).text(well_formed(text))
    text = re.sub(r"(?i)(@|<(?=!--)|(?:[#!]|\bG[HL]-|/(?:issues|pull|work_items)/)(?=\d))", rf"\1{BREAK}", text)
    return re.sub(r"(?m)^([^\S\n]*)/", rf"\1{BREAK}/", text)
