"""The steps of `close`, in order.

`plan_close` decides what to do, and `apply_close` does it. Each step notes its progress in the session's journal, or
looks before it acts. So after a failure or a kill, closing again finishes the job and does nothing twice.
"""

import json
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from copy import deepcopy
from pathlib import Path

import msgspec

from segue.context.attaching import attach_if_bound
from segue.context.binding import unbind
from segue.core.coerce import well_formed
from segue.core.errors import SegueError
from segue.core.git import GitError, commit_of, git, try_git
from segue.core.ids import matches_id
from segue.core.serialize import to_json
from segue.core.workcopy import WorkCopy
from segue.forge.protocol import PullRequest
from segue.history.caller import sole_caller
from segue.session import lease as leases
from segue.session.events import log_event
from segue.session.journal import Journal, amend, key_of, last_closed, noting_litter
from segue.session.participants import participant_named
from segue.work.checking.leaks import require_no_secrets
from segue.work.closing.commit import make_commit, trial_commit
from segue.work.closing.files import committed_since, own_files, require_no_older_edits_committed
from segue.work.closing.gate import merge_with_runs, require_passing_gate
from segue.work.closing.issues import update_issues
from segue.work.closing.lone_run import can_be_sent, close_run, run_since
from segue.work.closing.plan import ClosePlan, plan_close
from segue.work.closing.publish import (
    ask_origin_for_trunk,
    choose_branch,
    push_branch,
    reporting_push_failure,
    require_branch_on_origin,
    switch_to,
)
from segue.work.closing.pull_request import open_or_update_pull
from segue.work.closing.result import Closing, Commit, PullOptions
from segue.work.plan import issue_named, plain_title, scope_of
from segue.work.running import state
from segue.work.running.start import runnable
from segue.work.running.state import Pull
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
    title: str | None = None,
    draft: bool = False,
    base: str | None = None,
    cwd: leases.Folder = None,
) -> Closing:
    """End the session: run the gate, commit, push, open a pull request, update the issues and release the lease.

    Without `apply`, only return a preview: nothing is run, changed or contacted.

    `message` is the commit message for the uncommitted work. `solves` names solved issues that no task names.
    `include` names files to commit although they were uncommitted before the session began. `allow_secrets` continues
    despite a suspected secret. A new pull request gets `title`, goes into the branch `base`, and may be a `draft`.

    If there is no session but a finished run, send that run as a pull request.
    """
    workcopy = runnable(cwd).owner()
    wanted = PullOptions(title=plain_title(title), draft=draft, base=base)
    has_no_session = leases.lease_show(cwd=workcopy.root).state == "absent"
    if has_no_session:
        # The caller may mean a finished run, or the session that was closed last. If neither, `leases.held` refuses.
        journal = last_closed(workcopy)
        run = None if session_id else run_since(workcopy, journal)
        if run and can_be_sent(workcopy, run):
            if message or solves or include:
                hint = "Leave out --message, --solves and --include, or first run: segue session start"
                raise SegueError("usage", f"There is no session, so only the run {run.id} can be sent.", hint)
            with state.run_lock(workcopy) if apply else nullcontext():
                return close_run(workcopy, run, wanted, apply=apply, allow_secrets=allow_secrets)
        if journal and not run and _is_asked_again(workcopy, journal, session_id):
            return _saved_result(journal)

    typed_in = Path(cwd or ".").resolve()
    included_scope = scope_of(list(include), workcopy.root, typed_in)
    solved_issues = [issue_named(issue) for issue in solves]

    def make_plan() -> ClosePlan:
        lease = leases.held(workcopy, session_id)
        return plan_close(workcopy, lease, message=message, solves=solved_issues, include=included_scope, wanted=wanted)

    if not apply:
        return make_plan().preview
    with state.run_lock(workcopy):  # No run may change the tasks between planning and applying.
        return apply_close(make_plan(), allow_secrets=allow_secrets)


def apply_close(plan: ClosePlan, *, allow_secrets: bool = False) -> Closing:
    """Carry out a plan from `plan_close`, and return what was done. The caller holds the run lock."""
    saved_result = plan.journal.closed  # Set if an earlier call was killed just before it released the lease.
    result = msgspec.convert(saved_result, Closing) if saved_result else _deliver(plan, allow_secrets)
    _end_session(plan)
    return result


