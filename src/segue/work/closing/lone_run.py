"""Close a finished run that belongs to no session, by sending it as a pull request."""

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.session.journal import Journal
from segue.work.checking.git_hooks import GitHooks
from segue.work.closing.result import Closing, PullOptions
from segue.work.closing.tasks import sort_tasks, unmerged
from segue.work.running import state
from segue.work.running.publish import publish, solved_by, warning_about_unpushed_commits
from segue.work.running.state import RunState


def run_since(workcopy: WorkCopy, closed: Journal | None) -> RunState | None:
    """Return the latest run, unless it belongs to the `closed` session or is older than that session."""
    run = state.latest(workcopy)
    if not (run and closed):
        return run
    is_newer = any(step.started_at > closed.began_at for step in run.steps())
    return run if is_newer and not closed.is_among(run.sessions) else None


def can_be_sent(workcopy: WorkCopy, run: RunState) -> bool:
    """Say whether the run is finished, and has work that was neither merged nor dropped."""
    if run.status != "done" or run.fixes_branch:
        return False
    return run.published == run.tip or bool(unmerged(workcopy.root, [run]))


def close_run(workcopy: WorkCopy, run: RunState, wanted: PullOptions, *, apply: bool, allow_secrets: bool) -> Closing:
    """Push the run's branch and open its pull request. Without `apply`, only return a preview."""
    result = Closing(
        applied=apply,
        session_id=run.id,
        tasks=sort_tasks(workcopy.root, None, [run], files=[], heads=[], runs_to_merge=[run]),
        commits=[],
        merges=[],
        left_out=[],
        solved=solved_by(run),
        branch=run.branch,
        pushed=True,
        run=run.id,
    )
    if run.published == run.tip:
        result.applied = True
        result.pull_request = run.pull_request
        result.warnings.append("This run was sent earlier. Nothing more was done.")
        return result

    forge_of(workcopy)  # Raises in a preview too, if there is no forge or no token.
    if warning := warning_about_unpushed_commits(workcopy.root, run):
        result.warnings.append(warning)
    if apply:
        _require_unchanged_hooks(workcopy, run)
        run.options.merge = False
        run.options.pr = True
        run.options.title = wanted.title or run.options.title
        run.options.draft = wanted.draft or run.options.draft
        run.options.base = wanted.base or run.options.base
        run.reason = ""
        known_warnings = len(run.warnings)
        result.pull_request = publish(workcopy, run, allow_secrets=allow_secrets)
        result.warnings += run.warnings[known_warnings:]
    return result


def _require_unchanged_hooks(workcopy: WorkCopy, run: RunState) -> None:
    """Raise `blocked`, once, if the git hooks have changed since the run began. The push would run a builder's hook."""
    hooks = GitHooks(workcopy.root)
    if run.hooks in ("", hooks.fingerprint()):
        return
    run.hooks = ""  # now that the user has been told, closing again accepts the hooks as they are
    state.save(workcopy, run)
    message = f"The git hooks in {hooks.folder()} have changed since the run began, so nothing was pushed."
    raise SegueError("blocked", message, "Check that they are yours, and close again.")
