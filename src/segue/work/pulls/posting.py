"""Review a pull request's head, and post each verdict once."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec

from segue.context.evidence import Evidence, evidence_for_revision
from segue.core.errors import SegueError
from segue.core.git import commit_of, fetch, try_git
from segue.core.vault import Vault
from segue.core.workcopy import WorkCopy
from segue.forge import text
from segue.forge.detect import forge_of
from segue.forge.marks import VerdictMark
from segue.forge.protocol import Forge, PullRequest
from segue.guard.scope import Bounds
from segue.history.caller import callers
from segue.session.independence import is_reviewed
from segue.session.journal import amend, last_closed
from segue.session.lease import Folder
from segue.session.participants import participant_named, selection
from segue.session.settings import session_settings
from segue.work.agents.crew import AllLimited
from segue.work.checking.review import Subject, credited, review_in_worktree
from segue.work.checking.services import APPS, services_among
from segue.work.checking.verdicts import Verdict
from segue.work.pulls.review_state import ReviewState, must_review_each_other, require_open_pull, review_state_of

MAX_DESCRIPTION = 10_000
RECORD_NAME_LENGTH = 32

CommentState = Literal["posted", "already", "planned"]
# Who may give one review. None stands for the repository's participants.
Candidates = Sequence[str] | None


class PostedVerdict(NamedTuple):
    """One reviewer's verdict on a pull request."""

    reviewer: str
    verdict: Literal["pass", "block"]
    counts: bool  # Whether it counts towards a merge.
    comment: CommentState  # It was `posted` now, was there `already`, or is `planned` in a preview.
    text: str | None  # None if the review ran on another machine.


class PullReview(NamedTuple):
    """The verdicts on a pull request's head. `verdict` is `block` if any that counts is a block."""

    number: int
    url: str
    head: str
    verdict: Literal["pass", "block"]
    verdicts: list[PostedVerdict]
    warnings: list[str]


class Kept(msgspec.Struct):
    """The verdicts that this machine got for one head, base branch and input.

    They are saved before they are posted, so that a repeat neither pays for another review nor gets a kinder one.
    """

    head: str
    base: str
    input: str | None
    builders: list[str] = []
    verdicts: list[Verdict] = []


def review_pull(
    pr: int,
    *,
    participants: Sequence[str] | None = None,
    built_by: Sequence[str] = (),
    host: str | None = None,
    apply: bool = False,
    cwd: Folder = None,
) -> PullReview:
    """Get the verdicts that pull request number `pr` still needs. With `apply`, post each as a comment.

    The reviewers are `participants`, or else each required reviewer that did not build the change, or else one
    independent reviewer. If only the builders can review, two of them do. A review service is never asked, but its
    review of the head is read. A commit that names no builder is credited to `host`, by default the calling agent.
    """
    if Bounds.current():
        raise SegueError("role_ineligible", "A builder may not ask for a pull request's review.", "Finish your task.")
    workcopy = WorkCopy.at(cwd).owner()
    forge = forge_of(workcopy)
    vault = Vault.own("verdicts")
    pull = require_open_pull(forge, pr)
    record_name = hashlib.sha256(pull.url.encode()).hexdigest()[:RECORD_NAME_LENGTH]
    names = list(participants or [participant.name for participant in session_settings(workcopy).participants])
    services = services_among(names)
    tools = [participant.name for participant in selection(names) if participant.product not in services]

    with vault.locked(record_name, seconds=1):
        state = review_state_of(workcopy, forge, pull, services)
        if state.obstacle:
            hint = f"In a session with --work-item, run segue context prepare, then: segue context attach --pr {pr}"
            raise SegueError("context_paused", f"The review cannot start yet. {state.obstacle}", hint)

        kept = _still_valid(vault.read(record_name, Kept), state)
        kept.builders = _all_builders(state, kept, built_by, host)
        warnings = _silent_services(state, services)
        limits: list[AllLimited] = []

        def get_verdict(candidates: Candidates) -> None:
            try:
                kept.verdicts.append(_fetch_and_review(workcopy, forge, state, kept.builders, candidates))
            except AllLimited as limited:
                limits.append(limited)  # The other reviewers are still asked.
                warnings.append(_limit_warning(pull, candidates or tools, limited))
            vault.write(record_name, kept)

        if tools or not participants:
            for candidates in _missing_reviews(state, kept, tools if participants else None):
                get_verdict(candidates)
        if second_reviewers := _second_reviewers(state, kept, tools):
            get_verdict(second_reviewers)
        if limits and not (kept.verdicts or state.verdicts):
            raise limits[0]
        result = _post(forge, state, kept, apply)
        result.warnings.extend(warnings)

    if apply:
        _note_in_journal(workcopy, pr, result.verdict)
    return result


def _still_valid(kept: Kept | None, state: ReviewState) -> Kept:
    """Return `kept` if the pull request has not changed since, or else an empty record."""
    pull = state.pull
    revision = state.input.revision if state.input else None
    if kept and (kept.head, kept.base, kept.input) == (pull.head, pull.base, revision):
        return kept
    return Kept(head=pull.head, base=pull.base, input=revision)


