"""Write a pull request's description: what the builders say, what the reviewers still found, and the template."""

import re
from collections.abc import Iterable
from pathlib import Path

from segue.core.git import split_entries, try_git
from segue.core.workcopy import FOLDER, WORKTREES
from segue.forge import text
from segue.forge.protocol import Forge, PullRequest
from segue.work.running.merge_reviews import tasks_to_merge
from segue.work.running.state import RunState, TaskProgress

BLOCK_END = "<!-- segue-end -->"
MAX_SUMMARIES = 16_000  # for all tasks together
MAX_FINDINGS = 8_000
MAX_TEMPLATE = 20_000
# Where GitHub and GitLab look for the default template, in any letter case
TEMPLATE_FOLDERS = (".github/", ".", "docs/", ".gitlab/merge_request_templates/")
TEMPLATE_PATH = re.compile(r"(?i)(\.github/|docs/)?pull_request_template(\.md|\.txt)?|\.gitlab/\w+/default\.md")
# An HTML comment, which is skipped, or the heading under which a template wants the summary
SUMMARY_HEADING = re.compile(r"(?ims)<!--.*?-->|^(?P<heading>#+ [^\n]*(summary|description|what|changes)[^\n]*)")


def account_of(root: Path, runs: Iterable[RunState]) -> list[str]:
    """Return the paragraphs with the builders' summaries, and with the findings that the reviewers let pass.

    Nothing is quoted from a task whose builder had private context.
    """
    summaries = []
    findings = []
    for run in runs:
        tasks = tasks_to_merge(root, run)
        public_tasks = [progress for progress in tasks if not progress.packet]
        summaries += [_summary_of(progress) for progress in public_tasks]
        verdicts = [verdict for progress in public_tasks for verdict in progress.verdicts()]
        verdicts += [verdict for verdict in (run.earlier_verdict, run.verdict) if verdict and verdict.commit == run.tip]
        findings += [f"- {finding.text()}" for verdict in verdicts for finding in verdict.findings]

    summaries = [_without_local_paths(root, summary) for summary in summaries if summary.strip()]
    paragraphs = [text.quoted(summary, MAX_SUMMARIES // len(summaries)) for summary in summaries]
    if findings:
        listed = _without_local_paths(root, "\n".join(dict.fromkeys(findings)))
        paragraphs += ["Findings that remain from the review:", text.quoted(listed, MAX_FINDINGS)]
    return paragraphs


def issue_lines(issues: Iterable[str]) -> list[str]:
    """Return a line for each solved issue. The forge closes an issue with a number when the pull request is merged."""
    return [f"Closes #{issue}" if issue.isdecimal() else f"Solves {issue}" for issue in issues]


def open_or_describe(
    forge: Forge,
    branch: str,
    marker: str,
    paragraphs: list[str],
    *,
    title: str,
    base: str,
    is_draft: bool,
    template: str,
) -> PullRequest:
    """Open a pull request from `branch`, or update the description of the pull request that is open.

    The paragraphs form a block that starts with the hidden `marker`. The rest stays as people wrote it.
    """
    block_start = f"<!-- {marker} -->"
    block = "\n\n".join([block_start, *paragraphs, BLOCK_END])
    pull = forge.pull_from(branch)
    if not pull:
        return forge.open_pull(branch, base, text.title(title), _in_template(template, block), is_draft=is_draft)

    old_description = pull.body.replace("\r\n", "\n")
    new_description = _with_block(old_description, block_start, block)
    if new_description != old_description:
        forge.describe_pull(pull.number, new_description)
    return pull


def template_at(root: Path, commit: str | None) -> str:
    """Return the repository's template for pull requests, or nothing if it has none.

    Give a commit from before the work. A template is sent as it is, so a builder must not have written it.
    """
    if not commit:
        return ""
    listing = try_git(root, "ls-tree", "-z", "--name-only", commit, "--", *TEMPLATE_FOLDERS) or ""
    paths = [path for path in split_entries(listing) if TEMPLATE_PATH.fullmatch(path)]
    if not paths:
        return ""
    content = try_git(root, "cat-file", "blob", f"{commit}:{paths[0]}") or ""
    return content.removeprefix("\ufeff").replace("\r\n", "\n").strip()[:MAX_TEMPLATE]


def _summary_of(progress: TaskProgress) -> str:
    """Return the builder's account of the task. Later rounds may have outdated it, so the last answer is added."""
    if progress.first_answer in ("", progress.answer) or not progress.answer.strip():
        return progress.first_answer or progress.answer
    return f"{progress.first_answer}\n\nChanged later: {progress.answer}"


def _in_template(template: str, block: str) -> str:
    """Put the block under the template's heading for a summary, or else above the template."""
    for match in SUMMARY_HEADING.finditer(template):
        if match["heading"]:
            return f"{template[: match.end()]}\n\n{block}\n{template[match.end() :]}".rstrip()
    return f"{block}\n\n{template}".rstrip()


def _with_block(description: str, block_start: str, block: str) -> str:
    """Replace the block in `description`, or append the block if it is not there yet."""
    old_block = re.search(f"{re.escape(block_start)}.*?{BLOCK_END}", description, re.DOTALL)
    if not old_block:
        return f"{description}\n\n{block}".lstrip()
    return description[: old_block.start()] + block + description[old_block.end() :]


def _without_local_paths(root: Path, words: str) -> str:
    """Make an agent's absolute paths relative. They lead nowhere on a forge, and may hold the user's name."""
    worktree = re.escape(str(root / FOLDER / WORKTREES)) + r"/[\w.-]+/?"
    return re.sub(worktree, "", words).replace(f"{root}/", "").replace(f"{Path.home()}/", "~/")
