"""Decide whether a pull request has the verdicts that it needs. No rule is taken from the working copy."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.forge.protocol import Forge, IneffectiveStatusError, PullRequest, StatusState
from segue.session.independence import is_reviewed
from segue.session.lease import Folder
from segue.work.pulls.review_state import ReviewState, must_review_each_other, require_open_pull, review_state_of

MAX_OPEN_PULLS = 2000
PARALLEL_REQUESTS = 4


class MergeCheck(NamedTuple):
    """Whether a pull request may be merged, and why."""

    number: int
    title: str
    url: str
    head: str
    state: StatusState
    reason: str
    # `pass`, `block`, `missing` or `builder`, for each reviewer that is required or has given a verdict.
    reviewers: dict[str, str]
    applied: bool = False
    advice: Mapping[str, str] = {}  # `pass` or `block`, for each review service whose verdict does not count.
    warning: str | None = None  # Why the status was not set, although `apply` was given.


def merge_check(pr: int, *, apply: bool = False, cwd: Folder = None) -> MergeCheck:
    """Decide whether pull request number `pr` has the verdicts that its base branch requires.

    With `apply`, also set the commit status `segue/merge-check` on the head that was judged.
    """
    workcopy = WorkCopy.at(cwd)
    forge = forge_of(workcopy)
    pull = require_open_pull(forge, pr)
    check = _check_pull(workcopy, forge, pull)

    if check.state == "success":
        # A status belongs to a commit. A pull request into a lax branch must not pass one into a strict branch.
        for other_pull in forge.pulls(MAX_OPEN_PULLS):
            if other_pull.head != pull.head or other_pull.number == pr:
                continue
            other = _check_pull(workcopy, forge, other_pull)
            if other.state != "success":
                reason = f"Pull request {other.number} has this head too. {other.reason}"
                check = check._replace(state=other.state, reason=reason)

    if forge.pull(pr).head != pull.head:  # The commits that were read may belong to the new head.
        raise SegueError("head_changed", f"Pull request {pr} got a new commit during the check.", "Run this again.")
    if apply:
        try:
            forge.set_status(pull, check.state, check.reason)
        except IneffectiveStatusError as error:
            return check._replace(warning=f"The commit status is not set. {error.message} {error.hint}")
    return check._replace(applied=apply)


def open_pulls(workcopy: WorkCopy, forge: Forge, limit: int) -> list[MergeCheck]:
    """Check the most recently updated open pull requests. One that cannot be checked is shown as pending."""

    def check_or_explain(pull: PullRequest) -> MergeCheck:
        try:
            return _check_pull(workcopy, forge, pull)
        except SegueError as error:
            return _result(pull, "pending", error.message, reviewers={})

    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(check_or_explain, forge.pulls(limit)))


def _check_pull(workcopy: WorkCopy, forge: Forge, pull: PullRequest) -> MergeCheck:
    review_state = review_state_of(workcopy, forge, pull)
    reviewers = _status_by_reviewer(review_state)
    state, reason = _decide(review_state, reviewers)
    advice = {
        review.service: review.verdict
        for review in review_state.services
        if review.verdict and review.service not in review_state.required
    }
    return _result(pull, state, reason, reviewers)._replace(advice=advice)


def _status_by_reviewer(review_state: ReviewState) -> dict[str, str]:
    """Return `pass`, `block`, `missing` or `builder` for each reviewer.

    A block stands even if its reviewer is said to be a builder, since anyone can write a trailer.
    """
    builders = review_state.builders
    if must_review_each_other(review_state.required, builders):
        builders = set()  # Each builder is a reviewer of the others' work.
    statuses = {name: "builder" if name in builders else "missing" for name in review_state.required}
    for mark in review_state.verdicts:
        if mark.advisory or statuses.get(mark.reviewer) == "block":
            continue
        passes_own_work = mark.verdict == "pass" and mark.reviewer in builders
        statuses[mark.reviewer] = "builder" if passes_own_work else mark.verdict
    for review in review_state.services:
        if review.verdict and statuses.get(review.service) == "missing":
            statuses[review.service] = review.verdict
    return statuses


def _decide(review_state: ReviewState, reviewers: dict[str, str]) -> tuple[StatusState, str]:
    """Return the commit status and the reason for it. The first rule that applies decides."""

    def names_with(wanted: str) -> str:
        return ", ".join(name for name, status in reviewers.items() if status == wanted)

    if blockers := names_with("block"):
        return "failure", f"Blocked by {blockers}."
    required = review_state.required
    cannot_be_reviewed = len(required) == 1 and review_state.builders.issuperset(required)
    if cannot_be_reviewed and not review_state.approvers:
        return "failure", "Every required reviewer built some of this change."
    if review_state.obstacle:
        return "pending", review_state.obstacle

    missing = names_with("missing")
    passed_by = [name for name, status in reviewers.items() if status == "pass"]
    if not missing and is_reviewed(review_state.builders, passed_by):
        return "success", f"Passed by {names_with('pass')}."
    if review_state.approvers:
        return "success", f"Approved by {', '.join(review_state.approvers)}."
    if missing:
        return "pending", f"This head needs a verdict from {missing}."
    if passed_by:
        return "pending", f"The work of {passed_by[0]} needs a verdict from another reviewer."
    if len(review_state.builders) > 1:
        return "pending", "This head needs a verdict from a reviewer that did not build it, or from two that did."
    return "pending", "This head needs a verdict from a reviewer that did not build it."


def _result(pull: PullRequest, state: StatusState, reason: str, reviewers: dict[str, str]) -> MergeCheck:
    return MergeCheck(
        number=pull.number,
        title=pull.title,
        url=pull.url,
        head=pull.head,
        state=state,
        reason=reason,
        reviewers=reviewers,
    )
