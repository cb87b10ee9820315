"""The demo's runs, lease, mail and remote job. No agent is started: the saved state is written directly."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from segue.board.demo.chats import ClaudeChat, CodexChat
from segue.board.demo.story import CLAUDE_MODEL, CODEX_MODEL, commit
from segue.core import git
from segue.core.system import is_windows
from segue.core.workcopy import WorkCopy
from segue.mail.mailbox import Mailbox
from segue.remote.record import Job, Slot
from segue.session.lease import Lease, write_lease
from segue.work.checking.gate import Check, Gate
from segue.work.checking.verdicts import Finding, Verdict
from segue.work.plan import Task
from segue.work.running import state
from segue.work.running.feed import FeedWriter
from segue.work.running.state import Options, RunState, Step, TaskProgress

BEAT_SECONDS = 3
ACTIVITIES = (
    "Reading billing/export.py",
    "Editing billing/views.py",
    "Running pytest -q",
    "Editing tests/test_views.py",
)
EXPORT = '''\
"""Export invoices for a spreadsheet."""

import csv


def write_csv(invoices, file):
    writer = csv.writer(file)
    writer.writerow(["lines", "total"])
    for invoice in invoices:
        writer.writerow([len(invoice.lines), invoice.total()])
'''
FAILED_TEST = (
    "FAILED tests/test_views.py::test_download - assert 'text/html' == 'text/csv'\n1 failed, 11 passed in 0.8s"
)
QUESTION = "Should a refund in another currency use the rate of the sale, or today's rate?"


@contextmanager
def under_way(shop: Path) -> Iterator[None]:
    """Save two runs, and keep one of them moving inside the block."""
    workcopy = WorkCopy.at(shop)
    state.save(workcopy, _run_with_question(shop))
    run = _running_run(shop)
    state.make_latest(workcopy, run)
    _add_session(workcopy)

    has_ended = threading.Event()
    with state.run_lock(workcopy):
        threading.Thread(target=_keep_moving, args=(workcopy, run, has_ended), daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()


def _keep_moving(workcopy: WorkCopy, run: RunState, has_ended: threading.Event) -> None:
    feed = FeedWriter(workcopy, run.id)
    progress = next(each for each in run.tasks if each.stage == "building")
    step = progress.steps[-1]
    for activity in itertools.cycle(ACTIVITIES):
        step.detail = activity
        step.tokens += 1200
        state.save(workcopy, run)
        feed.add(progress.task.id, "call", activity, run.tokens(), run.cost())
        if has_ended.wait(BEAT_SECONDS):
            return


def _running_run(shop: Path) -> RunState:
    base = git.commit_of(shop, "HEAD") or ""
    git.git(shop, "switch", "-qc", "segue/csv-export-0a264e")
    chat = CodexChat(shop, _minutes_ago(40), CODEX_MODEL)
    chat.prompt("Write invoices as CSV")
    chat.reply("`write_csv` writes one row for each invoice.")
    (shop / "billing/export.py").write_text(EXPORT)
    head = commit(shop, "Write invoices as CSV", chat.at)
    git.git(shop, "switch", "-q", "main")

    passed = [Check("test", "pytest -q", True, 4, ""), Check("lint", "ruff check", True, 1, "")]
    finding = Finding("low", "Name the columns as the invoice's page does.", "billing/export.py", 8)
    writer = TaskProgress(Task("csv-writer", "Write invoices as CSV"), wave=1, stage="done", base=base, head=head)
    writer.steps = [
        Step("builder", "claude", _minutes_ago(46), outcome="usage_limit", seconds=312, tokens=410_000, cost=0.84),
        Step("builder", "codex", _minutes_ago(40), "copy", chat.id, "finished", seconds=205, tokens=290_000, cost=0.31),
        Step("reviewer", "pi", _minutes_ago(35), outcome="finished", seconds=64, tokens=52_000, cost=0.07),
    ]
    writer.answer = "`write_csv` writes one row for each invoice."
    writer.diffstat = "1 file changed, 10 insertions(+)"
    writer.gate = Gate("passed", "", passed)
    writer.verdict = Verdict("pass", head, base, "pi", None, True, False, "Small and correct.", [finding])

    button = TaskProgress(Task("download-button", "Add a download button"), wave=2, stage="building", round=2)
    button.steps = [
        Step("builder", "codex", _minutes_ago(12), outcome="finished", seconds=260, tokens=330_000, cost=0.36),
        Step("builder", "codex", _minutes_ago(2), tokens=41_000, cost=0.05),
    ]
    button.gate = Gate("failed", "", [Check("test", "pytest -q", False, 5, FAILED_TEST)])
    docs = TaskProgress(Task("docs", "Describe the export"), wave=3)
    return _run("csv-export-0a264e", base, [writer, button, docs], "running", minutes=46)


def _run_with_question(shop: Path) -> RunState:
    chat = ClaudeChat(shop, _minutes_ago(130), CLAUDE_MODEL)
    chat.prompt("Refund an invoice in the currency that it was paid in")
    chat.reply(QUESTION)
    reason = f"The builder asks: {QUESTION}"
    refunds = TaskProgress(Task("refunds", "Refund an invoice"), wave=1, stage="building", question=QUESTION)
    refunds.reason = reason
    refunds.steps = [Step("builder", "claude", chat.at, None, chat.id, "finished", seconds=95, tokens=88_000, cost=0.2)]
    run = _run("refunds-7c1d90", git.commit_of(shop, "HEAD") or "", [refunds], "paused", minutes=130)
    run.reason = reason
    return run


def _run(run_id: str, start: str, tasks: list[TaskProgress], status: state.RunStatus, minutes: int) -> RunState:
    run = RunState(state.VERSION, run_id, None, "main", start, start, Options(), tasks, status)
    run.started_at = _minutes_ago(minutes)
    return run


def _add_session(workcopy: WorkCopy) -> None:
    now = datetime.now(UTC)
    write_lease(workcopy, Lease("5e551011" * 4, "codex", None, _minutes_ago(50), now, now + timedelta(hours=8)))
    mailbox = Mailbox(workcopy)
    mailbox.post("Invoice.total() returns a Decimal now. Do not convert it to a float.", "claude", "all")
    mailbox.post("The CSV writer is merged. I am on the download button.", "codex", "claude")
    if not is_windows():  # Segue keeps no jobs there
        Slot("demo-private-alias", None).save(Job(provider="fake", reason="working"))


def _minutes_ago(minutes: int) -> datetime:
    return datetime.now(UTC) - timedelta(minutes=minutes)
