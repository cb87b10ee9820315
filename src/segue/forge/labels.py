"""The labels that Segue uses, and their colours."""

import re

from segue.core.errors import SegueError, suggestion

AREAS = "frontend backend database ai security testing ci infrastructure compliance docs".split()
TYPES = "bug feature enhancement refactor chore documentation epic discovery carryover broken-window".split()
STATUSES = ("ready", "in-progress", "review", "blocked")
STATUS_PREFIX = "status:"
BUILDER_PREFIX = "builder:"
COLOURS = {
    "priority::critical": "b60205",
    "priority::high": "d93f0b",
    "priority::medium": "fbca04",
    "priority::low": "c2e0c6",
    **{f"{STATUS_PREFIX}{status}": "0e8a16" for status in STATUSES},
    **{f"area:{area}": "1d76db" for area in AREAS},
    **dict.fromkeys(TYPES, "5319e7"),
    "from:segue": "ededed",
}


def label_named(name: str) -> str:
    """Return Segue's spelling of a typed label, such as `priority::high` for "Priority: High"."""
    words = name.lower().replace("_", " ").split()
    # Two colons make a priority exclusive in GitLab, but people also type one.
    typed = re.sub(" ?::? ?", ":", " ".join(words))
    typed = typed.replace(" ", "-").removeprefix("type:")
    for label in COLOURS:
        if label.replace("::", ":") == typed:
            return label
    raise SegueError("usage", f"{name} is not one of Segue's labels.", suggestion(typed, list(COLOURS)))
