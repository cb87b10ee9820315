"""Where a pull request's review stands, by its base branch's rules and its trusted comments."""

from collections.abc import Collection
from typing import NamedTuple

from segue.context.policy import context_policy
from segue.context.sessions import local_obstacle
from segue.core.errors import SegueError
from segue.core.settings import Settings
from segue.core.workcopy import WorkCopy
from segue.forge.labels import BUILDER_PREFIX
from segue.forge.marks import InputMark, Marks, VerdictMark, base_settings, marks_of
from segue.forge.protocol import Forge, PullRequest
from segue.forge.trust import KEYS, trust_in
from segue.session.participants import participant_named
from segue.work.checking.review import TRAILER, credited
from segue.work.checking.services import ServiceReview, selected_services, service_reviews


class ReviewState(NamedTuple):
    """Who must review a pull request, who built it, and which verdicts it has."""

    pull: PullRequest
    messages: list[str]  # The messages of its commits.
    required: list[str]  # The reviewers that the base branch requires.
    builders: set[str]
    verdicts: list[VerdictMark]  # Only those for the current head, base branch and input.
    input: InputMark | None  # The private context that a reviewer must have.
    obstacle: str | None  # Why no review can count now.
    services: list[ServiceReview]  # What review services say about the head. Only a required service counts.
    approvers: list[str]  # The people whose approval of the head counts.


def must_review_each_other(required: list[str], builders: Collection[str]) -> bool:
    """Say whether builders' passes count, each for the other builders' work.

    That takes two builders or more. If reviewers are required, it takes two or more who all built some of the change.
    """
    if required:
        return len(required) > 1 and all(name in builders for name in required)
    return len(builders) > 1


def review_state_of(workcopy: WorkCopy, forge: Forge, pull: PullRequest, services: Collection[str] = ()) -> ReviewState:
    """Read a pull request's rules, commits and comments from the forge.

    Also read the reviews by `services`, and by the review services that the base branch has selected.
    """
    rules = base_settings(forge, pull)
    marks = marks_of(forge, pull, rules)
    messages = forge.commit_messages(pull.number)

    latest_input = marks.inputs[-1] if marks.inputs else None
    revision = latest_input.revision if latest_input else None
    current = (pull.head, pull.base, revision)
    verdicts = [mark for mark in marks.verdicts if (mark.head, mark.base, mark.input) == current]

    labels_as_trailers = [f"{TRAILER}: {label}" for label in pull.labels if label.lower().startswith(BUILDER_PREFIX)]
    builders = credited("\n".join([*messages, pull.body, *labels_as_trailers]))
    for mark in verdicts:
        builders.update(mark.built_by)

    obstacle = _context_obstacle(pull, marks, rules) or local_obstacle(workcopy, pull, latest_input)
    return ReviewState(
        pull=pull,
        messages=messages,
        required=_required_reviewers(rules),
        builders=builders,
        verdicts=verdicts,
        input=latest_input,
        obstacle=obstacle,
        services=service_reviews(forge, pull, rules, selected_services(rules).union(services)),
        approvers=_approvers(forge, pull, rules),
    )


def require_open_pull(forge: Forge, number: int) -> PullRequest:
    """Return the pull request, or raise `not_open` if it is closed or merged."""
    pull = forge.pull(number)
    if pull.state != "open":
        raise SegueError("not_open", f"Pull request {number} is {pull.state}.", "Name an open pull request.")
    return pull


def _approvers(forge: Forge, pull: PullRequest, rules: Settings) -> list[str]:
    """Return the trusted people who have approved the head, if the base branch counts approvals.

    The pull request's own author does not count, because an agent may be using that account.
    """
    if not rules.section("forge", KEYS).values.get("count_approvals"):
        return []
    is_trusted = trust_in(forge, rules)
    last_decisions = {review.author: review for review in forge.reviews(pull) if review.state != "commented"}
    approvers = []
    for author, review in last_decisions.items():
        approves_head = review.state == "approved" and review.commit == pull.head
        is_another_person = not review.is_by_bot and author != pull.author
        if author and approves_head and is_another_person and is_trusted(author):
            approvers.append(author)
    return approvers


def _required_reviewers(rules: Settings) -> list[str]:
    """Return the tools in `[forge] required_reviewers`, or else those in `merge_authority`."""
    table = rules.section("forge", KEYS)
    key = "required_reviewers"
    if key not in table.values:
        table = Settings(rules.path, rules.values, source=rules.source)
        key = "merge_authority"
        if not isinstance(table.values.get(key, []), list):
            raise table.invalid(key, "must be a list in brackets", "Fix it on the base branch.")

    names = table.texts(key)
    try:
        reviewers = [participant_named(name) for name in names]
    except SegueError as error:
        raise table.invalid(key, f"is wrong: {error.message.rstrip('.')}", error.hint or "") from None
    for reviewer in reviewers:
        if reviewer.only_advises:
            raise table.invalid(key, f"names {reviewer.name}, which may only advise", "Take it off the list.")
    return list(dict.fromkeys(reviewer.product for reviewer in reviewers))


def _context_obstacle(pull: PullRequest, marks: Marks, rules: Settings) -> str | None:
    """Return what is wrong with the context that is attached to the pull request, or None if nothing is."""
    policy = context_policy(rules)
    is_required = bool(policy and policy.required)
    if marks.is_input_spoilt:
        return "The comment that attached its context was edited. Attach it again."
    if not marks.inputs:
        return "Context is required. Attach it, in a session with the work item." if is_required else None

    latest = marks.inputs[-1]
    if latest.head != pull.head:
        return "Its context is attached to an earlier head. Attach it again."
    if latest.state == "required_unavailable" or (is_required and latest.state != "available"):
        return "Context is required, and is declared unavailable."
    return None