def _all_builders(state: ReviewState, kept: Kept, built_by: Sequence[str], host: str | None) -> list[str]:
    """Return the tools that built the change. Work that nobody is credited with is taken to be the caller's."""
    builders = {*state.builders, *kept.builders}
    builders.update(participant_named(name).product for name in built_by)

    commits_are_credited = all(message.startswith("Merge ") or credited(message) for message in state.messages)
    is_all_credited = credited(state.pull.body) or commits_are_credited
    if not (builders and is_all_credited):
        hosts = [host] if host else [tool.name for tool in callers()]
        builders.update(participant_named(name).product for name in hosts)
    return sorted(builders)


def _missing_reviews(state: ReviewState, kept: Kept, participants: Sequence[str] | None) -> list[Candidates]:
    """Return who may give each review that is still needed."""
    is_advisory_by_reviewer = {mark.reviewer: mark.advisory for mark in state.verdicts}
    is_advisory_by_reviewer |= {verdict.reviewer: verdict.advisory for verdict in kept.verdicts}
    have_reviewed = set(is_advisory_by_reviewer)
    chosen = {participant.product for participant in selection(participants)} if participants else set()

    required = [name for name in state.required if name not in APPS]
    if not must_review_each_other(state.required, kept.builders):
        required = [name for name in required if name not in kept.builders]
    if chosen:
        required = [name for name in required if name in chosen]
    if required:
        return [[name] for name in required if name not in have_reviewed]

    if chosen:
        independent = chosen.difference(kept.builders)
        preferred = independent or chosen
        return [] if preferred & have_reviewed else [participants]

    has_binding_verdict = not all(is_advisory_by_reviewer.values())
    return [] if has_binding_verdict else [None]


def _second_reviewers(state: ReviewState, kept: Kept, tools: list[str]) -> list[str]:
    """If only one of several builders has passed the change, return the tools that could review that builder's work."""
    if state.required or not must_review_each_other(state.required, kept.builders):
        return []
    verdicts: list[VerdictMark | Verdict] = [*state.verdicts, *kept.verdicts]
    binding = [verdict for verdict in verdicts if not verdict.advisory]
    reviewers = {verdict.reviewer for verdict in binding}
    if not binding or any(verdict.verdict == "block" for verdict in binding) or is_reviewed(kept.builders, reviewers):
        return []
    others = [participant_named(name) for name in tools]
    return [other.name for other in others if other.product not in reviewers and not other.only_advises]


def _limit_warning(pull: PullRequest, reviewers: Sequence[str], limited: AllLimited) -> str:
    when = f"{limited.until.astimezone():%Y-%m-%d %H:%M %Z}"
    return (
        f"The merge still needs a review by {' or '.join(reviewers)}, which is limited until {when}. "
        f"Then run: segue review --pr {pull.number} --apply"
    )


def _silent_services(state: ReviewState, selected: set[str]) -> list[str]:
    """Return a warning for each selected or required review service that has given no clear verdict on the head."""
    expected = selected | services_among(state.required)
    answered = {review.service for review in state.services if review.verdict}
    return [f"{service} has posted no clear verdict on this head." for service in sorted(expected - answered)]


def _fetch_and_review(
    workcopy: WorkCopy, forge: Forge, state: ReviewState, builders: list[str], candidates: Candidates
) -> Verdict:
    """Fetch the pull request's head and base into temporary refs, and have the difference reviewed."""
    root = workcopy.root
    pull = state.pull
    evidence = _required_evidence(state)
    prefix = f"refs/segue/pulls/{pull.number}-{os.urandom(4).hex()}"
    head_ref = f"{prefix}/head"
    base_ref = f"{prefix}/base"
    try:
        fetch(root, f"{forge.pull_ref(pull.number)}:{head_ref}", f"refs/heads/{pull.base}:{base_ref}")
        if commit_of(root, head_ref) != pull.head:
            raise _head_changed(pull)
        fork_point = try_git(root, "merge-base", base_ref, head_ref)
        if not fork_point:
            hint = "In a shallow clone, run: git fetch --unshallow"
            raise SegueError("not_found", f"Git cannot tell where the pull request left {pull.base}.", hint)
        purpose = "\n\n".join([pull.title, pull.body[:MAX_DESCRIPTION], *state.messages])
        subject = Subject(base=fork_point, commit=pull.head, purpose=purpose, writers=builders, settings_from=base_ref)
        return review_in_worktree(workcopy, subject, candidates, evidence)
    finally:
        try_git(root, "update-ref", "-d", head_ref)
        try_git(root, "update-ref", "-d", base_ref)


def _required_evidence(state: ReviewState) -> Evidence | None:
    """Return the context that is attached to the pull request, if any."""
    if not (state.input and state.input.state == "available"):
        return None
    evidence = evidence_for_revision(state.input.revision)
    # The verdict will name this input, so the reviewer must really have it, even if context is optional.
    evidence.required = True
    return evidence


