"""The record of what a probe or an agent found."""

import hashlib
import os
import time
from typing import Literal, NamedTuple

from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.terminal import one_line

SEVERITIES = ("critical", "high", "medium", "low")
STATES = ("open", "filed", "dismissed")
MAX_TITLE = 160
ID_LENGTH = 10
SECONDS_PER_DAY = 86_400


class Finding(NamedTuple):
    """One piece of forgotten work."""

    id: str
    probe: str
    severity: str
    file: str | None  # A path from the repository's root. None for a branch, an issue or CI.
    line: int | None
    title: str
    detail: str = ""
    state: Literal["open", "filed", "dismissed"] = "open"
    issue: int | None = None  # The number and address of its issue, once it is filed.
    url: str | None = None

    def place(self) -> str:
        """Return "file:line", or nothing if the finding is not about a file."""
        return f"{self.file}:{self.line}" if self.file else ""

    def rank(self) -> tuple[int, int, str, int]:
        """Return a sort key: open findings first, then the most severe, then by place."""
        return STATES.index(self.state), SEVERITIES.index(self.severity), self.file or "", self.line or 0


def id_of(*parts: object) -> str:
    """Hash `parts` into an id that is the same on every run and machine."""
    joined = "\0".join(str(part) for part in parts)
    return hashlib.sha256(joined.encode(errors="replace")).hexdigest()[:ID_LENGTH]


def title_of(text: str) -> str:
    """Turn any text into a short title of one line, without secrets."""
    # Redact before cutting, since half a secret would not be recognised.
    redacted = Redactor(os.environ).text(well_formed(text))
    title = one_line(redacted)
    if len(title) <= MAX_TITLE:
        return title
    return title[: MAX_TITLE - 1] + "…"


def finding_without_file(*, probe: str, key: str, severity: str, title: str, detail: str = "") -> Finding:
    """Make a finding about a branch, an issue or CI. `key` tells it from the probe's other findings."""
    return Finding(
        id=id_of(probe, key), probe=probe, severity=severity, file=None, line=None, title=title_of(title), detail=detail
    )


def days_since(timestamp: int) -> int:
    """Return the whole days that have passed since a Unix time."""
    return int(time.time() - timestamp) // SECONDS_PER_DAY
