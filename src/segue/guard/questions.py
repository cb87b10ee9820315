"""What the guard has to ask git. Most commands need no question, and so no process."""

import os
from pathlib import Path

from segue.guard.budget import Budget
from segue.guard.command import UNKNOWN, Changes, Command, has_wildcard

GIT_SECONDS = 2


class Questions:
    """Asks git about the repositories that one script touches. Each question is asked only once."""

    def __init__(self, budget: Budget, changes: Changes) -> None:
        self.budget = budget
        self._changes = changes
        self._answers: dict[tuple[str, ...], str | None] = {}

    def ask_git(self, cwd: str, *arguments: str) -> str | None:
        """Return git's output in `cwd`. Returns None if git fails or prints nothing, or if a word is unknown."""
        from segue.core.git import try_git

        question = (cwd, *arguments)
        if any(UNKNOWN in word for word in question):
            return None
        if question not in self._answers:
            self.budget.spend(len(cwd))
            self._answers[question] = try_git(cwd, "-c", "core.fsmonitor=false", *arguments, timeout=GIT_SECONDS)
        return self._answers[question]

    def has_no_edits(self, command: Command, cwd: str, word: str) -> bool:
        """Say whether `word` is sure to name one committed file that has no edits when `command` runs.

        Git can then bring the file back, whatever the command does to it. In any doubt, the answer is no.
        """
        path = os.path.join(cwd, word)
        is_one_known_path = UNKNOWN not in path and not has_wildcard(word) and not word.startswith(":")
        if not is_one_known_path or not os.path.isfile(path) or os.path.islink(path):
            return False
        if command.if_cd_failed or not command.is_in_order or self._changes.may_affect(path):
            return False
        self.budget.spend(len(path))
        return _is_committed_as_it_is(Path(path))


def _is_committed_as_it_is(file: Path) -> bool:
    from segue.core.git import GitError
    from segue.core.safe_git import QuietGit

    git = QuietGit(file.parent, GIT_SECONDS)
    try:
        # Any mark but H says that git does not look at the file, and so would miss its edits.
        is_watched = git("--literal-pathspecs", "ls-files", "-v", "--", file.name).startswith("H ")
        return is_watched and not git("--literal-pathspecs", "status", "--porcelain", "--", file.name)
    except GitError:
        return False
