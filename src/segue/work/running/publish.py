"""Send a finished run to the forge: open its pull request, or add its work to the pull request that it fixes.

The user's branch and files are not touched, and nothing is ever pushed by force.
"""

import re
from pathlib import Path

from segue.context.attaching import attach_if_bound
from segue.core.errors import SegueError, cause
from segue.core.git import GitError, git, push, try_git
from segue.core.wording import list_names
from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.forge.protocol import Forge, PullRequest
from segue.session.independence import is_reviewed
from segue.work.checking.leaks import require_no_secrets
from segue.work.running import description, state
from segue.work.running.merge_reviews import tasks_to_merge
from segue.work.running.run_context import RunContext
from segue.work.running.state import Pull, RunState
from segue.work.running.task_commit import require_unchanged_hooks

ORIGIN_TIMEOUT_SECONDS = 60
MAX_SUBJECTS = 10
SHORT_COMMIT = 10
# The words with which people close an issue on GitHub and GitLab, as in "Fixes #12"
CLOSING_WORDS = re.compile(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:issue +)?#([1-9][0-9]*)\b")


def require_can_publish(context: RunContext) -> None:
    """Before anything is spent, refuse a run whose pull request could not be opened, and warn of what goes with it."""
    run = context.run
    options = run.options
    if (options.draft or options.base) and not options.pr:
        raise SegueError("usage", "--draft and --base are for a new pull request.", "Add --pr.")
    if options.pr and options.merge:
        raise SegueError("usage", "A run is either merged or sent as a pull request.", "Leave out --merge.")
    if not run.is_to_publish() or run.fixes_branch:
        return

    root = context.workcopy.root
    base_branch(root, forge_of(context.workcopy), options.base, run.into)
    if warning := warning_about_unpushed_commits(root, run):
        context.warn(warning)


def warning_about_unpushed_commits(root: Path, run: RunState) -> str | None:
    """Name the user's own commits that pushing the run would publish too. Return None if there are none."""
    unpushed = try_git(root, "log", "--format=%s", run.start, "--not", "--remotes=origin", "--")
    if not unpushed:
        return None
    subjects = list_names(unpushed.splitlines(), MAX_SUBJECTS, separator="; ")
    return f"Your own commits that the origin lacks go into the pull request too: {subjects}"


def publish_or_explain(context: RunContext) -> None:
    """Publish a finished run. If that fails, the run's `reason` says why."""
    run = context.run
    how_to_retry = f"To try again: segue go {run.id}"
    if context.is_stopped():
        run.reason = f"{context.why_stopped} {how_to_retry}"
        return
    try:
        require_unchanged_hooks(context)  # pushing runs the pre-push hook
        pull = publish(context.workcopy, run)
    except SegueError as error:
        run.reason = " ".join(filter(None, [error.message, error.hint, how_to_retry]))
    except OSError as error:
        run.reason = f"{cause(error)} {how_to_retry}"
    else:
        context.log(None, "run", f"sent to {pull.url}")


def publish(workcopy: WorkCopy, run: RunState, *, allow_secrets: bool = False) -> Pull:
    """Push the run's work, open or update its pull request, and save the run. The caller holds the run's lock.

    After a failure this can be called again, and does nothing twice.
    """
    root = workcopy.root
    if run.tip == run.start:
        raise SegueError("not_found", "The run changed no file, so there is nothing to send.")
    forge = forge_of(workcopy)
    require_no_secrets(
        root, run.tip, "pushed", since=run.start if run.fixes_branch else None, only_context=allow_secrets
    )

    if run.fixes_branch and run.pull_request:
        pull = forge.pull(run.pull_request.number)
        if pull.state != "open":  # a push would bring a deleted branch back, or add to a merged one
            raise SegueError("not_open", f"Pull request {pull.number} is {pull.state}, so nothing was pushed.")
        _push(root, run.tip, run.fixes_branch)
    else:
        base = base_branch(root, forge, run.options.base, run.into)
        _push(root, run.tip, run.branch)
        pull = _open_pull(root, forge, run, base)

    if run.needs_context and run.sessions:
        attachment = attach_if_bound(workcopy, run.sessions[-1], pull.number, apply=True)
        if attachment and not attachment.revision:
            run.warnings.append("The optional context was unavailable, so it was not attached to the pull request.")
    run.pull_request = Pull(number=pull.number, url=pull.url)
    run.published = run.tip
    state.save(workcopy, run)
    return run.pull_request


