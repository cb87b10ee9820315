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
from segue.forge.protocol import Forge
from segue.guard.scope import Bounds
from segue.history.caller import callers
from segue.session.journal import amend, last_closed
from segue.session.lease import Folder
from segue.session.participants import participant_named, selection
from segue.work.checking.review import Subject, credited, review_in_worktree
from segue.work.checking.verdicts import Verdict
from segue.work.pulls.review_state import Standing, open_pull, standing_of


class PostedVerdict(NamedTuple):
    """`comment` is `posted` now, there `already`, or `planned` in a preview. `text` is null for another machine's."""

    reviewer: str
    verdict: Literal["pass", "block"]
    counts: bool
    comment: Literal["posted", "already", "planned"]
    text: str | None


class PullReview(NamedTuple):
    number: int
    url: str
    head: str
    verdict: Literal["pass", "block"]
    verdicts: list[PostedVerdict]
    warnings: list[str]


class Kept(msgspec.Struct):
    """Verdicts are kept before they are posted, so that a repeat neither pays for another nor hopes for a kinder."""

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
    """By `participants`, else by each required reviewer that did not build it, else by one independent reviewer.

    A commit that names no builder is taken to be that of `host`, by default the calling agent.
    """
    if Bounds.current():
        raise SegueError("role_ineligible", "A builder may not ask for a pull request's review.", "Finish your task.")
    forge = forge_of(workcopy := WorkCopy.at(cwd).owner())
    vault, name = Vault.own("verdicts"), hashlib.sha256((pull := open_pull(forge, pr)).url.encode()).hexdigest()[:32]
    with vault.locked(name, seconds=1):
        it = standing_of(workcopy, forge, pull)
        if it.obstacle:
            hint = f"In a session with --work-item, run segue context prepare, then: segue context attach --pr {pr}"
            raise SegueError("context_paused", f"The review waits. {it.obstacle}", hint)
        kept, input = vault.read(name, Kept), it.input.revision if it.input else None
        if not (kept and (kept.head, kept.base, kept.input) == (pull.head, pull.base, input)):
            kept = Kept(pull.head, pull.base, input)
        builders = {*it.builders, *kept.builders, *(participant_named(each).product for each in built_by)}
        if not (builders and (credited(pull.body) or all(map(_is_accounted_for, it.messages)))):
            builders |= {participant_named(name).product for name in ([host] if host else [e.name for e in callers()])}
        kept.builders = sorted(builders)
        for names in _wanted(it, kept, participants):
            kept.verdicts.append(_review(workcopy, forge, it, kept.builders, names))
            vault.write(name, kept)
        result = _post(forge, it, kept, apply)
    with suppress(SegueError):  # for `segue next`
        if (
            apply
            and (last := last_closed(workcopy))
            and ((last.closed or {}).get("pull_request") or {}).get("number") == pr
        ):
            amend(workcopy, last, verdict=result.verdict)
    return result


def _is_accounted_for(message: str) -> bool:
    return message.startswith("Merge ") or bool(credited(message))


def _wanted(it: Standing, kept: Kept, participants: Sequence[str] | None) -> list[Sequence[str] | None]:
    """For each review that is still needed, who may give it. None stands for the repository's participants."""
    given = {each.reviewer: each.advisory for each in it.verdicts} | {e.reviewer: e.advisory for e in kept.verdicts}
    chosen = {each.product: each.name for each in selection(participants)} if participants else {}
    if required := [name for name in it.required if name not in kept.builders and (not chosen or name in chosen)]:
        return [[name] for name in required if name not in given]
    if chosen:
        return [] if (chosen.keys() - set(kept.builders) or chosen.keys()) & given.keys() else [participants]
    return [None] if all(given.values()) else []


def _review(
    workcopy: WorkCopy, forge: Forge, it: Standing, builders: list[str], names: Sequence[str] | None
) -> Verdict:
    pull, evidence = it.pull, _evidence(it)
    head, base = (f"refs/segue/pulls/{pull.number}-{os.urandom(4).hex()}/{name}" for name in ("head", "base"))
    try:
        refs = (f"{forge.pull_ref(pull.number)}:{head}", f"refs/heads/{pull.base}:{base}")
        fetch(workcopy.root, *refs)
        if commit_of(workcopy.root, head) != pull.head:
            raise _head_changed(pull.number)
        if not (start := try_git(workcopy.root, "merge-base", base, head)):
            hint = "In a shallow clone, run: git fetch --unshallow"
            raise SegueError("not_found", f"Git cannot tell where it left {pull.base}.", hint)
        purpose = "\n\n".join([pull.title, pull.body[:10_000], *it.messages])
        subject = Subject(start, pull.head, purpose, builders, settings_from=base)
        return review_in_worktree(workcopy, subject, names, evidence)
    finally:
        for ref in (head, base):
            try_git(workcopy.root, "update-ref", "-d", ref)


def _evidence(it: Standing) -> Evidence | None:
    """The verdict will name the input, so the reviewer must really have it, even if context is optional."""
    if not (it.input and it.input.state == "available"):
        return None
    (evidence := evidence_for_revision(it.input.revision)).required = True
    return evidence


def _post(forge: Forge, it: Standing, kept: Kept, apply: bool) -> PullReview:
    pull, warnings = it.pull, []
    posted = {
        each.reviewer: PostedVerdict(each.reviewer, each.verdict, _counts(each, kept), "already", None)
        for each in sorted(it.verdicts, key=lambda each: each.verdict == "block")
    }
    untrusted = {each.body.replace("\r\n", "\n").strip() for each in forge.comments(pull.number) if not each.is_edited}
    for verdict in kept.verdicts:
        mark = VerdictMark(
            1, pull.head, verdict.reviewer, verdict.verdict, verdict.advisory, kept.builders, kept.input, kept.base
        )
        body, earlier = _body(mark, verdict), posted.get(mark.reviewer)
        state: Literal["posted", "already", "planned"] = "posted" if apply else "planned"
        if earlier and earlier.verdict == "block" != mark.verdict:
            continue
        if earlier and earlier.verdict == mark.verdict:
            state = "already"
        elif body in untrusted:
            state = "already"
            warnings.append("Its verdict is posted, but by an author whom the base branch does not trust.")
        elif apply:
            if forge.pull(pull.number).head != pull.head:
                raise _head_changed(pull.number)
            forge.comment(pull.number, body)
        posted[mark.reviewer] = PostedVerdict(mark.reviewer, mark.verdict, _counts(mark, kept), state, verdict.text())
    if not any(each.counts for each in posted.values()):
        warnings.append("No verdict counts towards a merge. Ask a tool that built none of it, with --with.")
    is_blocked = any(each.verdict == "block" and each.counts for each in posted.values())
    return PullReview(pull.number, pull.url, pull.head, "block" if is_blocked else "pass", [*posted.values()], warnings)


def _counts(mark: VerdictMark, kept: Kept) -> bool:
    return not mark.advisory and (mark.verdict == "block" or mark.reviewer not in kept.builders)


def _body(mark: VerdictMark, verdict: Verdict) -> str:
    notes = " It is advice only." * mark.advisory + " It is not independent." * (mark.reviewer in mark.built_by)
    lines = [f"**{mark.verdict.capitalize()}**: the review by {mark.reviewer} of {mark.head}.{notes}"]
    return text.marked("verdict", mark, "\n\n".join(lines + [text.literal(verdict.text())] * bool(verdict.text())))


def _head_changed(number: int) -> SegueError:
    return SegueError("head_changed", f"Pull request {number} has a new head. Nothing was posted.", "Run this again.")
