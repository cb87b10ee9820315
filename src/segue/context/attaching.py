"""Bind a packet to a pull request's head. What is posted is a random revision, and never twice."""

import os
from contextlib import ExitStack
from typing import Literal, NamedTuple

from msgspec.structs import replace

from segue.context import binding as bindings
from segue.context import packets, providers, publications
from segue.context.binding import Binding
from segue.context.current import current_session
from segue.context.evidence import session_evidence
from segue.context.packets import Attachment
from segue.context.policy import context_policy, policy_of
from segue.context.publications import Publication
from segue.context.store import discreetly
from segue.core.errors import SegueError
from segue.core.http import ServiceError
from segue.core.workcopy import WorkCopy
from segue.forge import text
from segue.forge.marks import InputMark, base_settings, marks_of
from segue.session.lease import Folder

Outcome = Literal["previewed", "posted", "already_attached", "skipped"]
COMMENTS = {
    "available": "A review of {head} must have the private context that this comment stands for.",
    "optional_unavailable": "The optional context for {head} is unavailable. A new review of the code alone will do.",
    "required_unavailable": "The required context for {head} is unavailable. No review can pass until it is attached.",
}
NO_EVIDENCE = (*providers.OUTAGES, "context_changed", "context_not_prepared", "refresh_required", "context_expired")


class Attached(NamedTuple):
    """`state` is that of the input. `revision` is None until there is one on the pull request."""

    outcome: Outcome
    pull: int
    head: str
    state: str | None
    revision: str | None
    next_action: str


def context_attach(
    pull: int,
    session_id: str | None = None,
    *,
    unavailable: bool = False,
    retry_uncertain: bool = False,
    apply: bool = False,
    cwd: Folder = None,
) -> Attached:
    """With `unavailable`, declare an outage instead, which reads no credential and calls no provider."""
    session = current_session(session_id, cwd)
    with discreetly():
        bindings.recheck(session.workcopy, bindings.required(session.lease.session_id), policy_of(session.workcopy))
        return _Target(session.workcopy, pull, apply).attach(session.lease.session_id, unavailable, retry_uncertain)


@discreetly()
def attach_if_bound(workcopy: WorkCopy, session_id: str, pull_number: int, apply: bool) -> Attached | None:
    """Optional context that is not to be had is `skipped`: only the user declares an outage."""
    if not (policy_of(workcopy) and bindings.load(session_id)):
        return None
    target = _Target(workcopy, pull_number, apply)
    try:
        return target.attach(session_id)
    except SegueError as error:
        if error.code not in NO_EVIDENCE:
            raise
        if target.required:
            raise SegueError("context_paused", f"This work requires context. {error.message}", error.hint) from None
        action = f"No context was attached. To declare that: segue context attach --pr {pull_number} --unavailable"
        return Attached("skipped", pull_number, target.pull.head, None, None, action)