def _is_asked_again(workcopy: WorkCopy, closed: Journal, session_id: str | None) -> bool:
    """Say whether the caller means the session that was closed last: it is named, or there is no new work since."""
    if session_id:
        return matches_id(session_id, closed.session_id)
    new_files, _ = own_files(workcopy.root, closed, ())
    left_out = (closed.closed or {}).get("left_out", [])
    has_new_files = any(path not in left_out for path in new_files)
    head = commit_of(workcopy.root, "HEAD")
    has_moved_on = closed.closed_head is not None and head != closed.closed_head
    return not (has_new_files or has_moved_on)


def _saved_result(journal: Journal) -> Closing:
    """Return the result of a session that is closed already, so that closing twice is no error."""
    result = msgspec.convert(journal.closed, Closing)
    result.warnings = ["This session was closed earlier. Nothing more was done."]
    return result


def _deliver(plan: ClosePlan, allow_secrets: bool) -> Closing:
    """Commit and publish the work, update the issues, and save the result.

    The result starts as a copy of the preview, and each step fills in what it did.
    """
    result = deepcopy(plan.preview)
    if not plan.is_published:
        _check_and_commit(plan, result, allow_secrets)

    leases.held(plan.workcopy, plan.lease.session_id)  # Raises if the lease expired while the gate ran.
    # The next attempt need not repeat these flags.
    amend(plan.workcopy, plan.journal, solves=plan.solves, **plan.wanted._asdict())

    pull = _earlier_pull_request(plan)
    if not pull and result.pushed:
        pull = _publish(plan, result)
    if pull:
        result.pull_request = Pull(number=pull.number, url=pull.url)

    update_issues(
        plan.workcopy,
        result,
        plan.tasks,
        forge=plan.forge,
        jira=plan.jira,
        pull=pull,
        in_other_pulls=plan.issues_of_sent_runs(),
    )

    result.applied = True
    result.warnings = list(dict.fromkeys(result.warnings))  # A gate that ran twice has warned twice.
    _save_result(plan, result)
    return result


def _check_and_commit(plan: ClosePlan, result: Closing, allow_secrets: bool) -> None:
    """Check the session's work, and then put it on its branch.

    The work is first built and checked as a commit that no branch points at. So if a check fails, the user's branch
    has not moved.
    """
    root = plan.root
    if plan.files or plan.runs_to_merge or result.pushed:
        require_writable_git(root)

    candidate = trial_commit(root, plan.files)  # None if the repository has no commit, and none is to be made.
    if candidate:
        candidate = merge_with_runs(plan.workcopy, candidate, plan.runs_to_merge, is_trial=True)
    _check(plan, result, candidate, next_step="committed", allow_secrets=allow_secrets)
    if not (result.branch and candidate):
        return

    origin_trunk = _origin_trunk_if_reachable(root) if result.pushed else None
    _switch_to_session_branch(plan, result, origin_trunk)
    for commit in result.commits:
        _commit_and_watch_hooks(plan, commit)
    if plan.runs_to_merge:
        _merge_runs(plan)

    differs_from_candidate = try_git(root, "diff", "--name-only", candidate, "HEAD", "--")
    if differs_from_candidate:  # A check or a git hook changed files, so HEAD has not been checked yet.
        _check(plan, result, commit_of(root, "HEAD"), next_step="pushed", allow_secrets=allow_secrets)


def _check(plan: ClosePlan, result: Closing, commit: str | None, *, next_step: str, allow_secrets: bool) -> None:
    """Search `commit` for secrets, and run the gate. An error says that nothing was `next_step`, such as "pushed"."""
    if commit and result.branch:
        # A push also sends the unpushed commits from before the session, so then those are searched too.
        since = None if result.pushed else plan.journal.start
        messages = "\n".join(planned.message for planned in result.commits)
        # Private context is refused even with `allow_secrets`.
        require_no_secrets(plan.root, commit, next_step, since=since, message=messages, only_context=allow_secrets)
    with noting_litter(plan.workcopy, plan.journal):
        require_passing_gate(plan.workcopy, commit, result, has_runs=bool(plan.runs_to_merge), next_step=next_step)


def _origin_trunk_if_reachable(root: Path) -> str | None:
    """Ask the origin for its trunk before committing, so that no work lands on a trunk with an unusual name.

    An unreachable origin is no error yet: the work is committed first, and then the push reports it.
    """
    with suppress(GitError):
        trunk = ask_origin_for_trunk(root)
        if not trunk:
            require_branch_on_origin(root)
        return trunk
    return None


