"""What closing a session would do. All that can be refused without running or contacting anything is refused here."""

from collections.abc import Sequence

from segue.context.policy import policy_of
from segue.context.sessions import session_status
from segue.core.errors import SegueError
from segue.core.git import commit_of, repository_of, trunk_names, try_git
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.forge.protocol import Forge
from segue.session.journal import journal_of
from segue.session.lease import Lease
from segue.session.settings import session_settings
from segue.tracker.settings import tracker_settings
from segue.work.closing import commit as committing
from segue.work.closing import issues as tracking
from segue.work.closing import publish as publishing
from segue.work.closing import tasks as sorting
from segue.work.closing.result import Closing
from segue.work.running.merge import review_objection, tasks_to_merge
from segue.work.settings import run_settings
from segue.work.skeleton import is_untouched
from segue.work.worktree import identity


class Outlook:
    """`coming` has the runs to merge in, and `result` is the preview.

    It `is_delivered` if an earlier try made a pull request, whose branch the user has since deleted, as after a
    merge, and no run has passed since. Only the tracker is then left to do.
    """

    def __init__(
        self, workcopy: WorkCopy, lease: Lease, message: str | None, solves: list[str], include: Sequence[str]
    ) -> None:
        self.workcopy, self.root, self.lease, self.journal = workcopy, workcopy.root, lease, journal_of(workcopy, lease)
        committing.require_no_merge_in_progress(self.root)
        is_repeat, pull = publishing.is_on_its_branch(self.root, self.journal), self.journal.pull
        was_dropped = self.journal.branch and not (is_repeat or pull)
        self.include, self.solves = include, solves or ([] if was_dropped else self.journal.solves)
        self.runs, error = sorting.session_runs(workcopy, self.journal)
        if error and error.code == "invalid_plan" and not is_untouched(workcopy):  # it may hold tasks to carry over
            raise SegueError(error.code, error.message, f"{error.hint} Or put it away: segue plan new --replace")
        self.tasks, self.jira = [each.task for run in self.runs for each in run.tasks], tracker_settings(workcopy)
        tracking.require_known([*self.solves, *filter(None, (task.issue for task in self.tasks))], self.jira)

        sent = [pull[1]] if pull and not is_repeat else []
        heads = [head for name in ("HEAD", *sent) if (head := commit_of(self.root, name))]
        self.coming, self.trunks = sorting.unmerged(self.root, self.runs, heads), trunk_names(self.root)
        self.is_delivered = bool(sent) and not self.coming
        self.files, others = self._files()
        self.result = self._preview(message, heads, others)
        self._choose_branch(is_repeat)
        self.forge = self._forge()
        self._heed_runs()
        self._warn()

    def _files(self) -> tuple[list[str], list[str]]:
        own, others = committing.own_files(self.root, self.journal, self.include)
        if self.is_delivered:
            return [], sorted(own + others)
        committing.require_none_taken(self.root, self.journal, self.include)
        return own, others

    def _preview(self, message: str | None, heads: list[str], left_out: list[str]) -> Closing:
        tasks = sorting.sort_tasks(self.root, self.journal, self.runs, self.files, heads, self.coming)
        unfinished = [task for task, it in zip(self.tasks, tasks, strict=True) if it.state != "done"]
        commits = committing.planned_commits(self.files, unfinished, self.journal.type, message)
        merges, solved = [run.branch for run in self.coming], tracking.solved_issues(tasks, self.tasks, self.solves)
        return Closing(False, self.lease.session_id, tasks, commits, merges, left_out, solved)

    def _choose_branch(self, is_repeat: bool) -> None:
        result = self.result
        if self.is_delivered:
            result.warnings.append(f"The branch {self.journal.branch} is gone, so nothing more is committed or pushed.")
        elif result.commits or result.merges or is_repeat or publishing.own_commits(self.root, self.journal):
            result.branch = publishing.branch_for(self.root, self.journal, self.trunks)
            result.pushed = bool(repository_of(self.root))
            if result.pushed:
                publishing.require_plain_upstream(self.root, result.branch, self.trunks)

    def _forge(self) -> Forge | None:
        try:
            return forge_of(self.workcopy)
        except SegueError as error:
            if error.code not in ("no_forge", "no_credentials"):
                raise
            self.result.warnings.append(f"No pull request or issue is made. {error.message} {error.hint or ''}")
            return None

    def _heed_runs(self) -> None:
        """A trunk takes only what `go --merge` would. On any other branch, the pull request's review is to come."""
        for run in self.coming:
            changed = (
                try_git(self.root, "diff", "--name-only", "-z", "--no-renames", f"HEAD...{run.tip}") or ""
            ).split("\0")
            if shared := sorted(set(changed).intersection(self.result.left_out)):
                message = f"{run.branch} changes files in which you have older edits: {', '.join(shared[:20])}."
                raise SegueError("blocked", message, "Commit or stash those, or add them with --include.")
            policy = session_settings(self.workcopy).policy
            if why := review_objection(tasks_to_merge(self.root, run), policy, run_settings(self.workcopy)):
                if self.result.branch in self.trunks:
                    raise SegueError("blocked", f"{run.branch} may not go into {self.result.branch}.", why)
                self.result.warnings.append(why)

    def _warn(self) -> None:
        result, warn = self.result, self.result.warnings.append
        if mixed := list(filter(self.journal.was_dirty, self.files)):
            warn(f"These also hold edits from before the session: {', '.join(mixed[:20])}")
        if nested := [path for path in result.left_out if committing.is_nested(self.root, path)]:
            warn(f"Segue commits no submodule or nested repository. Do that yourself: {', '.join(nested[:20])}")
        if result.commits and identity(self.root):
            warn("Git does not know your name, so the commits are Segue's. Set user.name and user.email first.")
        if older := publishing.older_unpushed(self.root, self.journal):
            fate = "They go with it" if result.pushed else "The session has no work, so they are not pushed"
            warn(f"Commits from before the session are not on the origin. {fate}: {'; '.join(older[:10])}")
        if result.pushed and publishing.is_an_earlier_sessions(result.branch or "", self.journal):
            warn(f"{result.branch} is an earlier session's. If that was merged, start from the trunk instead.")
        needs_context = result.pushed and (policy := policy_of(self.workcopy)) and policy.required
        if needs_context and not session_status(self.workcopy, result.session_id).selected:
            warn("Context is required, and the session has no work item. The pull request's review will wait for one.")
