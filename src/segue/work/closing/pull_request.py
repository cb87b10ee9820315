"""Describe a session's work in a pull request."""

from pathlib import Path

from segue.core.git import split_entries, try_git
from segue.forge import text
from segue.forge.protocol import Forge, PullRequest
from segue.session.journal import Journal
from segue.work.checking.review import TRAILER, credited
from segue.work.closing.issues import finished_carryovers
from segue.work.closing.plan import ClosePlan
from segue.work.closing.publish import commits_before_session
from segue.work.closing.result import Closing
from segue.work.closing.tasks import has_work
from segue.work.plan import shortened_subject
from segue.work.running import description
from segue.work.running.publish import base_branch, warning_about_issues

BLOCK_ID_LENGTH = 12
MAX_TASKS_TEXT = 10_000
MAX_COMMITS_TEXT = 5_000


def open_or_update_pull(forge: Forge, plan: ClosePlan, closing: Closing, builders: list[str]) -> PullRequest:
    """Open a pull request for the session's branch, or update the session's block in the pull request that is open."""
    root = plan.root
    journal = plan.journal
    branch = closing.branch or ""
    messages = _session_commit_messages(root, journal)
    subjects = [message.partition("\n")[0] for message in messages]

    # The description has only the runs whose work is on this branch.
    runs = [run for run in plan.runs if run.tip != run.start and has_work(root, ["HEAD"], run.tip, run.start)]
    issues = [issue for issue in closing.solved if issue not in plan.issues_of_sent_runs()]
    if not plan.jira:
        issues += [str(issue.number) for issue in finished_carryovers(forge, closing, plan.tasks)]

    paragraphs = description.account_of(root, runs)
    paragraphs += _summary(closing, subjects)
    paragraphs += description.issue_lines(dict.fromkeys(issues))
    if not all(credited(message) for message in messages):
        # Some commit names no builder. Credit the session's builders here, so that they do not review their own work.
        paragraphs += [f"{TRAILER}: {name}" for name in builders]

    pull = description.open_or_describe(
        forge,
        branch,
        f"segue-session {journal.ids()[0][:BLOCK_ID_LENGTH]}",
        paragraphs,
        title=plan.wanted.title or _title(plan, subjects) or branch,
        base=base_branch(root, forge, plan.wanted.base),
        is_draft=plan.wanted.draft,
        template=description.template_at(root, journal.start),
    )
    if warning := warning_about_issues(forge, pull, issues):
        closing.warnings.append(warning)
    return pull


def _title(plan: ClosePlan, subjects: list[str]) -> str | None:
    """Return the first commit's subject. If that is a task's sentence cut short, return the whole sentence."""
    if not subjects:
        return None
    subject = subjects[0]
    for task in plan.tasks:
        if subject.endswith("…") and subject in (task.subject(), shortened_subject(task.sentence())):
            return task.sentence()
    return subject


def _session_commit_messages(root: Path, journal: Journal) -> list[str]:
    """Return the messages of the session's commits, oldest first, without commits merged in from the trunk."""
    options = ("--ignore-missing", "--reverse", "--no-merges", "-z", "--format=%B")
    log = try_git(root, "log", *options, "HEAD", "--not", *commits_before_session(root, journal), "--")
    return split_entries(log or "")


def _summary(closing: Closing, subjects: list[str]) -> list[str]:
    """Return the paragraphs that list the tasks, the commits and the gate's status."""
    paragraphs = []
    if closing.tasks:
        lines = []
        for task in closing.tasks:
            state = task.state.replace("_", " ")
            lines.append(f"{state}: {task.title}\n    {task.evidence}")
        paragraphs += ["Tasks:", text.literal("\n".join(lines), MAX_TASKS_TEXT)]
    paragraphs += ["Commits:", text.literal("\n".join(subjects), MAX_COMMITS_TEXT)]
    paragraphs.append(f"Gate: {closing.gate}.")
    return paragraphs
