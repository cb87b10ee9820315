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
from segue.work.checking.span import span_of
from segue.work.checking.verdicts import FORM, Verdict, question, read_answer
from segue.work.settings import run_settings
from segue.work.worktree import Worktree, require_writable_git

TRAILER = "Built-by"

# Where tools keep a project's hooks, servers and instructions.
AGENT_SETTINGS = r"(^|/)(\.|(AGENTS|CLAUDE|GEMINI|QWEN|CODEBUDDY)[\w.]*\.md$|opencode\.jsonc?$|segue\.toml$)"

TakeTurn = Callable[[Tool, Turn], Report]


class Subject(NamedTuple):
    """For a stranger's change, agents' settings are taken from `settings_from`: its own could run hooks."""

    base: str
    commit: str
    purpose: str
    writers: Collection[str]
    settings_from: str | None = None


def review(
    ref: str = "HEAD",
    *,
    base: str | None = None,
    participants: Sequence[str] | None = None,
    built_by: Sequence[str] = (),
    cwd: Folder = None,
) -> Verdict:
    """What `ref` adds to `base`. Its writers are `built_by`, those in its commits' trailers, and the calling agent."""
    verdict, _ = review_with_warnings(ref, base=base, participants=participants, built_by=built_by, cwd=cwd)
    return verdict


def review_with_warnings(
    ref: str = "HEAD",
    *,
    base: str | None = None,
    participants: Sequence[str] | None = None,
    built_by: Sequence[str] = (),
    cwd: Folder = None,
) -> tuple[Verdict, list[str]]:
    """Do what `review` does, and also return warnings. They are not in the verdict, which is a stored record."""
    workcopy = (here := WorkCopy.at(cwd)).owner()
    workcopy.require_git()
    start, commit, warnings = span_of(here.root, ref, base)
    messages = try_git(workcopy.root, "log", "--format=%B", f"{start}..{commit}") or ""
    writers = {*credited(messages), *(each.product for each in (selection(built_by) if built_by else []))}
    writers |= {tool.name for tool in callers()}
    lease = lease_show(cwd=workcopy.root)
    evidence = (
        evidence_for_session(workcopy, lease.session_id) if lease.state == "active" and lease.session_id else None
    )
    return review_in_worktree(workcopy, Subject(start, commit, messages, writers), participants, evidence), warnings


def review_in_worktree(
    workcopy: WorkCopy, subject: Subject, participants: Sequence[str] | None, evidence: Evidence | None
) -> Verdict:
    require_writable_git(workcopy.root)
    settings, stall_seconds = session_settings(workcopy), run_settings(workcopy).stall_minutes * 60
    crew = Crew(selection(participants) if participants else settings.participants, settings.policy)
    worktree = Worktree(workcopy, f"review-{os.urandom(4).hex()}", None)

    def take(tool: Tool, turn: Turn) -> Report:
        return take_turn(tool, turn, Bounds(str(worktree.path), ()), stall_seconds=stall_seconds)

    try:
        worktree.create(subject.commit)
        if trusted := subject.settings_from:
            changed = worktree.changed(trusted, subject.commit)
            worktree.undo([path for path in changed if re.search(AGENT_SETTINGS, path, re.IGNORECASE)], trusted)
        review = Review(crew, worktree, take, subject.writers, may_advise=True, evidence=evidence)
        return review.of(subject.base, subject.commit, subject.purpose[:20_000])
    finally:
        worktree.remove()


@dataclass
class Review:
    """`only` narrows the reviewers. If it `is_patient`, an independent one that is limited is not passed over."""

    crew: Crew
    worktree: Worktree
    take: TakeTurn
    writers: Collection[str]
    may_advise: bool = False
    is_patient: bool = False
    only: Collection[str] | None = None
    evidence: Evidence | None = None
    failed: dict[str, str] = field(default_factory=dict)

    def of(self, base: str, commit: str, purpose: str) -> Verdict:
        diff = self.worktree.git("diff", "--no-color", "--no-ext-diff", "--no-textconv", base, commit)
        prompt = question(withheld(purpose), self.worktree.changed(base, commit), withheld(diff))
        while True:
            who = self._next()
            tool, packet = self.crew.tools[who.name], packet_for(self.evidence, who.product)
            turn = new_turn("\n\n".join(filter(None, [prompt, packet])), self.worktree.path)._replace(is_read_only=True)
            report = self.take(tool, turn)
            is_unreadable = report.outcome == "finished" and not read_answer(report.answer)
            if is_unreadable and (ref := tool.store.locate(report.id or "")):
                report = self.take(tool, turn._replace(prompt=f"That was not readable. {FORM}", resume=ref))
            self.crew.note(who.name, report)
            if report.outcome == "finished" and (answer := read_answer(report.answer)):
                redactor, independent = Redactor(os.environ), who.product not in self.writers
                findings = [replace(each, message=redactor.text(each.message)) for each in answer.findings]
                facts = (who.product, report.id, independent, who.only_advises)
                verdict = Verdict(answer.verdict, commit, base, *facts, redactor.text(answer.summary), findings)
                return _private(self.evidence, verdict) if self.evidence and packet else verdict
            if report.outcome != "usage_limit":
                why = "gave no readable verdict" if report.outcome == "finished" else f"failed ({report.outcome})"
                self.failed[who.name] = f"{who.name} {why}."

    def _next(self) -> Participant:
        """Independent ones first, and of those the ones with merge authority. A writer is the last resort."""

        def rank(who: Participant) -> tuple[bool, ...]:
            authority = decide(who, "reviewer", self.crew.policy).merge_authority
            is_uninformed = bool(self.evidence and who.product not in self.evidence.allowed)
            return who.only_advises, who.product in self.writers, not authority, is_uninformed

        objections = {
            who: self.failed.get(who.name)
            or self.crew.objection(who, "reviewer", True, True)
            or refusal(self.evidence, who)
            for who in sorted(self.crew.participants, key=rank)
            if (self.may_advise or not who.only_advises) and (self.only is None or who.product in self.only)
        }
        able = [who for who, objection in objections.items() if not objection]
        if self.is_patient:
            able = [who for who in able if who.product not in self.writers] or able
        return self.crew.first_free(able, list(filter(None, objections.values())))


def credited(messages: str) -> set[str]:
    names = " ".join(re.findall(rf"^(?:{TRAILER}|Co-authored-by):(.*)", messages, re.IGNORECASE | re.MULTILINE))
    return {each.product for each in PARTICIPANTS if re.search(rf"\b{each.product}\b", names, re.IGNORECASE)}


def _private(evidence: Evidence, verdict: Verdict) -> Verdict:
    """What may be shown and saved of a review that had the packet."""
    try:
        summary = verdict.text() and evidence.keep_feedback(verdict.reviewer, verdict.commit, verdict.text())
    except SegueError:
        summary = "The findings were private, and their packet is gone."
    return verdict._replace(summary=summary, findings=[])