def _post(forge: Forge, state: ReviewState, kept: Kept, apply: bool) -> PullReview:
    """Post the kept verdicts that the pull request lacks, and return all of its verdicts."""
    pull = state.pull
    warnings = []
    by_reviewer = _verdicts_on_forge(state, kept)
    comments = forge.comments(pull.number)
    existing_bodies = {comment.body.replace("\r\n", "\n").strip() for comment in comments if not comment.is_edited}

    for verdict in kept.verdicts:
        earlier = by_reviewer.get(verdict.reviewer)
        if earlier and earlier.verdict == "block" and verdict.verdict == "pass":
            continue  # A pass never replaces a block of the same head.

        mark = _mark_for(verdict, kept)
        body = _comment_body(mark, verdict)
        comment_state: CommentState
        if earlier and earlier.verdict == verdict.verdict:
            comment_state = "already"
        elif body in existing_bodies:
            comment_state = "already"
            warnings.append("The verdict is posted, but by an author whom the base branch does not trust.")
        elif apply:
            if forge.pull(pull.number).head != pull.head:
                raise _head_changed(pull)
            forge.comment(pull.number, body)
            comment_state = "posted"
        else:
            comment_state = "planned"
        by_reviewer[mark.reviewer] = _posted_verdict(mark, kept, comment_state, verdict.text())

    if must_review_each_other(state.required, kept.builders):
        by_reviewer = _counting_each_other(by_reviewer, state, kept)
    for review in state.services:
        if review.verdict:
            counts = review.service in state.required
            by_reviewer[review.service] = PostedVerdict(review.service, review.verdict, counts, "already", review.text)

    counting = [posted.verdict for posted in by_reviewer.values() if posted.counts]
    if not counting:
        warnings.append(_no_verdict_counts(state, kept))
    return PullReview(
        number=pull.number,
        url=pull.url,
        head=pull.head,
        verdict="block" if "block" in counting else "pass",
        verdicts=list(by_reviewer.values()),
        warnings=warnings,
    )


def _no_verdict_counts(state: ReviewState, kept: Kept) -> str:
    if must_review_each_other(state.required, kept.builders):
        builders = " and ".join(kept.builders)
        return f"No verdict counts towards a merge yet. {builders} built the change, so each needs another's pass."
    return "No verdict counts towards a merge. Use --with to ask a tool that built none of the change."


def _counting_each_other(
    by_reviewer: dict[str, PostedVerdict], state: ReviewState, kept: Kept
) -> dict[str, PostedVerdict]:
    """Let the builders' passes count, once every builder's work has been passed by another reviewer."""
    verdicts: list[VerdictMark | Verdict] = [*state.verdicts, *kept.verdicts]
    passed_by = {verdict.reviewer for verdict in verdicts if verdict.verdict == "pass" and not verdict.advisory}
    if not is_reviewed(kept.builders, passed_by):
        return by_reviewer
    return {name: posted._replace(counts=posted.counts or name in passed_by) for name, posted in by_reviewer.items()}


def _verdicts_on_forge(state: ReviewState, kept: Kept) -> dict[str, PostedVerdict]:
    """Return each reviewer's posted verdict. If a reviewer has posted both, the block wins."""
    blocks_last = sorted(state.verdicts, key=lambda mark: mark.verdict == "block")
    return {mark.reviewer: _posted_verdict(mark, kept, "already", None) for mark in blocks_last}


def _posted_verdict(mark: VerdictMark, kept: Kept, comment: CommentState, findings: str | None) -> PostedVerdict:
    passes_own_work = mark.verdict == "pass" and mark.reviewer in kept.builders
    return PostedVerdict(
        reviewer=mark.reviewer,
        verdict=mark.verdict,
        counts=not (mark.advisory or passes_own_work),
        comment=comment,
        text=findings,
    )


def _mark_for(verdict: Verdict, kept: Kept) -> VerdictMark:
    return VerdictMark(
        version=1,
        head=kept.head,
        reviewer=verdict.reviewer,
        verdict=verdict.verdict,
        advisory=verdict.advisory,
        built_by=kept.builders,
        input=kept.input,
        base=kept.base,
    )


def _comment_body(mark: VerdictMark, verdict: Verdict) -> str:
    """Return the comment for a verdict: a hidden mark that Segue reads back, and then the text for people."""
    body = f"**{mark.verdict.capitalize()}**: the review by {mark.reviewer} of {mark.head}."
    if mark.advisory:
        body += " It is advice only."
    if mark.reviewer in mark.built_by:
        body += " It is not independent."
    if findings := verdict.text():
        body += f"\n\n{text.literal(findings)}"
    return text.marked("verdict", mark, body)


def _note_in_journal(workcopy: WorkCopy, number: int, verdict: str) -> None:
    """Note the verdict for `segue next`, if the last closed session opened this pull request."""
    with suppress(SegueError):  # The verdict is posted, so a damaged journal must not make this look like a failure.
        journal = last_closed(workcopy)
        if not (journal and journal.closed):
            return
        session_pull = journal.closed.get("pull_request") or {}
        if session_pull.get("number") == number:
            amend(workcopy, journal, verdict=verdict)


def _head_changed(pull: PullRequest) -> SegueError:
    message = f"Pull request {pull.number} has a new head. Nothing was posted."
    return SegueError("head_changed", message, "Run this again.")
