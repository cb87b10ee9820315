"""File issues so that repeating a command never creates a duplicate."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from segue.forge import text
from segue.forge.protocol import Forge, Issue

LABEL = "from:segue"
KEY_LENGTH = 20


class Draft(NamedTuple):
    """An issue to file. `key` identifies it, however it is worded. `title` and `body` may be anyone's words."""

    key: str
    title: str
    body: str
    labels: Sequence[str]


class Filing(NamedTuple):
    """A draft's issue, and whether it was filed just now."""

    issue: Issue
    is_new: bool


def file_once(forge: Forge, drafts: Sequence[Draft], closed_too: bool = True) -> list[Filing]:
    """File each draft that was not filed before, and return the issue of every draft.

    With `closed_too`, a draft is not filed again even if its issue has been closed.
    """
    if not drafts:
        return []
    issues = _by_key(forge, closed_too)
    filed_earlier = set(issues)
    filings = []
    for draft in drafts:
        key = _key(draft)
        if key not in issues:
            body = text.marked("issue", key, text.literal(draft.body))
            issues[key] = forge.file_issue(text.title(draft.title), body, [*draft.labels, LABEL])
        filings.append(Filing(issue=issues[key], is_new=key not in filed_earlier))
    return filings


def filed(forge: Forge, drafts: Sequence[Draft]) -> list[Issue]:
    """Return the open issues that were filed for any of these drafts."""
    if not drafts:
        return []
    issues = _by_key(forge, closed_too=False)
    keys = dict.fromkeys(_key(draft) for draft in drafts)
    return [issues[key] for key in keys if key in issues]


def _by_key(forge: Forge, closed_too: bool) -> dict[str | None, Issue]:
    """Return the issues that Segue has filed, by the key in their hidden mark."""
    issues = forge.issues(limit=None, label=LABEL, closed_too=closed_too)
    return {text.mark_of("issue", issue.body, str): issue for issue in issues}


def _key(draft: Draft) -> str:
    return hashlib.sha256(draft.key.encode(errors="replace")).hexdigest()[:KEY_LENGTH]
