"""The steps of `close`, in order. Each can be run again, so a failure is mended by closing once more."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from segue.context.attaching import attach_if_bound
from segue.context.binding import unbind
from segue.core.coerce import well_formed
from segue.core.git import GitError, commit_of, git, try_git
from segue.core.serialize import to_json
from segue.core.workcopy import WorkCopy
from segue.forge.protocol import PullRequest
from segue.history.caller import sole_caller
from segue.session import lease as leases
from segue.session.events import log_event
from segue.session.journal import amend, key_of, last_closed, noting_litter
from segue.session.participants import participant_named
from segue.work.checking.leaks import require_no_secrets
from segue.work.closing import commit as committing
from segue.work.closing import gate as gating
from segue.work.closing import issues as tracking
from segue.work.closing import publish as publishing
from segue.work.closing.plan import Outlook
from segue.work.closing.result import Closing, Commit, Pull
from segue.work.plan import issue_named, scope_of
from segue.work.running import state
from segue.work.running.start import runnable
from segue.work.skeleton import shelve
from segue.work.stats import record_metrics
from segue.work.worktree import require_writable_git


def close(
    session_id: str | None = None,
    *,
    apply: bool = False,
    message: str | None = None,
    solves: Sequence[str] = (),
    include: Sequence[str] = (),
    allow_secrets: bool = False,
    cwd: leases.Folder = None,
) -> Closing:
    """Without `apply`, nothing is run, changed or contacted.

    `message` is for the uncommitted work. `include` has files that were uncommitted before the session began.
    """
    workcopy = runnable(cwd).owner()
    if closed := _closed_already(workcopy, session_id):
        return closed
    scope, named = scope_of(list(include), workcopy.root, Path(cwd or ".").resolve()), list(map(issue_named, solves))
    if not apply:
        return Outlook(workcopy, leases.held(workcopy, session_id), message, named, scope).result
    with state.run_lock(workcopy):
        it = Outlook(workcopy, lease := leases.held(workcopy, session_id), message, named, scope)
        result = it.result
        if it.journal.closed:  # by a call that was killed before it could let go
            result = msgspec.convert(it.journal.closed, Closing)
        else:
            if not it.is_delivered:
                _commit(it, allow_secrets)
            leases.held(workcopy, lease.session_id)  # the gate may have outlasted it
            amend(workcopy, it.journal, solves=it.solves)
            if pull := _pull_request(it):
                result.pull_request = Pull(pull.number, pull.url)
            tracking.update(it.workcopy, it.forge, it.jira, result, it.tasks, pull)
            result.applied, result.warnings = True, list(dict.fromkeys(result.warnings))
            record_metrics(workcopy, lease, it.journal, it.runs, [each.state for each in result.tasks])
            amend(workcopy, it.journal, closed=json.loads(well_formed(to_json(result, ascii_only=False))))
            log_event(workcopy, "session_closed", lease.orchestrator, lease.session_id, gate=result.gate)
        shelve(workcopy)
        for id in it.journal.ids():
            unbind(workcopy, id)
        leases.lease_release(lease.session_id, cwd=workcopy.root)
    return result


def _closed_already(workcopy: WorkCopy, session_id: str | None) -> Closing | None:
    if leases.lease_show(cwd=workcopy.root).state != "absent" or not (last := last_closed(workcopy)):
        return None
    if session_id and not (last.session_id.startswith(session_id) or last.session_id.endswith(session_id)):
        return None
    closing = msgspec.convert(last.closed, Closing)
    closing.warnings = ["This session was closed earlier. Nothing more was done."]
    return closing


def _commit(it: Outlook, allow_secrets: bool) -> None:
    """The result is made and checked as a commit that no ref has. Only then does the user's branch move."""
    root, result = it.root, it.result

    def check(commit: str | None, step: str) -> None:
        if commit and result.branch:
            since, words = None if result.pushed else it.journal.start, "\n".join(e.message for e in result.commits)
            require_no_secrets(root, commit, step, since=since, message=words, only_context=allow_secrets)
        with noting_litter(it.workcopy, it.journal):
            gating.require_green(it.workcopy, commit, bool(it.coming), result, f"nothing was {step}")

    if it.files or it.coming or result.pushed:
        require_writable_git(root)
    trial = committing.trial_commit(root, it.files)
    check(whole := trial and gating.joined(it.workcopy, trial, it.coming), "committed")
    if not (result.branch and whole):
        return
    if result.pushed:
        with suppress(GitError):  # the push will say so, once the work is committed
            it.trunks += (named := publishing.origins_trunk(root))
            if not named:
                publishing.require_a_base(root)
    _go_to_branch(it)
    for commit in result.commits:
        _make_commit(it, commit)
    if it.coming:
        merged = gating.joined(it.workcopy, commit_of(root, "HEAD") or "", it.coming) if it.files else whole
        git(root, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", merged)
    if try_git(root, "diff", "--name-only", whole, "HEAD", "--"):  # a check or a hook changed files
        check(commit_of(root, "HEAD"), "pushed")


def _make_commit(it: Outlook, commit: Commit) -> None:
    """Until it is known which older edits a hook took, all are noted, in case of a kill."""
    journal, older, before = it.journal, it.result.left_out, commit_of(it.root, "HEAD")
    amend(it.workcopy, journal, taken=[*journal.taken, *map(key_of, older)])
    try:
        with noting_litter(it.workcopy, journal):
            committing.make_commit(it.root, commit, _builders(it))
    finally:
        journal.taken += map(key_of, committing.committed_since(it.root, before).intersection(older))
        amend(it.workcopy, journal, taken=journal.taken)
    committing.require_none_taken(it.root, journal, it.include)


def _go_to_branch(it: Outlook) -> str:
    it.result.branch = branch = publishing.branch_for(it.root, it.journal, it.trunks)
    publishing.switch_to(it.root, branch)
    amend(it.workcopy, it.journal, branch=branch)
    return branch


def _pull_request(it: Outlook) -> PullRequest | None:
    """That of a try that failed later on may since have been merged or closed."""
    if it.forge and (earlier := it.journal.pull) and (it.is_delivered or earlier[1] == commit_of(it.root, "HEAD")):
        pull = it.forge.pull(earlier[0])
        if it.is_delivered or pull.state != "open":
            return pull
    return _publish(it) if it.result.pushed else None


def _publish(it: Outlook) -> PullRequest | None:
    """The origin has the last word on which branch is its trunk."""
    result, head = it.result, commit_of(it.root, "HEAD")
    with publishing.pushing():
        it.trunks += publishing.origins_trunk(it.root)
        publishing.push_branch(it.root, _go_to_branch(it))
    if not it.forge:
        return None
    pull = publishing.open_or_update(it.forge, it.root, it.journal, result, _builders(it))
    amend(it.workcopy, it.journal, pull=(pull.number, head))
    if (attached := attach_if_bound(it.workcopy, result.session_id, pull.number, apply=True)) and not attached.revision:
        result.warnings.append("The optional context was not to be had, so none is attached.")
    return pull


def _builders(it: Outlook) -> list[str]:
    """Of the work that no run made: its orchestrators, and the calling agent if it took the session over."""
    callers = [participant_named(caller.name).product] if (caller := sole_caller()) else []
    return list(dict.fromkeys([*it.journal.earlier.values(), it.lease.orchestrator, *callers]))
