"""What a probe or an agent found."""

import hashlib
import os
from typing import Literal, NamedTuple

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.terminal import one_line

SEVERITIES = ("critical", "high", "medium", "low")
STATES = ("open", "filed", "dismissed")
MAX_TITLE = 160


class Finding(NamedTuple):
    """`file` is a path from the repository's root. `issue` and `url` are set once it is filed."""

    id: str
    probe: str
    severity: str
    file: str | None
    line: int | None
    title: str
    detail: str = ""
    state: Literal["open", "filed", "dismissed"] = "open"
    issue: int | None = None
    url: str | None = None

    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file else ""

    def rank(self) -> tuple[int, int, str, int]:
        return STATES.index(self.state), SEVERITIES.index(self.severity), self.file or "", self.line or 0


def id_of(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:10]


def title_of(text: str) -> str:
    """Redacted before it is cut, since half a secret is not known for one."""
    text = one_line(Redactor(os.environ).text(well_formed(text)))
    return text if len(text) <= MAX_TITLE else f"{text[: MAX_TITLE - 1]}…"


def unplaced(probe: str, key: str, severity: str, title: str, detail: str = "") -> Finding:
    """One that is not about a file."""
    return Finding(id_of(probe, key), probe, severity, None, None, title_of(title), detail)
