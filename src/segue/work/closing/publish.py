"""Push a session's branch, and describe it in a pull request. Each step looks before it acts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import GitError, commit_of, current_branch, git, push, repository_of, trunk_names, try_git
from segue.forge import text
from segue.forge.protocol import Forge, PullRequest
from segue.session.journal import TYPES, Journal
from segue.work.checking.review import TRAILER, credited
from segue.work.closing.result import Closing


def origins_trunk(root: Path) -> list[str]:
    listed = git(root, "ls-remote", "--symref", "origin", "HEAD", timeout=60).decode(errors="replace")
    return re.findall(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listed)


def require_a_base(root: Path) -> None:
    """On a server, the first branch that is pushed becomes the trunk."""
    if _is_on_a_server(root) and not git(root, "ls-remote", "--heads", "origin", timeout=60):
        hint = 'Push a first commit, as in: git commit --only --allow-empty -m "chore: begin"; git push -u origin HEAD'
        raise SegueError("blocked", "The origin has no branch yet, so a pull request would have no base.", hint)


def branch_for(root: Path, journal: Journal, trunks: list[str]) -> str:
    """The current one, unless that is a trunk on a server: work gets there by a pull request."""
    is_shared = (current := current_branch(root)) in trunks and _is_on_a_server(root)
    return current if current and not is_shared else f"segue/{journal.type}-{journal.ids()[0][:6]}"


def is_an_earlier_sessions(branch: str, journal: Journal) -> bool:
    found = re.fullmatch(rf"segue/(?:{'|'.join(TYPES)})-([0-9a-f]{{6}})", branch)
    return bool(found and not journal.ids()[0].startswith(found[1]))


def is_on_its_branch(root: Path, journal: Journal) -> bool:
    """Of an earlier try. A repeat must not take whatever branch the user has since switched to for the session's."""
    if (branch := journal.branch) not in (None, current_branch(root)) and commit_of(root, f"refs/heads/{branch}"):
        hint = f"Run git switch {branch}, and close again."
        raise SegueError("blocked", f"This session's work is on {branch}.", hint)
    return bool(branch and branch == current_branch(root))


def require_plain_upstream(root: Path, branch: str, trunks: list[str]) -> None:
    """It may be meant for the branch that it follows, or only be built on it."""
    remote, followed = (try_git(root, "config", f"branch.{branch}.{key}") or "" for key in ("remote", "merge"))
    if remote == "origin" and (name := followed.removeprefix("refs/heads/")) not in (branch, *trunks):
        hint = f"To add to that, run git branch -m {name}. For a branch of its own, run git branch --unset-upstream."
        raise SegueError("ambiguous", f"{branch} follows the origin's {name}.", hint)


def switch_to(root: Path, branch: str) -> None:
    if current_branch(root) != branch:
        git(root, "switch", "--quiet", "--no-track", "--create", branch)


def own_commits(root: Path, journal: Journal) -> bool:
    """Whether HEAD has commits that were made in the session. Those that it pulled or switched to are not."""
    others = [*filter(None, [journal.start]), *(f"refs/remotes/origin/{name}" for name in trunk_names(root))]
    since = f"--since=@{int(journal.began_at.timestamp())}"
    return bool(try_git(root, "rev-list", "--ignore-missing", "-1", since, "HEAD", "--not", *others, "--"))


def older_unpushed(root: Path, journal: Journal) -> list[str]:
    """Their subjects, also on a branch that the session switched to. Git's times are in whole seconds."""
    if not repository_of(root):
        return []
    spans = [["HEAD", f"--until=@{int(journal.began_at.timestamp()) - 1}"]]
    spans += [[shared]] if (shared := try_git(root, "merge-base", "HEAD", journal.start or "")) else []
    logs = (
        try_git(root, "log", "-11", "--format=%s", *span, "--not", "--remotes=origin", "--") or "" for span in spans
    )
    return list(dict.fromkeys(subject for log in logs for subject in log.splitlines()))


@contextmanager
def pushing() -> Iterator[None]:
    try:
        yield
    except GitError as error:
        hint = "The work is committed. Mend what git reports, and close again."
        raise SegueError("push_failed", f"Cannot push. {error.message}", hint) from None


def push_branch(root: Path, branch: str) -> None:
    may_follow = try_git(root, "config", f"branch.{branch}.remote") in (None, "origin")
    push(root, f"refs/heads/{branch}:refs/heads/{branch}", *["--set-upstream"] * may_follow)


def open_or_update(forge: Forge, root: Path, journal: Journal, closing: Closing, builders: list[str]) -> PullRequest:
    """Each session has a block of its own in the description. The rest of that is left as people wrote it.

    The block credits `builders` with any commit that names none, so that they do not review it.
    """
    branch, begin, end = closing.branch or "", f"<!-- segue-session {journal.ids()[0][:12]} -->", "<!-- segue-end -->"
    messages = _messages(root, journal)
    subjects = [each.partition("\n")[0] for each in messages]
    credits = [f"{TRAILER}: {name}" for name in builders if not all(map(credited, messages))]
    block = "\n\n".join([begin, *_description(closing, subjects), *credits, end])
    if not (pull := forge.pull_from(branch)):
        return forge.open_pull(branch, forge.default_branch(), text.title(next(iter(subjects), branch)), block)
    old = pull.body.replace("\r\n", "\n")
    body, count = re.subn(f"{begin}.*?{end}", lambda _: block, old, count=1, flags=re.DOTALL)
    if (body := body if count else f"{old}\n\n{block}".lstrip()) != old:
        forge.describe_pull(pull.number, body)
    return pull


def _is_on_a_server(root: Path) -> bool:
    return not (repository_of(root) or "local/").startswith("local/")


def _messages(root: Path, journal: Journal) -> list[str]:
    """Of the session's commits, oldest first, without those that it merged in from the trunk."""
    others = [*filter(None, [journal.start]), *(f"refs/remotes/origin/{name}" for name in trunk_names(root))]
    options = ("--ignore-missing", "--reverse", "--no-merges", "-z", "--format=%B")
    return list(filter(None, (try_git(root, "log", *options, "HEAD", "--not", *others, "--") or "").split("\0")))


def _description(closing: Closing, subjects: list[str]) -> list[str]:
    tasks = [f"{each.state.replace('_', ' ')}: {each.title}\n    {each.evidence}" for each in closing.tasks]
    parts = ["Tasks:", text.literal("\n".join(tasks), 10_000)] if tasks else []
    parts += ["Commits:", text.literal("\n".join(subjects), 5_000), f"Gate: {closing.gate}."]
    return parts + [f"Closes #{each}" if each.isdecimal() else f"Solves {each}" for each in closing.solved]