def _switch_to_session_branch(plan: ClosePlan, result: Closing, origin_trunk: str | None) -> str:
    """Check out the branch for the session's work, note it in the journal, and return its name.

    It differs from the previewed branch if the origin has named a trunk that the preview could not know.
    """
    trunks = [*plan.trunks, origin_trunk] if origin_trunk else plan.trunks
    branch = choose_branch(plan.root, plan.journal, trunks)
    result.branch = branch
    switch_to(plan.root, branch)
    amend(plan.workcopy, plan.journal, branch=branch)
    return branch


def _commit_and_watch_hooks(plan: ClosePlan, commit: Commit) -> None:
    """Make one commit, and stop if a git hook added the user's older edits to it, as `git add -A` would."""
    journal = plan.journal
    older_edits = plan.preview.left_out
    head_before = commit_of(plan.root, "HEAD")

    # If this process is killed, nobody learns what the hooks took. So for now, the journal suspects every older edit.
    suspects = [key_of(path) for path in older_edits]
    amend(plan.workcopy, journal, taken=[*journal.taken, *suspects])
    try:
        with noting_litter(plan.workcopy, journal):
            make_commit(plan.root, commit, _builders(plan))
    finally:
        taken = committed_since(plan.root, head_before).intersection(older_edits)
        journal.taken += [key_of(path) for path in taken]
        amend(plan.workcopy, journal, taken=journal.taken)
    require_no_older_edits_committed(plan.root, journal, plan.include)


def _merge_runs(plan: ClosePlan) -> None:
    """Fast-forward the branch to a commit that has the runs' work on top of the session's real commits."""
    head = commit_of(plan.root, "HEAD") or ""
    merged = merge_with_runs(plan.workcopy, head, plan.runs_to_merge, is_trial=False)
    git(plan.root, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", merged)


def _earlier_pull_request(plan: ClosePlan) -> PullRequest | None:
    """Return the pull request of an earlier attempt, if nothing is left to publish.

    That is so if its branch is gone, or if it was merged or closed and there is no new commit. Publishing again would
    then open a second pull request for the same work.
    """
    if not (plan.forge and plan.journal.pull):
        return None
    number, published_head = plan.journal.pull
    if plan.is_published:
        return plan.forge.pull(number)
    if published_head != commit_of(plan.root, "HEAD"):
        return None
    pull = plan.forge.pull(number)
    return None if pull.state == "open" else pull


def _publish(plan: ClosePlan, result: Closing) -> PullRequest | None:
    """Push the branch. If there is a forge, open or update the pull request, and attach the session's context."""
    head = commit_of(plan.root, "HEAD")
    with reporting_push_failure():
        # Ask again, since the origin may have been unreachable before. Its trunk must never be pushed to unknowingly.
        origin_trunk = ask_origin_for_trunk(plan.root)
        branch = _switch_to_session_branch(plan, result, origin_trunk)
        push_branch(plan.root, branch)
    if not plan.forge:
        return None

    pull = open_or_update_pull(plan.forge, plan, result, _builders(plan))
    amend(plan.workcopy, plan.journal, pull=(pull.number, head))

    attachment = attach_if_bound(plan.workcopy, result.session_id, pull.number, apply=True)
    if attachment and not attachment.revision:
        result.warnings.append("The optional context was unavailable, so it was not attached to the pull request.")
    return pull


def _builders(plan: ClosePlan) -> list[str]:
    """Return the tools to credit for work that no run made.

    They are the session's orchestrators, and the calling agent, which may have taken the session over.
    """
    builders = [*plan.journal.earlier.values(), plan.lease.orchestrator]
    if caller := sole_caller():
        builders.append(participant_named(caller.name).product)
    return list(dict.fromkeys(builders))


def _save_result(plan: ClosePlan, result: Closing) -> None:
    """Record the session's figures for `segue stats`, and mark the session as closed in its journal."""
    task_states = [task.state for task in result.tasks]
    record_metrics(plan.workcopy, plan.lease, plan.journal, plan.runs, task_states)

    as_json = well_formed(to_json(result, ascii_only=False))  # A file name may have bytes that JSON cannot hold.
    amend(plan.workcopy, plan.journal, closed=json.loads(as_json), closed_head=commit_of(plan.root, "HEAD"))
    log_event(plan.workcopy, "session_closed", plan.lease.orchestrator, plan.lease.session_id, gate=result.gate)


def _end_session(plan: ClosePlan) -> None:
    """Move the task plan to `.segue/plans/`, unbind the session's context, and release the lease."""
    shelve(plan.workcopy)
    for session_id in plan.journal.ids():
        unbind(plan.workcopy, session_id)
    leases.lease_release(plan.lease.session_id, cwd=plan.root)