def base_branch(root: Path, forge: Forge, chosen: str | None, started_on: str | None = None) -> str:
    """Return the branch that a pull request goes into. Raises `not_found` if the origin lacks the `chosen` branch.

    By default it is the branch that the work `started_on` if the origin has that, and else the default branch.
    """
    candidates = [chosen, chosen.removeprefix("origin/")] if chosen else [started_on]
    for name in filter(None, candidates):
        if git(root, "ls-remote", "--heads", "origin", f"refs/heads/{name}", timeout=ORIGIN_TIMEOUT_SECONDS):
            return name
    if chosen:
        raise SegueError("not_found", f"The origin has no branch {chosen}.", "Push it, or give another --base.")
    return forge.default_branch()


def warning_about_issues(forge: Forge, pull: PullRequest, issues: list[str]) -> str | None:
    """Warn that merging will not close `issues`. A forge does that only for a merge into the default branch."""
    numbers = [issue for issue in issues if issue.isdecimal()]
    if not numbers or pull.base == forge.default_branch():
        return None
    return f"{pull.base} is not the default branch, so merging into it will not close: {list_names(numbers)}"


def title_of(run: RunState) -> str:
    """Return the title of the run's pull request: the user's own, or else the first sentence of its first task."""
    writing_tasks = [progress.task for progress in run.tasks if not progress.task.is_read_only()]
    return run.options.title or (writing_tasks[0].sentence() if writing_tasks else run.id)


def solved_by(run: RunState) -> list[str]:
    """Return the issues that the tasks of a finished run solve. A task that only studied an issue does not solve it.

    A plan names each task's issue. A run without a plan solves the issues that its prompt names, as in "Fixes #12".
    """
    tasks = [progress.task for progress in run.tasks if not progress.task.is_read_only()]
    issues = [task.issue for task in tasks if task.issue]
    has_users_own_prompt = not (run.plan or run.fixes_branch)  # the prompt of a fix or a follow-up quotes others
    if has_users_own_prompt:
        issues += CLOSING_WORDS.findall(run.tasks[0].task.prompt)
    return list(dict.fromkeys(issues))


def _push(root: Path, commit: str, branch: str) -> None:
    try:
        push(root, f"{commit}:refs/heads/{branch}")
    except GitError as error:
        hint = f"Segue never pushes by force. If {branch} has moved on the origin, start a new run with --fix-pr."
        raise SegueError("push_failed", f"Cannot push. {error.message}", hint) from None


def _open_pull(root: Path, forge: Forge, run: RunState, base: str) -> PullRequest:
    issues = solved_by(run)
    paragraphs = description.account_of(root, [run])
    paragraphs += ["Checks:", _checks_of(root, run), *description.issue_lines(issues)]
    pull = description.open_or_describe(
        forge,
        run.branch,
        f"segue-run {run.id}",
        paragraphs,
        title=title_of(run),
        base=base,
        is_draft=run.options.draft,
        template=description.template_at(root, run.start),
    )
    if warning := warning_about_issues(forge, pull, issues):
        run.warnings.append(warning)
    return pull


def _checks_of(root: Path, run: RunState) -> str:
    """Return a list that gives each task's gate and reviewers."""
    lines = []
    for progress in tasks_to_merge(root, run):
        gate = progress.gate.status if progress.gate else "unchecked"
        reviewers = [verdict.reviewer for verdict in progress.verdicts()]
        review = f"review passed by {' and '.join(reviewers)}" if reviewers else "not reviewed"
        if reviewers and not is_reviewed(progress.writers, reviewers):
            review += " (not independent)"
        lines.append(f"- {progress.head[:SHORT_COMMIT]}: gate {gate}, {review}.")
    return "\n".join(lines)
