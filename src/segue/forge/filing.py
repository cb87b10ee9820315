"""File issues so that a repeat never doubles one."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from segue.forge import text
from segue.forge.protocol import Forge, Issue

LABEL = "from:segue"


class Draft(NamedTuple):
    """`key` says which issue this is, however it is worded. `title` and `body` may be anyone's words."""

    key: str
    title: str
    body: str
    labels: Sequence[str]


def file_once(forge: Forge, drafts: Sequence[Draft]) -> list[Issue]:
    """The issue of each draft. One that was filed before, even if it is closed now, is not filed again."""
    earlier = forge.issues(None, LABEL, closed_too=True) if drafts else []
    known = {text.mark_of("issue", each.body, str): each for each in earlier}
    filed = []
    for draft in drafts:
        if (key := hashlib.sha256(draft.key.encode(errors="replace")).hexdigest()[:20]) not in known:
            body = text.marked("issue", key, text.literal(draft.body))
            known[key] = forge.file_issue(text.title(draft.title), body, [*draft.labels, LABEL])
        filed.append(known[key])
    return filed
