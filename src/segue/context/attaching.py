"""Attach a packet to a pull request's head.

The packet stays on this machine. The pull request gets only an input revision: a comment with the head and a random
id. The revision is saved before it is sent, so that a lost reply or a kill never leads to a second comment.
"""

import os
from contextlib import ExitStack
from typing import Literal, NamedTuple

from msgspec.structs import replace

from segue.context import binding as bindings
from segue.context import packets, providers, publications
from segue.context.binding import Binding
from segue.context.current import current_session
from segue.context.evidence import paused_error, session_evidence
from segue.context.packets import Attachment
from segue.context.policy import context_policy, policy_of
from segue.context.publications import Publication
from segue.context.store import hiding_paths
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
# The error codes which mean that there is no packet to attach.
NO_EVIDENCE = (*providers.OUTAGES, "context_changed", "context_not_prepared", "refresh_required", "context_expired")


class Attached(NamedTuple):
    """The result of attaching context to a pull request.

    `state` says whether the context is available. `revision` is None until one is on the pull request.
    """

    outcome: Outcome
    pull: int
    head: str
    state: str | None
    revision: str | None
    next_action: str


class _Presence(NamedTuple):
    """Whether a revision is among the pull request's trusted inputs, and whether it is the input in force."""

    has_arrived: bool = False
    is_current: bool = False


def context_attach(
    pull: int,
    session_id: str | None = None,
    *,
    unavailable: bool = False,
    retry_uncertain: bool = False,
    apply: bool = False,
    cwd: Folder = None,
) -> Attached:
    """Attach the session's packet to a pull request's head. Without `apply`, only return a preview.

    With `unavailable`, declare an outage instead, which reads no credential and calls no provider.
    With `retry_uncertain`, send a revision again although the first attempt may have arrived.
    """
    workcopy, lease, _ = current_session(session_id, cwd)
    with hiding_paths():
        binding = bindings.required(lease.session_id)
        bindings.recheck(workcopy, binding, policy_of(workcopy))
        target = _Target(workcopy, pull, apply)
        return target.attach(lease.session_id, unavailable, retry_uncertain)


@hiding_paths()
def attach_if_bound(workcopy: WorkCopy, session_id: str, pull_number: int, apply: bool) -> Attached | None:
    """Attach the session's packet, or return None if there is no policy or no work item.

    Optional context that is unavailable is `skipped`, because only the user may declare an outage.
    """
    if not policy_of(workcopy) or not bindings.load(session_id):
        return None
    target = _Target(workcopy, pull_number, apply)
    try:
        return target.attach(session_id)
    except SegueError as error:
        if error.code not in NO_EVIDENCE:
            raise
        if target.required:
            raise paused_error(error) from None
        action = f"No context was attached. To declare that: segue context attach --pr {pull_number} --unavailable"
        return Attached(
            outcome="skipped",
            pull=pull_number,
            head=target.pull.head,
            state=None,
            revision=None,
            next_action=action,
        )


