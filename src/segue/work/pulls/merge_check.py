"""Decide whether a pull request has the verdicts that it needs. No rule is taken from the working copy."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.forge.protocol import Forge, PullRequest, StatusState
from segue.session.lease import Folder
from segue.work.pulls.review_state import Standing, open_pull, standing_of

MAX_OPEN = 2000


class MergeCheck(NamedTuple):
    """`reviewers` has `pass`, `block`, `missing` or `builder` for each that is required or has given a verdict."""

    number: int
    title: str
    url: str
    head: str
    state: StatusState
    reason: str
    reviewers: dict[str, str]
    applied: bool = False


def merge_check(pr: int, *, apply: bool = False, cwd: Folder = None) -> MergeCheck:
    """With `apply`, the result becomes the commit status `segue/merge-check` of the head that was judged."""
    forge = forge_of(workcopy := WorkCopy.at(cwd))
    check = judge(standing_of(workcopy, forge, pull := open_pull(forge, pr)))
    if check.state == "success":  # a status is the commit's, so a lax base must not answer for a strict one
        twins = (each for each in forge.pulls(MAX_OPEN) if each.head == pull.head and each.number != pr)
        for other in (judge(standing_of(workcopy, forge, each)) for each in twins):
            if other.state != "success":
                check = check._replace(
                    state=other.state, reason=f"Pull request {other.number} has this head too. {other.reason}"
                )
    if forge.pull(pr).head != pull.head:  # then the commits that were read may be another head's
        raise SegueError("head_changed", f"Pull request {pr} got a new commit meanwhile.", "Run this again.")
    if apply:
        forge.set_status(pull, check.state, check.reason)
    return check._replace(applied=apply)


def open_pulls(workcopy: WorkCopy, forge: Forge, limit: int) -> list[MergeCheck]:
    def judged(pull: PullRequest) -> MergeCheck:
        try:
            return judge(standing_of(workcopy, forge, pull))
        except SegueError as error:
            return MergeCheck(pull.number, pull.title, pull.url, pull.head, "pending", error.message, {})

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(judged, forge.pulls(limit)))


def judge(it: Standing) -> MergeCheck:
    """A block stands even if its reviewer is said to be a builder, since anyone can write a trailer."""
    reviewers = {name: "builder" if name in it.builders else "missing" for name in it.required}
    for each in (each for each in it.verdicts if not each.advisory and reviewers.get(each.reviewer) != "block"):
        is_own = each.reviewer in it.builders and each.verdict == "pass"
        reviewers[each.reviewer] = "builder" if is_own else each.verdict
    return MergeCheck(it.pull.number, it.pull.title, it.pull.url, it.pull.head, *_decision(it, reviewers), reviewers)


def _decision(it: Standing, reviewers: dict[str, str]) -> tuple[StatusState, str]:
    def those(state: str) -> str:
        return ", ".join(name for name, its in reviewers.items() if its == state)

    if those("block"):
        return "failure", f"Blocked by {those('block')}."
    if it.required and it.builders.issuperset(it.required):
        return "failure", "Every required reviewer built some of this change."
    if it.obstacle:
        return "pending", it.obstacle
    if those("missing") or not those("pass"):
        return "pending", f"This head needs a verdict from {those('missing') or 'a reviewer that did not build it'}."
    return "success", f"Passed by {those('pass')}."
