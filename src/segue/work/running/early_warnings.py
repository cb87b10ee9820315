"""Warn of what may surprise the user later, before the run has spent anything."""

from pathlib import Path

from segue.core.git import git, split_entries
from segue.core.wording import list_names
from segue.core.workcopy import PROJECT_FILE
from segue.session.independence import review_warning
from segue.work.running.builders import rank_builders
from segue.work.running.hosted import provider_of
from segue.work.running.run_context import RunContext
from segue.work.worktree import CACHES, STATUS_PREFIX

MAX_FILES = 5


def warn_before_start(context: RunContext) -> None:
    """Add to the run's warnings."""
    run = context.run
    has_begun = any(progress.head for progress in run.tasks)
    if not (has_begun or run.fixes_branch):  # a fix starts from the pull request, and not from the user's checkout
        _warn_of_uncommitted_work(context)
    if run.options.merge and not run.merged and not context.gate_commands:
        context.warn("No commands are set under [gate], so the work will be merged without any check.")
    _warn_if_no_review_could_count(context)

    for name in _tools_that_may_run(context):
        tool = context.crew.tools[name]
        if not tool.runner.is_verified:
            context.warn(f"Segue's way of running {tool.label} has not been tried in the real tool.")


def _warn_if_no_review_could_count(context: RunContext) -> None:
    """Warn of a builder whose work `--merge` would refuse in the end."""
    options = context.run.options
    needs_review = options.merge and options.review and not context.settings.merge_after_own_review
    warning = review_warning(context.crew.participants, context.session.policy)
    if needs_review and warning:
        context.warn(warning)


def _warn_of_uncommitted_work(context: RunContext) -> None:
    root = context.workcopy.root
    status = git(root, "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames")
    changed = [entry[STATUS_PREFIX:] for entry in split_entries(status)]
    # The run reads its settings and its plan from the checkout, and worktrees get the files in `copy_files`.
    used = {root / PROJECT_FILE, Path(context.run.plan or root)}
    used.update(path for pattern in context.settings.copy_files for path in root.glob(pattern))
    left_out = [name for name in changed if root / name not in used and Path(name).name not in CACHES]
    if left_out:
        names = list_names(left_out, MAX_FILES)
        context.warn(f"The run starts from your last commit, so it leaves out your uncommitted changes to: {names}")


def _tools_that_may_run(context: RunContext) -> list[str]:
    """Return the names of the tools that could build or review what is left of the run."""
    crew = context.crew
    tasks = [progress for progress in context.tasks() if progress.stage != "done"]
    participants = []
    for progress in tasks:
        if not (progress.claimed_by or provider_of(progress.task)):
            participants += rank_builders(context, progress, failed={}).candidates
    if context.run.options.review and (tasks or context.run.options.merge):
        participants += [who for who in crew.participants if not crew.objection(who, "reviewer", True, True)]
    return list(dict.fromkeys(participant.name for participant in participants))
