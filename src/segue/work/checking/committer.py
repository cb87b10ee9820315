"""Make the commits that will reach the user's branch: they pass the user's hooks, and are signed as the user's are."""

from collections.abc import Sequence
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import GitError, git, try_git
from segue.work.agents.supervising import Watch
from segue.work.checking.gate import Check, run_check
from segue.work.checking.git_hooks import GitHooks
from segue.work.environment.provide import WorktreeEnvironment
from segue.work.worktree import Worktree, identity

MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")
MERGE_HOOKS = ("pre-merge-commit", *MESSAGE_HOOKS)
SIGNING_SECONDS = 120  # long enough to touch a security key


class HookFailed(SegueError):
    """A git hook refused a commit. `check` has the hook's name and what it printed."""

    def __init__(self, check: Check) -> None:
        super().__init__("blocked", f"Your {check.name} hook refused the commit.\n{check.output}")
        self.check = check


class Committer:
    """Commits in one worktree as `git commit` would in the user's checkout. Each hook may take `minutes`."""

    def __init__(self, worktree: Worktree, minutes: float, watch: Watch) -> None:
        self.worktree = worktree
        self.minutes = minutes
        self.watch = watch
        self.root = worktree.workcopy.root
        self.hooks = GitHooks(self.root)

    def commit(self, draft: str, parent: str, messages: Sequence[str]) -> str:
        """Commit the files of `draft` on top of `parent`, with the first of `messages` that the hooks accept.

        The worktree must have the files of `draft`, and has them again afterwards. What a hook reformats goes into the
        commit. Raises `HookFailed` if a hook refuses.
        """
        worktree = self.worktree
        if not self.hooks.installed():
            return signed_commit(self.root, worktree.tree(draft), [parent], messages[0])

        try:
            worktree.git("reset", "--quiet", "--soft", parent)  # hooks look at what is staged
            with self.hooks.users_settings_in(worktree, draft):
                self._run_pre_commit()
                message = self._first_accepted(messages)
            # A hook's `git add --all` must not bring in what the set-up command made, such as a file of secrets.
            worktree.unstage_new_files(draft)
            tree = worktree.git("write-tree")
        finally:
            worktree.unstage_new_files(draft)
            worktree.git("reset", "--quiet", "--hard", draft)
        return signed_commit(self.root, tree, [parent], message)

    def commit_merge(self, parents: list[str], message: str) -> str:
        """Commit the merge that is staged in the worktree. Raises `HookFailed` if a hook refuses."""
        tree = self.worktree.git("write-tree")
        if self.hooks.installed():
            with self.hooks.users_settings_in(self.worktree, tree):
                self._run("pre-merge-commit")
                message = self._accepted(message, source="merge")
        return signed_commit(self.root, tree, parents, message)

    def _run_pre_commit(self) -> None:
        """Run the pre-commit hook. If it fails after fixing files, as formatters do, stage those and run it again."""
        tree_before = self.worktree.git("write-tree")
        try:
            self._run("pre-commit")
        except HookFailed:
            self.worktree.stage_edits()
            if self.worktree.git("write-tree") == tree_before:
                raise
            self._run("pre-commit")

    def _first_accepted(self, messages: Sequence[str]) -> str:
        *preferred, last = messages
        for message in preferred:
            try:
                return self._accepted(message, source="message")
            except HookFailed:
                continue
        return self._accepted(last, source="message")

    def _accepted(self, message: str, source: str) -> str:
        """Pass a commit message through the hooks, and return it as they left it."""
        file = self.worktree.git_dir / "COMMIT_EDITMSG"
        file.write_text(f"{message.rstrip()}\n", encoding="utf-8", errors="replace")
        self._run("prepare-commit-msg", str(file), source)
        self._run("commit-msg", str(file))
        return file.read_text(encoding="utf-8", errors="replace")

    def _run(self, name: str, *arguments: str) -> None:
        command = self.hooks.command(name, self.worktree, arguments)
        if not command:
            return
        variables = WorktreeEnvironment(self.worktree, self.watch).variables()
        check = run_check(name, command, self.worktree.path, self.minutes, self.watch, variables)
        if not check.passed:
            raise HookFailed(check._replace(command=f"git hook run {name}"))


def signed_commit(root: Path, tree: str, parents: list[str], message: str) -> str:
    """Make a commit and return its id. It is signed if `commit.gpgSign` is on in the checkout at `root`."""
    must_sign = try_git(root, "config", "--type=bool", "commit.gpgSign") == "true"
    options = [f"-p{parent}" for parent in parents]
    if must_sign:
        options.append("--gpg-sign")  # unlike `git commit`, `commit-tree` does not read that setting
    text = f"{message.strip()}\n".encode(errors="replace")
    try:
        printed = git(
            root, "commit-tree", *options, tree, stdin=text, timeout=SIGNING_SECONDS, variables=identity(root)
        )
    except GitError as error:
        if not must_sign:
            raise
        advice = "Segue cannot ask for a passphrase, so unlock the key in ssh-agent or gpg-agent."
        raise GitError(f"The commit could not be signed. {advice} Git says: {error.message}") from None
    return printed.decode().strip()
