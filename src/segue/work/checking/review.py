"""Have a commit reviewed by a participant that wrote none of it."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from segue.context.evidence import Evidence, evidence_for_session
from segue.conversation.private import withheld
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.git import try_git
from segue.core.system import refuse_on_windows
from segue.core.workcopy import WorkCopy
from segue.guard.scope import Bounds
from segue.history.caller import callers
from segue.session.lease import Folder, lease_show
from segue.session.participants import PARTICIPANTS, Participant, selection
from segue.session.roles import decide
from segue.session.settings import session_settings
from segue.tools.runner import Report, Turn
from segue.tools.tool import Tool
from segue.work.agents.crew import Crew
from segue.work.agents.packet_access import packet_for, refusal
from segue.work.agents.turns import new_turn, take_turn
from segue.work.checking.agent_settings import agent_settings_pattern
from segue.work.checking.span import span_of
from segue.work.checking.verdicts import FORM, Answer, Verdict, question, read_answer
from segue.work.settings import run_settings
from segue.work.worktree import Worktree, require_writable_git

TRAILER = "Built-by"
MAX_PURPOSE = 20_000

TakeTurn = Callable[[Tool, Turn], Report]


class Subject(NamedTuple):
    """The change to review: what `commit` adds to `base`, why, and which tools wrote it."""

    base: str
    commit: str
    purpose: str
    writers: Collection[str]
    # A trusted commit to take the agents' settings from. A stranger's own settings could run hooks.
    settings_from: str | None = None


def review(
    ref: str = "HEAD",
    *,
    base: str | None = None,
    participants: Sequence[str] | None = None,
    built_by: Sequence[str] = (),
    cwd: Folder = None,
) -> Verdict:
    """Have one of `participants` review the commits that `ref` adds to `base`, and return the verdict.

    Without `base`, compare with the current branch, or else the nearest trunk, or else the parent of `ref`.
    In that last case only one commit is reviewed, and the verdict's `warnings` say so.

    The reviewer is, if possible, not a writer. The writers are the tools in `built_by`, those in the commits'
    trailers, and the calling agent.
    """
    refuse_on_windows("Running a review")
    here = WorkCopy.at(cwd)
    workcopy = here.owner()
    workcopy.require_git()
    span = span_of(here.root, ref, base)  # In a task's worktree, HEAD means that worktree's HEAD.
    messages = try_git(workcopy.root, "log", "--format=%B", f"{span.base}..{span.commit}") or ""

    writers = credited(messages)
    if built_by:
        writers.update(participant.product for participant in selection(built_by))
    writers.update(tool.name for tool in callers())

    evidence = None
    lease = lease_show(cwd=workcopy.root)
    if lease.state == "active" and lease.session_id:
        evidence = evidence_for_session(workcopy, lease.session_id)

    subject = Subject(base=span.base, commit=span.commit, purpose=messages, writers=writers)
    verdict = review_in_worktree(workcopy, subject, participants, evidence)
    return verdict._replace(warnings=tuple(span.warnings))


def review_in_worktree(
    workcopy: WorkCopy, subject: Subject, participants: Sequence[str] | None, evidence: Evidence | None
) -> Verdict:
    """Check the subject out in a temporary worktree, and have it reviewed there."""
    require_writable_git(workcopy.root)
    settings = session_settings(workcopy)
    stall_seconds = run_settings(workcopy).stall_minutes * 60
    reviewers = selection(participants) if participants else settings.participants
    crew = Crew(reviewers, settings.policy)
    worktree = Worktree(workcopy, f"review-{os.urandom(4).hex()}", None)

    def take(tool: Tool, turn: Turn) -> Report:
        read_only = Bounds(str(worktree.path), ())
        return take_turn(tool, turn, read_only, stall_seconds=stall_seconds)

    try:
        worktree.create(subject.commit)
        if subject.settings_from:
            changed = worktree.changed(subject.settings_from, subject.commit)
            agent_settings = agent_settings_pattern()
            changed_settings = [path for path in changed if agent_settings.search(path)]
            worktree.undo(changed_settings, subject.settings_from)
        review = Review(
            crew=crew, worktree=worktree, take=take, writers=subject.writers, may_advise=True, evidence=evidence
        )
        return review.of(subject.base, subject.commit, subject.purpose[:MAX_PURPOSE])
    finally:
        worktree.remove()


@dataclass
class Review:
    """Ask one reviewer after another, until one gives a readable verdict."""

    crew: Crew
    worktree: Worktree
    take: TakeTurn  # Runs one turn of an agent.
    writers: Collection[str]
    may_advise: bool = False  # Whether a participant that only advises may be asked.
    is_patient: bool = False  # Whether to insist on an independent reviewer that is at its usage limit.
    only: Collection[str] | None = None  # If given, only these products may review.
    evidence: Evidence | None = None  # The private context for the reviewer.
    failed: dict[str, str] = field(default_factory=dict)  # Why each reviewer that was asked gave no verdict.

    def of(self, base: str, commit: str, purpose: str) -> Verdict:
        """Return a verdict on what `commit` adds to `base`. Raise an error when no reviewer is left."""
        diff = self.worktree.git("diff", "--no-color", "--no-ext-diff", "--no-textconv", base, commit)
        files = self.worktree.changed(base, commit)
        prompt = question(withheld(purpose), files, withheld(diff))
        while True:
            reviewer = self._next_reviewer()
            packet = packet_for(self.evidence, reviewer.product)
            report = self._ask(reviewer, f"{prompt}\n\n{packet}" if packet else prompt)
            self.crew.note(reviewer.name, report)

            if report.outcome == "finished":
                if answer := read_answer(report.answer):
                    verdict = self._verdict(reviewer, report, answer, base=base, commit=commit)
                    return _with_private_findings(self.evidence, verdict) if self.evidence and packet else verdict
                self.failed[reviewer.name] = f"{reviewer.name} gave no readable verdict."
            elif report.outcome != "usage_limit":  # The crew keeps track of limits, which pass.
                self.failed[reviewer.name] = f"{reviewer.name} failed ({report.outcome})."

    def _ask(self, reviewer: Participant, prompt: str) -> Report:
        """Run a read-only turn. If the answer is unreadable, ask once more in the same conversation."""
        tool = self.crew.tools[reviewer.name]
        turn = new_turn(prompt, self.worktree.path)._replace(is_read_only=True)
        report = self.take(tool, turn)
        if report.outcome != "finished" or read_answer(report.answer):
            return report
        conversation = tool.store.locate(report.id or "")
        if not conversation:
            return report
        return self.take(tool, turn._replace(prompt=f"That was not readable. {FORM}", resume=conversation))

    def _verdict(self, reviewer: Participant, report: Report, answer: Answer, *, base: str, commit: str) -> Verdict:
        """Turn an answer into a verdict, with any secrets that the reviewer quoted redacted."""
        redactor = Redactor(os.environ)
        findings = [replace(finding, message=redactor.text(finding.message)) for finding in answer.findings]
        return Verdict(
            verdict=answer.verdict,
            commit=commit,
            base=base,
            reviewer=reviewer.product,
            conversation=report.id,
            independent=reviewer.product not in self.writers,
            advisory=reviewer.only_advises,
            summary=redactor.text(answer.summary),
            findings=findings,
        )

    def _next_reviewer(self) -> Participant:
        """Return the best reviewer that is available. If there is none, raise an error with the reasons."""
        able = []
        objections = []
        for candidate in sorted(self.crew.participants, key=self._rank):
            if candidate.only_advises and not self.may_advise:
                continue
            if self.only is not None and candidate.product not in self.only:
                continue
            if objection := self._objection_to(candidate):
                objections.append(objection)
            else:
                able.append(candidate)

        independent = [candidate for candidate in able if candidate.product not in self.writers]
        if self.is_patient and independent:
            able = independent
        return self.crew.first_free(able, objections)

    def _rank(self, candidate: Participant) -> tuple[bool, ...]:
        """Return a sort key that lists a reviewer's drawbacks, the worst first."""
        is_writer = candidate.product in self.writers
        lacks_authority = not decide(candidate, "reviewer", self.crew.policy).merge_authority
        lacks_context = bool(self.evidence and candidate.product not in self.evidence.allowed)
        return candidate.only_advises, is_writer, lacks_authority, lacks_context

    def _objection_to(self, candidate: Participant) -> str | None:
        """Return why this participant cannot review, or None if it can."""
        return (
            self.failed.get(candidate.name)
            or self.crew.objection(candidate, "reviewer", is_bounded=True, is_read_only=True)
            or refusal(self.evidence, candidate)
        )


def credited(messages: str) -> set[str]:
    """Return the tools that `messages` name in `Built-by` or `Co-authored-by` trailers."""
    trailers = re.findall(rf"^(?:{TRAILER}|Co-authored-by):(.*)", messages, re.IGNORECASE | re.MULTILINE)
    names = " ".join(trailers)
    products = {participant.product for participant in PARTICIPANTS}
    return {product for product in products if re.search(rf"\b{product}\b", names, re.IGNORECASE)}


def _with_private_findings(evidence: Evidence, verdict: Verdict) -> Verdict:
    """Store the findings with the private context, which they may quote. Return a verdict that is safe to show."""
    summary = ""
    if feedback := verdict.text():
        try:
            summary = evidence.keep_feedback(verdict.reviewer, verdict.commit, feedback)
        except SegueError:
            summary = "The findings were private, and their packet is gone."
    return verdict._replace(summary=summary, findings=[])
