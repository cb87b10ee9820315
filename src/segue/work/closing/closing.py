"""The steps of `close`, in order. Each can be run again, so a failure is mended by closing once more."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgspec

from segue.context.attaching import attach_if_bound
from segue.context.binding import unbind
from segue.core.errors import SegueError
from segue.core.git import ask, git, repository_of
from segue.core.loose import well_formed
from segue.core.plain import to_json
from segue.core.workcopy import WorkCopy
from segue.forge.finding import forge_of
from segue.forge.protocol import Forge, PullRequest
from segue.history.caller import sole_caller
from segue.session import lease as leases
from segue.session.events import log_event
from segue.session.journal import Journal, amend, journal_of, last_closed
from segue.session.participants import participant_named
from segue.tracker.settings import tracker_settings
from segue.work import state
from segue.work.closing import checking, committing, publishing, sorting, tracking
from segue.work.closing.result import Closing, Pull
from segue.work.gate import gate
from segue.work.leaks import require_no_secrets
from segue.work.merging import objection
from segue.work.plan import issue_named, scope_of
from segue.work.runs import runnable
from segue.work.site import Site
from segue.work.skeleton import shelve
from segue.work.stats import record_metrics
from segue.work.worktree import commit_of, require_writable_git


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
    copy = runnable(cwd)
    if closed := _closed_already(copy, session_id):
        return closed
    scope, named = scope_of(list(include), copy.root, Path(cwd or ".").resolve()), list(map(issue_named, solves))
    if not apply:
        return Closer(copy, leases.held(copy, session_id), message, named, scope).result
    with state.run_lock(copy):
        closer = Closer(copy, lease := leases.held(copy, session_id), message, named, scope)
        if closer.journal.closed:  # by a call that was killed before it could let go
            result = msgspec.convert(closer.journal.closed, Closing)
        else:
            closer.commit(allow_secrets)
            leases.held(copy, lease.session_id)  # the gate may have outlasted it
            result = closer.publish()
            record_metrics(copy, lease, closer.journal, closer.runs, [each.state for each in result.tasks])
            amend(copy, closer.journal, closed=json.loads(well_formed(to_json(result, ascii_only=False))))
            log_event(copy, "session_closed", lease.orchestrator, lease.session_id, gate=result.gate)
        shelve(copy)
        unbind(copy, lease.session_id)
        leases.lease_release(lease.session_id, cwd=copy.root)
    return result


def _closed_already(copy: WorkCopy, session_id: str | None) -> Closing | None:
    if leases.lease_show(cwd=copy.root).state != "absent" or not (last := last_closed(copy)):
        return None
    if session_id and not (last.session_id.startswith(session_id) or last.session_id.endswith(session_id)):
        return None
    closing = msgspec.convert(last.closed, Closing)
    closing.warnings = ["This session was closed earlier. Nothing more was done."]
    return closing


class Closer:
    """`result` begins as the preview."""

    def __init__(
        self, copy: WorkCopy, lease: leases.Lease, message: str | None, solves: list[str], include: Sequence[str]
    ) -> None:
        self.copy, self.root, self.lease = copy, copy.root, lease
        self.journal: Journal = journal_of(copy, lease)
        committing.require_calm(self.root)
        self.runs, plan_error = sorting.session_runs(copy, self.journal)
        self.coming, self.trunks = sorting.unmerged(self.root, self.runs), publishing.trunks(self.root)
        self.files, others = committing.own_files(self.root, self.journal, include)
        self.tasks = [each.task for run in self.runs for each in run.tasks]
        tasks = sorting.sort_tasks(self.root, self.journal, self.runs, self.files)
        unfinished = [task for task, it in zip(self.tasks, tasks, strict=True) if it.state != "done"]
        commits = committing.planned_commits(self.files, unfinished, self.journal.type, message)
        merges, solved = [run.branch for run in self.coming], tracking.solved_issues(tasks, solves)
        self.result = result = Closing(False, lease.session_id, tasks, commits, merges, others, solved)
        has_work = bool(commits or merges) or publishing.is_ahead(self.root, self.journal, self.trunks)
        result.branch = publishing.branch_for(self.root, self.journal, self.trunks) if has_work else None
        result.pushed = has_work and bool(repository_of(self.root))
        if plan_error:
            result.warnings.append(f"The plan was not read. {plan_error.message}")
        if mixed := list(filter(self.journal.was_dirty, self.files)):
            result.warnings.append(f"These also hold edits from before the session: {', '.join(mixed[:20])}")
        self.forge, self.jira = self._forge(), tracker_settings(copy)
        tracking.require_known(result.solved, is_jira=bool(self.jira))
        self._heed_reviews()

    def commit(self, allow_secrets: bool) -> None:
        """The gate sees the result before any ref moves: in place, or in a worktree if runs are to be merged in."""
        if self.files or self.coming or self.result.pushed:
            require_writable_git(self.root)
        result, trial = self.result, committing.trial_commit(self.root, self.files)
        whole = trial and checking.joined(self.copy, trial, self.coming)
        if whole and not allow_secrets:
            require_no_secrets(self.root, [whole], self.journal.start, "committed")
        in_worktree = whole and self.coming and checking.gate_of(Site(self.copy, self.coming[-1]), whole)
        checking.require_green(checked := in_worktree or gate(cwd=self.root), "nothing was committed")
        if result.branch:
            publishing.switch_to(self.root, result.branch)
        for commit in result.commits:
            committing.make_commit(self.root, commit, self._builders())
        if whole and self.coming:
            merged = (
                checking.joined(self.copy, commit_of(self.root, "HEAD") or "", self.coming) if self.files else whole
            )
            git(self.root, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", merged)
        if whole and ask(self.root, "diff", "--name-only", whole, "HEAD", "--"):  # a check or a hook changed files
            if not allow_secrets:
                require_no_secrets(self.root, ["HEAD"], self.journal.start, "pushed")
            checking.require_green(checked := gate(cwd=self.root), "what a hook or a check changed was not pushed")
        result.gate = checked.status
        if checked.status == "unchecked":
            result.warnings.append("Nothing was checked, since no commands are set under [gate].")
        elif result.left_out and not in_worktree:
            result.warnings.append("The gate also saw the uncommitted files that were left out.")

    def publish(self) -> Closing:
        result, pull = self.result, None
        if result.pushed:
            base = self.forge and self.forge.default_branch()
            result.branch = publishing.branch_for(self.root, self.journal, [*self.trunks, base or ""])
            publishing.switch_to(self.root, result.branch)
            publishing.push(self.root, result.branch)
            if self.forge and base:
                pull = publishing.open_or_update(self.forge, self.root, self.journal, result, base)
                result.pull_request = Pull(pull.number, pull.url)
                attached = attach_if_bound(self.copy, result.session_id, pull.number, apply=True)
                if attached and attached.outcome == "skipped":
                    result.warnings.append("The optional context was not to be had, so none is attached.")
        self._update_tracker(pull)
        result.applied = True
        return result

    def _update_tracker(self, pull: PullRequest | None) -> None:
        if self.jira:
            tracking.update_jira(self.copy, self.jira, self.result, self.tasks, pull)
        elif self.forge:
            tracking.update_forge(self.forge, self.result, self.tasks)
        else:
            self.result.solved = []
        if lost := [each.id for each in self.result.tasks if each.state != "done" and not each.carried_over]:
            self.result.warnings.append(
                f"No issue holds what is left of {', '.join(lost)}. The plan is in .segue/plans."
            )

    def _forge(self) -> Forge | None:
        try:
            return forge_of(self.copy)
        except SegueError as error:
            if error.code not in ("no_forge", "no_credentials"):
                raise
            self.result.warnings.append(f"No pull request or issue is made. {error.message} {error.hint or ''}")
            return None

    def _heed_reviews(self) -> None:
        """A trunk takes only what `go --merge` would. On any other branch, the pull request's review is to come."""
        for run in self.coming:
            site, built = Site(self.copy, run), (each for each in run.tasks if each.stage == "done" and each.task.scope)
            if why := next(filter(None, (objection(site, each.task.id, each.verdict) for each in built)), None):
                if self.result.branch in self.trunks:
                    raise SegueError("blocked", f"{run.branch} may not go into {self.result.branch}.", why)
                self.result.warnings.append(why)

    def _builders(self) -> list[str]:
        caller = sole_caller()
        return list(
            dict.fromkeys([self.lease.orchestrator, *([participant_named(caller.name).product] if caller else [])])
        )
