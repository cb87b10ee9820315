"""When reviews count: every tool's work must be passed by a tool that did not write it.

One reviewer that wrote nothing is enough. So are two of the writers, because each passes the other's work.
"""

from collections.abc import Collection

from segue.session.participants import Participant
from segue.session.roles import RolePolicy, decide


def is_reviewed(writers: Collection[str], passed_by: Collection[str]) -> bool:
    """Say whether passes by these reviewers, all of one commit, cover the work of all of `writers`."""
    reviewers = set(passed_by)
    return bool(reviewers) and all(reviewers - {writer} for writer in writers)


def review_warning(participants: list[Participant], policy: RolePolicy) -> str | None:
    """Say whose work could get no review that counts in a run, or return None if everyone's could.

    Any participant that may build is considered, because a failover can give it work.
    """
    writers = []
    reviewers = set()
    for participant in dict.fromkeys(participants):
        if decide(participant, "builder", policy, is_bounded=True).status == "eligible":
            writers.append(participant.product)
        is_runnable = participant.transport == "local"
        if is_runnable and decide(participant, "reviewer", policy).code == "eligible":
            reviewers.add(participant.product)
    if policy.merge_authority:
        reviewers &= policy.merge_authority

    stuck = [writer for writer in writers if not is_reviewed([writer], reviewers)]
    if not stuck:
        return None
    missing = "tool with merge authority" if policy.merge_authority else "tool"
    return f"No review could count for work by {', '.join(stuck)}, because no other {missing} can review it."