class _Target:
    """The pull request to attach to, as it was when the command began."""

    def __init__(self, workcopy: WorkCopy, number: int, apply: bool) -> None:
        from segue.forge.detect import forge_of

        self.workcopy = workcopy
        self.apply = apply
        self.name = publications.name_of(workcopy, number)
        self.forge = forge_of(workcopy)
        self.pull = self.forge.pull(number)
        self.policy = policy_of(workcopy)
        self.base = base_settings(self.forge, self.pull)
        # The base branch counts too, so that a pull request cannot make its own context optional.
        policies = (self.policy, context_policy(self.base))
        self.required = any(policy and policy.required for policy in policies)

    def attach(self, session_id: str, unavailable: bool = False, retry_uncertain: bool = False) -> Attached:
        """Post the input revision unless it is already in force. A preview takes no lock and writes nothing."""
        with ExitStack() as locks:
            if self.apply:
                locks.enter_context(bindings.locked(session_id))
                locks.enter_context(publications.locked(self.name))
            return self._attach(bindings.required(session_id), unavailable, retry_uncertain)

    def _attach(self, binding: Binding, unavailable: bool, retry_uncertain: bool) -> Attached:
        saved = publications.load(self.name)
        self._require_open(saved)

        # First settle an earlier attempt whose reply was lost.
        presence = self._presence(saved) if saved else _Presence()
        if saved and saved.is_uncertain:
            if presence.has_arrived:
                saved = self._confirm(binding, saved)
            elif not retry_uncertain:
                raise self._uncertain_error()

        wanted = self._wanted(binding, unavailable)
        is_same = saved is not None and _same_input(saved, wanted)
        if saved and is_same and saved.is_uncertain:
            # Send the same revision again. It was authorized when it was saved.
            return self._publish(binding, saved, previous=saved)
        if not unavailable:
            self._check_evidence(binding)
        if saved and is_same and presence.is_current:
            return self._result("already_attached", self._confirm(binding, saved))

        new_mark = replace(wanted.mark, revision=os.urandom(16).hex())
        return self._publish(binding, replace(wanted, mark=new_mark), previous=saved)

    def _require_open(self, saved: Publication | None) -> None:
        if self.pull.state == "open":
            return
        if self.apply and saved and saved.is_uncertain:
            # Whether it arrived no longer matters, and the doubt must not keep the session paused.
            publications.save(self.name, None)
        raise SegueError("not_open", f"Pull request {self.pull.number} is not open.", "Name an open pull request.")

    def _presence(self, saved: Publication) -> _Presence:
        """Look for the saved revision on the pull request.

        Raises `untrusted_author` if its comment is there but does not count, because posting again would not help.
        """
        marks = marks_of(self.forge, self.pull, self.base)
        revisions = [mark.revision for mark in marks.inputs]
        if saved.mark.revision in revisions:
            is_latest = revisions[-1] == saved.mark.revision
            return _Presence(has_arrived=True, is_current=is_latest and not marks.is_input_spoilt)
        comments = self.forge.comments(self.pull.number) if saved.comment else []
        if any(comment.id == saved.comment and not comment.is_edited for comment in comments):
            hint = "Add it to forge.trusted_authors on the base branch, or delete the comment and use another token."
            raise SegueError("untrusted_author", "The input was posted by an account that is not trusted.", hint)
        return _Presence()

    def _wanted(self, binding: Binding, unavailable: bool) -> Publication:
        """Return the publication that this command asks for, without a revision yet."""
        head = self.pull.head
        if unavailable:
            mark = InputMark(
                version=1,
                head=head,
                revision="",
                state="required_unavailable" if self.required else "optional_unavailable",
            )
            return Publication(mark=mark, packet=None)
        packet = binding.search.packet if binding.search else None
        return Publication(mark=InputMark(version=1, head=head, revision="", state="available"), packet=packet)

    def _check_evidence(self, binding: Binding) -> None:
        """Check that the session has a usable packet. A preview does not contact the provider."""
        evidence = session_evidence(self.workcopy, binding, self.policy)
        if self.apply:
            evidence.authorized()

    def _publish(self, binding: Binding, new: Publication, previous: Publication | None) -> Attached:
        """Post the revision as a comment. If the forge clearly refuses it, restore `previous`."""
        if not self.apply:
            return Attached(
                outcome="previewed",
                pull=self.pull.number,
                head=new.mark.head,
                state=new.mark.state,
                revision=None,
                next_action="Post it: add --apply.",
            )
        sentence = COMMENTS[new.mark.state].format(head=new.mark.head[:12])
        body = text.marked("input", new.mark, sentence)
        # Saved as uncertain before it is sent, so that after a kill the next attempt looks for it first.
        publications.save(self.name, new)
        bindings.save(replace(binding, pull=self.name))
        try:
            comment = self.forge.comment(self.pull.number, body)
        except SegueError as error:
            if isinstance(error, ServiceError) and error.is_uncertain:
                raise self._uncertain_error() from None
            publications.save(self.name, previous)
            bindings.save(binding)
            raise

        posted = self._confirm(binding, replace(new, comment=comment.id))
        self._presence(posted)  # raises if the comment's author is not trusted
        if self.forge.pull(self.pull.number).head != new.mark.head:
            raise SegueError("head_changed", "The pull request got a new head meanwhile.", "Run this again.")
        return self._result("posted", posted)

    def _confirm(self, binding: Binding, arrived: Publication) -> Publication:
        """Record that a revision is on the pull request, and link the packet to it."""
        confirmed = replace(arrived, is_uncertain=False)
        if not self.apply:
            return confirmed
        if binding.search and binding.search.packet == confirmed.packet:
            connection = bindings.connection_of(self.workcopy, binding, self.policy)
            attachment = Attachment(
                revision=confirmed.mark.revision,
                pull=self.name,
                head=confirmed.mark.head,
                required=self.required,
            )
            packets.attach(connection, binding.search.packet, attachment)
            bindings.save(replace(binding, pull=self.name))
        # Saved last, so that after a kill the next attempt repeats all of the above.
        publications.save(self.name, confirmed)
        return confirmed

    def _result(self, outcome: Outcome, publication: Publication) -> Attached:
        mark = publication.mark
        number = self.pull.number
        saved = publications.load(self.name)
        if saved and saved.is_uncertain:  # a preview found the comment, and saved nothing
            action = "It did arrive. Record that, so that review can go on: add --apply."
        elif mark.state == "required_unavailable":
            action = f"No review can pass. Once the context is back: segue context attach --pr {number} --apply"
        else:
            action = f"Get a review of this input: segue review --pr {number}"
        return Attached(
            outcome=outcome,
            pull=number,
            head=mark.head,
            state=mark.state,
            revision=mark.revision,
            next_action=action,
        )

    def _uncertain_error(self) -> SegueError:
        hint = (
            f"Run segue context attach --pr {self.pull.number} --apply, which looks for the comment.\n"
            "If you have checked that the pull request does not have it, add --retry-uncertain."
        )
        return SegueError("publication_uncertain", "The input may or may not have been posted. Review waits.", hint)


def _same_input(saved: Publication, wanted: Publication) -> bool:
    """Say whether two publications have the same head, state and packet. `wanted` has no revision yet."""
    return replace(saved.mark, revision="") == wanted.mark and saved.packet == wanted.packet
