"""The one taxonomy of labels."""

import re

from segue.core.errors import SegueError, suggestion

AREAS = "frontend backend database ai security testing ci infrastructure compliance docs".split()
TYPES = "bug feature enhancement refactor chore documentation epic discovery carryover broken-window".split()
STATUS_PREFIX, BUILDER_PREFIX = "status:", "builder:"
COLOURS = {
    "priority::critical": "b60205",
    "priority::high": "d93f0b",
    "priority::medium": "fbca04",
    "priority::low": "c2e0c6",
    **dict.fromkeys((f"{STATUS_PREFIX}{each}" for each in ("ready", "in-progress", "review", "blocked")), "0e8a16"),
    **dict.fromkeys((f"area:{each}" for each in AREAS), "1d76db"),
    **dict.fromkeys(TYPES, "5319e7"),
    "from:segue": "ededed",
}


def label_named(name: str) -> str:
    """As the taxonomy spells it. Two colons make a priority exclusive in GitLab, but people also type one."""
    typed = re.sub(" ?::? ?", ":", " ".join(name.lower().replace("_", " ").split()))
    typed = typed.replace(" ", "-").removeprefix("type:")
    if found := next((each for each in COLOURS if each.replace("::", ":") == typed), None):
        return found
    raise SegueError("usage", f"{name} is not one of Segue's labels.", suggestion(typed, list(COLOURS)))