class _Target:
    """A pull request, as it was when the command began."""

    def __init__(self, workcopy: WorkCopy, number: int, apply: bool) -> None:
        from segue.forge.detect import forge_of

        self.workcopy, self.apply, self.name, self.forge = (
            workcopy,
            apply,
            publications.name_of(workcopy, number),
            forge_of(workcopy),
        )
        self.pull, self.policy = self.forge.pull(number), policy_of(workcopy)
        self.base = base_settings(self.forge, self.pull)
        self.required = any(each and each.required for each in (self.policy, context_policy(self.base)))

    def attach(self, session_id: str, unavailable: bool = False, retry_uncertain: bool = False) -> Attached:
        with ExitStack() as locks:
            if self.apply:
                locks.enter_context(bindings.locked(session_id))
                locks.enter_context(publications.locked(self.name))
            binding, saved = bindings.required(session_id), publications.load(self.name)
            self._require_open(saved)
            has_landed, is_current = self._standing(saved) if saved else (False, False)
            if saved and saved.is_uncertain and has_landed:
                saved = self._confirm(binding, saved)
            if saved and saved.is_uncertain and not retry_uncertain:
                raise self._uncertain()
            wanted = self._wanted(binding, unavailable)
            is_same = saved and replace(saved.mark, revision="") == wanted.mark and saved.packet == wanted.packet
            if saved and is_same and saved.is_uncertain:  # the intent was authorized when it was saved
                return self._publish(binding, saved, saved)
            if not unavailable:
                self._check_evidence(binding)
            if saved and is_same and is_current:
                return self._result("already_attached", self._confirm(binding, saved))
            new = replace(wanted, mark=replace(wanted.mark, revision=os.urandom(16).hex()))
            return self._publish(binding, new, saved)

    def _require_open(self, saved: Publication | None) -> None:
        if self.pull.state != "open":
            if self.apply and saved and saved.is_uncertain:  # it no longer matters, and must not hold up the session
                publications.save(self.name, None)
            raise SegueError("not_open", f"Pull request {self.pull.number} is not open.", "Name an open one.")

    def _standing(self, saved: Publication) -> tuple[bool, bool]:
        """Whether the revision is among the trusted inputs, and whether it is the one in force."""
        marks = marks_of(self.forge, self.pull, self.base)
        revisions = [each.revision for each in marks.inputs]
        if saved.mark.revision in revisions:
            return True, revisions[-1] == saved.mark.revision and not marks.is_input_spoilt
        comments = self.forge.comments(self.pull.number) if saved.comment else []
        if any(each.id == saved.comment and not each.is_edited for each in comments):
            hint = "Add it to forge.trusted_authors on the base branch, or delete the comment and use another token."
            raise SegueError("untrusted_author", "The input was posted by an account that is not trusted.", hint)
        return False, False

    def _wanted(self, binding: Binding, unavailable: bool) -> Publication:
        if unavailable:
            mark = InputMark(1, self.pull.head, "", "required_unavailable" if self.required else "optional_unavailable")
            return Publication(mark, None)
        packet = binding.search.packet if binding.search else None
        return Publication(InputMark(1, self.pull.head, "", "available"), packet)

    def _check_evidence(self, binding: Binding) -> None:
        evidence = session_evidence(self.workcopy, binding, self.policy)
        if self.apply:
            evidence.authorized()

    def _publish(self, binding: Binding, new: Publication, before: Publication | None) -> Attached:
        if not self.apply:
            return Attached("previewed", self.pull.number, new.mark.head, new.mark.state, None, "Post it: add --apply.")
        body = text.marked("input", new.mark, COMMENTS[new.mark.state].format(head=new.mark.head[:12]))
        publications.save(self.name, new)
        bindings.save(replace(binding, pull=self.name))
        try:
            comment = self.forge.comment(self.pull.number, body)
        except SegueError as error:
            if isinstance(error, ServiceError) and error.is_uncertain:
                raise self._uncertain() from None
            publications.save(self.name, before)
            bindings.save(binding)
            raise
        self._standing(posted := self._confirm(binding, replace(new, comment=comment.id)))
        if self.forge.pull(self.pull.number).head != new.mark.head:
            raise SegueError("head_changed", "The pull request got a new head meanwhile.", "Run this again.")
        return self._result("posted", posted)

    def _confirm(self, binding: Binding, landed: Publication) -> Publication:
        """It is certain last, so that after a kill the next try does all of this again."""
        landed, mark = replace(landed, is_uncertain=False), landed.mark
        if self.apply:
            if binding.search and binding.search.packet == landed.packet:
                connection = bindings.connection_of(self.workcopy, binding, self.policy)
                attachment = Attachment(mark.revision, self.name, mark.head, self.required)
                packets.attach(connection, binding.search.packet, attachment)
                bindings.save(replace(binding, pull=self.name))
            publications.save(self.name, landed)
        return landed

    def _result(self, outcome: Outcome, publication: Publication) -> Attached:
        mark, number = publication.mark, self.pull.number
        action = f"Get a review of this input: segue review --pr {number}"
        if mark.state == "required_unavailable":
            action = f"No review can pass. Once the context is back: segue context attach --pr {number} --apply"
        if (saved := publications.load(self.name)) and saved.is_uncertain:  # a preview found it, and saved nothing
            action = "It did arrive. Record that, so that review can go on: add --apply."
        return Attached(outcome, number, mark.head, mark.state, mark.revision, action)

    def _uncertain(self) -> SegueError:
        hint = (
            f"Run segue context attach --pr {self.pull.number} --apply, which looks for the comment.\n"
            "If you have checked that the pull request does not have it, add --retry-uncertain."
        )
        return SegueError("publication_uncertain", "The input may or may not have been posted. Review waits.", hint)
