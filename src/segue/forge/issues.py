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


class Filing(NamedTuple):
    issue: Issue
    is_new: bool


def file_once(forge: Forge, drafts: Sequence[Draft], closed_too: bool = True) -> list[Filing]:
    """The issue of each draft. One that was filed before is not filed again: with `closed_too`, even if closed."""
    known = _by_key(forge, closed_too) if drafts else {}
    earlier = set(known)
    for draft in drafts:
        if (key := _key(draft)) not in known:
            body = text.marked("issue", key, text.literal(draft.body))
            known[key] = forge.file_issue(text.title(draft.title), body, [*draft.labels, LABEL])
    return [Filing(known[key], key not in earlier) for key in map(_key, drafts)]


def filed(forge: Forge, drafts: Sequence[Draft]) -> list[Issue]:
    """The open issues that any of these became."""
    known = _by_key(forge, closed_too=False) if drafts else {}
    return [known[key] for key in dict.fromkeys(map(_key, drafts)) if key in known]


def _by_key(forge: Forge, closed_too: bool) -> dict[str | None, Issue]:
    return {text.mark_of("issue", each.body, str): each for each in forge.issues(None, LABEL, closed_too)}


def _key(draft: Draft) -> str:
    return hashlib.sha256(draft.key.encode(errors="replace")).hexdigest()[:20]
