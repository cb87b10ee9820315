"""Read what review services, such as Greptile, have posted about a pull request's head.

The services write for people, and share no format. So only a clear answer is a verdict, and silence is never a pass.
"""

import re
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from segue.core.errors import SegueError
from segue.core.settings import Settings
from segue.forge.protocol import Forge, LineComment, PullRequest, Review
from segue.forge.trust import KEYS, plain_login
from segue.session.participants import participant_named

# Each service's apps on GitHub. No person can register a name that ends in [bot].
APPS = {
    "cursor-bugbot": ("cursor[bot]",),
    "gitar": ("gitar-bot[bot]", "gitar-ai[bot]"),
    "greptile": ("greptile-apps[bot]",),
    "qodo": ("qodo-code-review[bot]", "qodo-merge-pro[bot]"),
}
FOUND_PROBLEMS = re.compile(r"(?i)\bfound [1-9]\d* (potential |new )?(issue|bug)|\b(bugs|violations|gaps) \([1-9]")
FOUND_NOTHING = re.compile(
    r"(?i)\bfound (no|0) (potential |new )?(issues|bugs)|\bno issues found|files? reviewed, no comments|\bbugs \(0\)"
)


class ServiceReview(NamedTuple):
    """What one service says about a head. `verdict` is None if its words are unclear."""

    service: str
    verdict: Literal["pass", "block"] | None
    text: str


def services_among(names: Iterable[object]) -> set[str]:
    """Return the review services among participants' names. Names that this Segue does not know are skipped."""
    products = set()
    for name in names:
        try:
            products.add(participant_named(str(name)).product)
        except SegueError:
            continue
    return products.intersection(APPS)


def selected_services(rules: Settings) -> set[str]:
    """Return the review services that a base branch's settings name as participants or as reviewers."""
    lists = [
        rules.values.get("participants"),
        rules.values.get("merge_authority"),
        rules.section("forge", KEYS).values.get("required_reviewers"),
    ]
    return services_among(name for names in lists if isinstance(names, list) for name in names)


def service_reviews(forge: Forge, pull: PullRequest, rules: Settings, services: Collection[str]) -> list[ServiceReview]:
    """Return the review of the current head by each of `services` that has posted one."""
    if not (services and pull.head):
        return []
    reviews = [review for review in forge.reviews(pull) if review.commit == pull.head]
    line_comments = [comment for comment in forge.line_comments(pull.number) if comment.commit == pull.head]
    # Some services keep one plain comment up to date, and name in it the commit that they reviewed.
    comments = [comment for comment in forge.comments(pull.number) if pull.head in comment.body]

    found = []
    for service in sorted(services):
        accounts = accounts_of(service, rules)
        own_reviews = [review for review in reviews if (review.author or "").lower() in accounts]
        findings = [comment for comment in line_comments if (comment.author or "").lower() in accounts]
        summaries = [comment.body for comment in comments if (comment.author or "").lower() in accounts]
        summaries += [review.body for review in own_reviews]
        if summaries or findings:
            text = "\n\n".join(filter(None, [*summaries, *(finding.text() for finding in findings)]))
            found.append(ServiceReview(service, _verdict(own_reviews, findings, "\n".join(summaries)), text))
    return found


def accounts_of(service: str, rules: Settings) -> set[str]:
    """Return the accounts that a service posts from. On GitLab each project has its own, which the settings name."""
    table = rules.section("forge", KEYS).section("service_accounts", dict.fromkeys(APPS, str))
    configured = table.values.get(service)
    return {plain_login(configured)} if configured else set(APPS[service])


def _verdict(reviews: list[Review], findings: list[LineComment], summary: str) -> Literal["pass", "block"] | None:
    decisions = [review.state for review in reviews if review.state in ("approved", "changes_requested")]
    if decisions:
        return "pass" if decisions[-1] == "approved" else "block"
    if any(not finding.is_settled for finding in findings) or FOUND_PROBLEMS.search(summary):
        return "block"
    return "pass" if FOUND_NOTHING.search(summary) else None
