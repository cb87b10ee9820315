"""Git commands that discard work. Each rule returns why its command is denied, or None."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from segue.guard.arguments import Arguments
from segue.guard.command import PATHS, UNKNOWN, Command
from segue.guard.questions import Questions

GLOBAL_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")

# These are built in, so they cannot be aliases, and git need not be asked.
HARMLESS = frozenset(
    "add am apply bisect blame branch cat-file cherry-pick clone commit config describe diff fetch grep init log"
    " merge merge-base mv pull rebase reflog remote rev-list rev-parse revert show status tag".split()
)
MAKE_NO_EDITS = frozenset("blame branch describe diff fetch grep log ls-files restore rev-parse show status".split())
FALSE = ("false", "no", "off", "0")
OVER_EDITS = "would overwrite uncommitted edits. Set them aside with git stash push, or undo yours by editing."


class GitCall(NamedTuple):
    """A git command. `words` are the arguments after its name, and `cwd` is its folder after any `-C`."""

    words: list[str]
    cwd: str
    command: Command
    questions: Questions

    def ask(self, *arguments: str) -> str | None:
        """Ask git a question in the command's folder."""
        return self.questions.ask_git(self.cwd, *arguments)


def folder_of(command: Command) -> str:
    """Return the folder in which a git command acts."""
    return os.path.join(command.cwd, *_global_arguments(command).values("-C"))


def makes_no_edits(command: Command) -> bool:
    """Say whether a git command is sure to leave no file with content that git lacks."""
    name, *words = _global_arguments(command).operands or ["status"]
    only_checks_out_files = name == "checkout" and "--" in words
    writes_output = any(word.startswith("--output") for word in words)
    return (name in MAKE_NO_EDITS or only_checks_out_files) and not writes_output


def judge_git(command: Command, questions: Questions) -> str | None:
    """Return why a git command is denied, or None if it may run. An alias is judged as what it stands for."""
    given = _global_arguments(command)
    cwd = folder_of(command)
    settings = {}
    for setting in given.values("-c"):
        key, _, value = setting.partition("=")
        settings[key.lower()] = value

    name, *words = given.operands or ["status"]
    if name not in RULES and name not in HARMLESS:
        alias = settings.get(f"alias.{name}") or questions.ask_git(cwd, "config", "--get", f"alias.{name}") or ""
        name, *aliased_words = alias.removeprefix("!git ").split() or [name]
        words = aliased_words + words
    if name == "clean" and settings.get("clean.requireforce", "").lower() in FALSE:
        words = ["--force", *words]
    if name not in RULES or "--help" in words:
        return None
    return RULES[name](GitCall(words, cwd, command, questions))


def _global_arguments(command: Command) -> Arguments:
    return Arguments(command.words[1:], GLOBAL_VALUED, in_order=True)


def _reset(call: GitCall) -> str | None:
    if Arguments(call.words).has("--hard"):
        return "A hard reset discards uncommitted work. Use git stash push first, or git reset --keep."
    return None


def _push(call: GitCall) -> str | None:
    given = Arguments(call.words, ("-o", "--push-option", "--repo"))
    if given.has("-n", "--dry-run"):
        return None
    if given.has("-f", "--force", "--mirror") or any(word.startswith("+") for word in given.operands):
        return "A forced push can erase other people's commits. Use git push --force-with-lease."
    trunk = _deleted_trunk(given, call)
    if trunk:
        return f"That deletes {trunk} on the remote, where others build on it. Ask the user to do it."
    return None


def _deleted_trunk(given: Arguments, call: GitCall) -> str | None:
    """Return the name of the trunk that a push would delete, if it would delete one."""
    remote, *refspecs = given.operands or ["origin"]
    if not given.has("-d", "--delete"):
        refspecs = [refspec for refspec in refspecs if refspec.startswith(":")]
    if not refspecs:
        return None
    from segue.core.git import USUAL_TRUNKS

    default_ref = call.ask("symbolic-ref", "-q", f"refs/remotes/{remote}/HEAD") or ""
    default_branch = default_ref.removeprefix(f"refs/remotes/{remote}/")
    for refspec in refspecs:
        branch = refspec.removeprefix(":").removeprefix("refs/").removeprefix("heads/")
        if branch and (branch in USUAL_TRUNKS or branch == default_branch):
            return branch
    return None


def _clean(call: GitCall) -> str | None:
    given = Arguments(call.words, ("-e", "--exclude"))
    if given.has("-f", "--force") and not given.has("-n", "--dry-run"):
        return "A forced clean deletes files that git has no copy of. Look with git clean -n, or use git stash push -u."
    return None


