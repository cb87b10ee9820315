"""Describe a session's work in a pull request."""

import re
from pathlib import Path

from segue.core.git import split_entries, try_git
from segue.forge import text
from segue.forge.protocol import Forge, PullRequest
from segue.session.journal import Journal
from segue.work.checking.review import TRAILER, credited
from segue.work.closing.publish import commits_before_session
from segue.work.closing.result import Closing

BLOCK_END = "<!-- segue-end -->"
BLOCK_ID_LENGTH = 12
MAX_TASKS_TEXT = 10_000
MAX_COMMITS_TEXT = 5_000


def open_or_update_pull(
    forge: Forge, root: Path, journal: Journal, closing: Closing, builders: list[str]
) -> PullRequest:
    """Open a pull request for the session's branch, or update the pull request that is open.

    Each session has its own block in the description. The rest of the description stays as people wrote it.
    """
    branch = closing.branch or ""
    messages = _session_commit_messages(root, journal)
    subjects = [message.partition("\n")[0] for message in messages]

    first_session_id = journal.ids()[0]
    block_start = f"<!-- segue-session {first_session_id[:BLOCK_ID_LENGTH]} -->"
    paragraphs = _summary(closing, subjects)
    if not all(credited(message) for message in messages):
        # Some commit names no builder. Credit the session's builders here, so that they do not review their own work.
        paragraphs += [f"{TRAILER}: {name}" for name in builders]
    block = "\n\n".join([block_start, *paragraphs, BLOCK_END])

    pull = forge.pull_from(branch)
    if not pull:
        title = subjects[0] if subjects else branch
        return forge.open_pull(branch, forge.default_branch(), text.title(title), block)

    old_description = pull.body.replace("\r\n", "\n")
    new_description = _with_block(old_description, block_start, block)
    if new_description != old_description:
        forge.describe_pull(pull.number, new_description)
    return pull


def _with_block(description: str, block_start: str, block: str) -> str:
    """Replace the session's block in `description`, or append the block if it is not there yet."""
    old_block = re.search(f"{block_start}.*?{BLOCK_END}", description, re.DOTALL)
    if not old_block:
        return f"{description}\n\n{block}".lstrip()
    return description[: old_block.start()] + block + description[old_block.end() :]


def _session_commit_messages(root: Path, journal: Journal) -> list[str]:
    """Return the messages of the session's commits, oldest first, without commits merged in from the trunk."""
    options = ("--ignore-missing", "--reverse", "--no-merges", "-z", "--format=%B")
    log = try_git(root, "log", *options, "HEAD", "--not", *commits_before_session(root, journal), "--")
    return split_entries(log or "")


def _summary(closing: Closing, subjects: list[str]) -> list[str]:
    """Return the paragraphs that list the tasks, the commits, the gate's status and the solved issues."""
    paragraphs = []
    if closing.tasks:
        lines = []
        for task in closing.tasks:
            state = task.state.replace("_", " ")
            lines.append(f"{state}: {task.title}\n    {task.evidence}")
        paragraphs += ["Tasks:", text.literal("\n".join(lines), MAX_TASKS_TEXT)]
    paragraphs += ["Commits:", text.literal("\n".join(subjects), MAX_COMMITS_TEXT)]
    paragraphs.append(f"Gate: {closing.gate}.")
    for issue in closing.solved:
        paragraphs.append(f"Closes #{issue}" if issue.isdecimal() else f"Solves {issue}")
    return paragraphs
