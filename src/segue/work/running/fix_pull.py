"""Make a run that starts at a pull request's head, with its review comments and failing CI as the task.

The pull request's code is run on this machine, so only a trusted author's pull request is taken. Only trusted authors'
comments reach the builder, and even those are fenced as data.
"""

import os

from segue.conversation.private import withheld
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.fence import fenced
from segue.core.git import commit_of, fetch, try_git
from segue.core.settings import Settings
from segue.core.wording import list_names
from segue.core.workcopy import WorkCopy
from segue.forge import text
from segue.forge.detect import forge_of
from segue.forge.marks import InputMark, VerdictMark, base_settings
from segue.forge.protocol import CI_JOB, Forge, PullRequest
from segue.forge.trust import IsTrusted, trust_in
from segue.work.checking.services import accounts_of, selected_services, service_reviews
from segue.work.plan import Plan, Task
from segue.work.running import prompts
from segue.work.running.resume import new_run
from segue.work.running.state import Options, Pull, RunState

MAX_COMMENT = 8_000
MAX_COMMENTS = 60_000
MAX_CI_REPORT = 6_000
MAX_CI_REPORTS = 5
INSTRUCTIONS = (
    "This folder has the pull request's branch. Make the changes that the review rightly asks for, and fix what fails. "
    "Some comments may have been dealt with already. If you disagree with a comment, say why in your answer."
)


def new_fix_run(workcopy: WorkCopy, number: int, task: Task, options: Options) -> RunState:
    """Make the run that fixes pull request `number`. Any prompt that `task` has is added. Nothing is saved."""
    forge = forge_of(workcopy)
    pull = forge.pull(number)
    rules = base_settings(forge, pull)
    is_trusted = trust_in(forge, rules)
    _require_fixable(forge, pull, is_trusted)

    comments, strangers = _review_comments(forge, pull, rules, is_trusted)
    failures = _ci_failures(forge, pull)
    warnings = []
    if strangers:
        warnings.append(f"Comments by authors who are not trusted were left out: {list_names(sorted(strangers))}")
    all_comments = "\n\n".join(comments)
    if len(all_comments) > MAX_COMMENTS:
        warnings.append(f"The builder gets only the last {MAX_COMMENTS:,} characters of the review comments.")
    if not (comments or failures or task.prompt.strip()):
        message = f"Pull request {number} has no failing CI, and no comment by a trusted author."
        raise SegueError("not_found", " ".join([message, *warnings]), "Say what is to be done, as a prompt.")

    parts = [f"Address the review of pull request {number}.", INSTRUCTIONS, task.prompt]
    if comments:
        parts.append(_as_data(all_comments[-MAX_COMMENTS:], "what reviewers wrote on the pull request"))
    if failures:
        parts.append(_as_data("\n\n".join(failures), "what CI reports for the pull request"))
    task = task._replace(prompt=prompts.paragraphs(*parts), type="fix")

    _fetch_head(workcopy, forge, pull)
    run = new_run(workcopy, Plan(path=None, waves=[[task]]), f"fix pr {number}", options)
    run.into = None  # the work belongs to the pull request, and never to the user's current branch
    run.start = pull.head
    run.tip = pull.head
    run.fixes_branch = pull.branch
    run.pull_request = Pull(number=pull.number, url=pull.url)
    run.warnings = warnings
    return run


def _require_fixable(forge: Forge, pull: PullRequest, is_trusted: IsTrusted) -> None:
    name = f"Pull request {pull.number}"
    if pull.state != "open":
        raise SegueError("not_open", f"{name} is {pull.state}.", "Name an open pull request.")
    if pull.is_from_fork:
        hint = "Read its code. If you trust it, check it out and use segue run."
        raise SegueError("untrusted_author", f"{name} comes from a fork, so Segue does not run its code.", hint)
    if not is_trusted(pull.author):
        message = f"{name} is by {pull.author or 'a deleted account'}, whom {pull.base} does not trust."
        raise SegueError("untrusted_author", message, f"See trusted_authors under [forge] on {pull.base}.")
    if pull.branch == forge.default_branch():
        message = f"{name} comes from the default branch, to which Segue does not push."
        raise SegueError("blocked", message, "Use segue run --pr instead.")


def _review_comments(
    forge: Forge, pull: PullRequest, rules: Settings, is_trusted: IsTrusted
) -> tuple[list[str], set[str]]:
    """Return the comments that may still apply, and the names of the authors whose comments were left out."""
    written: list[tuple[str | None, str]] = []
    for comment in forge.comments(pull.number):
        if not _is_spent_mark(comment.body, pull):
            written.append((comment.author, comment.body))
    written += [(review.author, review.body) for review in forge.reviews(pull) if review.state != "dismissed"]
    for line_comment in forge.line_comments(pull.number):
        written = [entry for entry in written if entry != (line_comment.author, line_comment.body)]  # GitLab lists both
        if not line_comment.is_settled:
            written.append((line_comment.author, line_comment.text()))

    written = [(author, body) for author, body in written if body.strip()]
    comments = [f"{author}: {_shortened(body)}" for author, body in written if is_trusted(author)]
    strangers = {author or "a deleted account" for author, _ in written if not is_trusted(author)}

    # The base branch trusts the review services that it has selected.
    for review in service_reviews(forge, pull, rules, selected_services(rules)):
        strangers = {name for name in strangers if name.lower() not in accounts_of(review.service, rules)}
        if review.verdict != "pass":
            comments.append(f"{review.service}: {_shortened(review.text)}")
    return comments, strangers


def _shortened(comment: str) -> str:
    return comment if len(comment) <= MAX_COMMENT else f"{comment[:MAX_COMMENT]} [cut]"


def _is_spent_mark(body: str, pull: PullRequest) -> bool:
    """Say whether a comment is Segue's own and asks for nothing: only a block of the current head does."""
    if verdict := text.mark_of("verdict", body, VerdictMark):
        return (verdict.verdict, verdict.head) != ("block", pull.head)
    return text.mark_of("input", body, InputMark) is not None


def _ci_failures(forge: Forge, pull: PullRequest) -> list[str]:
    """Return the name of each failed check, with the end of its report if the forge has one."""
    names = [name for name in forge.ci(pull.head).failing if name != CI_JOB]
    reports = forge.ci_reports(pull.head, names[:MAX_CI_REPORTS])
    redactor = Redactor(os.environ)  # before the cut, which could split a secret
    return [f"{name} failed.\n{redactor.text(reports.get(name, ''))[-MAX_CI_REPORT:]}".strip() for name in names]


def _as_data(words: str, source: str) -> str:
    return fenced(Redactor(os.environ).text(withheld(words)), source)


def _fetch_head(workcopy: WorkCopy, forge: Forge, pull: PullRequest) -> None:
    """Fetch the pull request's commits. Raises `head_changed` if its head is no longer the one that was read."""
    ref = f"refs/segue/pulls/{pull.number}-{os.urandom(4).hex()}"
    try:
        fetch(workcopy.root, f"{forge.pull_ref(pull.number)}:{ref}")
        if commit_of(workcopy.root, ref) != pull.head:
            raise SegueError("head_changed", f"Pull request {pull.number} has a new head.", "Run this again.")
    finally:
        try_git(workcopy.root, "update-ref", "-d", ref)