def _checkout(call: GitCall) -> str | None:
    given = Arguments(call.words, ("-b", "-B", "--orphan"))
    if given.has("-f", "--force"):
        return f"A forced checkout {OVER_EDITS}"
    if given.has("-b", "-B", "--orphan") or _settles_conflict(given, call):
        return None

    has_form_for_files = given.after_dashes or len(given.operands) > 1
    takes_files = has_form_for_files or given.has("-p", "--patch", "--pathspec-from-file")
    if not takes_files and not any(_is_path(word, call) for word in given.operands):
        return None

    files = given.after_dashes or given.operands
    if not given.after_dashes and len(files) > 1 and _is_commit(files[0], call):
        files = files[1:]
    return None if _loses_nothing(files, given, call) else f"Checking out files {OVER_EDITS}"


def _switch(call: GitCall) -> str | None:
    if Arguments(call.words, ("-c", "-C")).has("-f", "--force", "--discard-changes"):
        return f"A forced switch {OVER_EDITS}"
    return None


def _restore(call: GitCall) -> str | None:
    given = Arguments(call.words, ("-s", "--source"))
    only_unstages = given.has("-S", "--staged") and not given.has("-W", "--worktree")
    if only_unstages or _settles_conflict(given, call) or _loses_nothing(given.operands, given, call):
        return None
    return f"Restoring files {OVER_EDITS}"


def _remove(call: GitCall) -> str | None:
    given = Arguments(call.words)
    if given.has("-f", "--force") and not given.has("--cached", "-n", "--dry-run"):
        return "git rm refuses by itself to remove uncommitted edits, unless it is forced. Leave out -f."
    return None


def _worktree(call: GitCall) -> str | None:
    if call.words[:1] == ["remove"] and Arguments(call.words).has("-f", "--force"):
        return "Another agent may have uncommitted work there. Leave out --force, and git refuses only if so."
    return None


def _stash(call: GitCall) -> str | None:
    if call.words[:1] == ["clear"]:
        return "Clearing drops every stash, other agents' too. Drop your own by name with git stash drop."
    return None


def _read_tree(call: GitCall) -> str | None:
    given = Arguments(call.words)
    return f"That {OVER_EDITS}" if given.has("--reset") and given.has("-u") else None


def _checkout_index(call: GitCall) -> str | None:
    return f"That {OVER_EDITS}" if Arguments(call.words).has("-f") else None


def _settles_conflict(given: Arguments, call: GitCall) -> bool:
    """Say whether the command takes one side of files that are in conflict."""
    return given.has("--ours", "--theirs") and bool(call.ask("ls-files", "--unmerged", "--", *given.operands))


def _loses_nothing(files: list[str], given: Arguments, call: GitCall) -> bool:
    """Say whether a checkout or a restore names only single files that have no edits."""
    global_options = {name for name, _ in _global_arguments(call.command).options}
    may_act_elsewhere = not global_options <= {"-C", "--no-pager"}
    if not files or may_act_elsewhere or given.has("--pathspec-from-file", "--ours", "--theirs"):
        return False
    return all(call.questions.has_no_edits(call.command, call.cwd, file) for file in files)


def _is_path(word: str, call: GitCall) -> bool:
    """Say whether `git checkout WORD` would take the word for a path. Git first tries it as a branch or a commit."""
    if UNKNOWN in word:
        return word == PATHS
    folder = os.path.join(call.cwd, os.path.dirname(word))
    looks_like_file = re.search(r"\.[A-Za-z]{2,}$", word) and UNKNOWN not in folder and os.path.isdir(folder)
    looks_like_pathspec = re.search(r"[*?]|^[.:]|/$", word)
    exists = UNKNOWN not in call.cwd and os.path.lexists(os.path.join(call.cwd, word))
    if not (exists or looks_like_file or looks_like_pathspec):
        return False
    return not _is_commit(word, call)


def _is_commit(word: str, call: GitCall) -> bool:
    return bool(call.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{word}^{{commit}}"))


RULES: dict[str, Callable[[GitCall], str | None]] = {
    "reset": _reset,
    "push": _push,
    "clean": _clean,
    "checkout": _checkout,
    "switch": _switch,
    "restore": _restore,
    "stash": _stash,
    "rm": _remove,
    "worktree": _worktree,
    "read-tree": _read_tree,
    "checkout-index": _checkout_index,
}
