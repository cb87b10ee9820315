"""A task's one commit. Each round replaces it, so the rounds that failed never reach the user's branch.

A round's work is first saved as a draft, which is unsigned and has passed no hook. `finish_commit` then replaces the
draft with the real commit.
"""

import textwrap

from segue.core.errors import SegueError
from segue.core.git import git
from segue.work.agents.supervising import Watch
from segue.work.checking.committer import MESSAGE_HOOKS, Committer, HookFailed, signed_commit
from segue.work.checking.gate import Gate
from segue.work.checking.git_hooks import GitHooks
from segue.work.checking.review import TRAILER
from segue.work.plan import shortened_subject
from segue.work.running.run_context import RunContext
from segue.work.running.state import RunState, TaskProgress
from segue.work.worktree import Worktree

BODY_WIDTH = 72


def save_draft(run: RunState, progress: TaskProgress, worktree: Worktree, tree: str) -> None:
    """Make a draft of `tree` the task's head, unless the head has those files already."""
    if tree == worktree.tree(progress.head) and not progress.conflicts:
        return
    progress.head = worktree.commit(tree, [progress.base], _messages(run, progress)[0])
    progress.conflicts = []
    worktree.reclaim(progress.head)


def finish_commit(context: RunContext, progress: TaskProgress, worktree: Worktree, watch: Watch) -> Gate | None:
    """Replace the task's draft with a signed commit that has passed the user's hooks.

    If a hook refuses the files, keep the draft and return the failure as a gate. A refused message raises `blocked`,
    because the builder did not write the message.
    """
    draft = progress.head
    if draft == progress.finished_commit:
        return None
    require_unchanged_hooks(context)
    context.worktree_setup.restore_and_warn(worktree, draft)
    committer = Committer(worktree, context.settings.gate_minutes, watch)
    try:
        commit = committer.commit(draft, progress.base, _messages(context.run, progress))
    except HookFailed as failure:
        context.raise_if_stopped()  # a hook that was stopped has not failed
        if failure.check.name in MESSAGE_HOOKS:
            fix = "Edit the first line of its prompt." if context.run.plan else "Give another: segue go --title TEXT"
            raise SegueError("blocked", f"{failure.message}\nThe message is the task's title. {fix}") from None
        return Gate(status="failed", tree=worktree.tree(draft), checks=[failure.check])

    worktree.git("reset", "--quiet", "--hard", commit)
    progress.finished_commit = commit
    progress.head = commit
    return None


def rebased_commit(progress: TaskProgress, worktree: Worktree, tip: str) -> str:
    """Commit the merged files in the worktree on top of `tip`, with the task's message. No hook runs again."""
    root = worktree.workcopy.root
    message = git(root, "log", "-1", "--no-show-signature", "--format=%B", progress.head).decode(errors="replace")
    return signed_commit(root, worktree.git("write-tree"), [tip], message)


def note_hooks(context: RunContext) -> None:
    """Remember the user's hooks as they are before any builder works, unless the run has done so already."""
    run = context.run
    run.hooks = run.hooks or GitHooks(context.workcopy.root).fingerprint()
    context.known_hooks = run.hooks


def require_unchanged_hooks(context: RunContext) -> None:
    """Raise `blocked` if the user's hooks have changed during the run, since a builder may have written them."""
    hooks = GitHooks(context.workcopy.root)
    if hooks.fingerprint() != context.known_hooks:
        context.run.hooks = ""  # now that the user has been told, resuming accepts the hooks as they are
        message = f"The git hooks in {hooks.folder()} changed during the run. Check that they are yours, then resume."
        raise SegueError("blocked", message)


def _messages(run: RunState, progress: TaskProgress) -> list[str]:
    """Return the commit's possible messages, best first. The Conventional form is for a hook that demands it."""
    task = progress.task
    if run.plan:
        subjects = [task.subject()]
    elif run.options.title:
        subjects = [run.options.title]
    else:
        subjects = [shortened_subject(task.sentence()), task.subject()]
    trailers = "".join(f"{TRAILER}: {name}\n" for name in progress.writers)
    whole_sentence = textwrap.fill(task.sentence(), BODY_WIDTH, break_long_words=False, break_on_hyphens=False)

    messages = []
    for subject in dict.fromkeys(subjects):
        was_shortened = subject.endswith("…") and subject != run.options.title
        body = f"{whole_sentence}\n\n" if was_shortened else ""
        messages.append(f"{subject}\n\n{body}{trailers}")
    return messages
