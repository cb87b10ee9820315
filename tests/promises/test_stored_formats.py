"""What users stored with a release opens, whole.

Each test gets the files that a release really wrote (see `record.py`), with the clock set to the moment just after.
The tests use only commands and public functions, so internal code can be renamed freely.
"""

import hashlib
import json
import shutil
import sys
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
import time_machine

import segue
from tests.promises.folder_dump import restore_folder
from tests.promises.stage import (
    CONVERSATION,
    COWORKER_OAUTH_PORT,
    HOME,
    JIRA_PROJECT,
    KILLED_CONVERSATION,
    PROJECT,
    RELEASES,
    STAGE,
    answer_to,
    empty_stage,
)
from tests.support import git
from tests.work.team import Team

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the files were recorded on Linux")

STATE = PROJECT / ".segue"
# Segue composes these sentences when it answers, and a later release may word them better.
WORDING = {
    "session lease show": {"summary"},
    "status --offline": {"summary", "reason"},
    "close": {"evidence"},
    "remote status finished-job": {"advice"},
    "remote status waiting-job": {"advice"},
    "context status": {"next_action"},
    "context doctor": {"next_action"},
    "context doctor --connection company": {"next_action"},
    "merge-check --pr 1": {"reason"},
}


@pytest.fixture(params=sorted(folder.name for folder in RELEASES.iterdir()))
def release(request, monkeypatch):
    folder = RELEASES / request.param
    answers = json.loads((folder / "answers.json").read_bytes())
    recorded_at = datetime.fromisoformat(answers["recorded_at"])
    with empty_stage(monkeypatch) as (github, jira), time_machine.travel(recorded_at) as clock:
        restore_folder((folder / "files.txt").read_bytes().decode(), STAGE)
        pull = answers["pull"]
        number = github.add_pull(pull["branch"], pull["title"], body=pull["body"])
        for comment in pull["comments"]:
            github.add_comment(number, comment)
        monkeypatch.chdir(PROJECT)
        monkeypatch.setenv("SEGUE_SESSION", answers["session_id"])
        team = Team(PROJECT, HOME)
        yield SimpleNamespace(**answers, github=github, jira=jira, clock=clock, team=team)


def losses(old, new, skipped=(), path=""):
    """Yield each value in the JSON `old` that is missing or different in `new`. New fields are no loss."""
    if path.endswith(".verdict") and isinstance(old, list) and isinstance(new, list):
        new = new[: len(old)]  # a verdict is stored as a list of its fields, and new fields come last
    if isinstance(old, dict) and isinstance(new, dict):
        for field in old:
            if field not in new:
                yield f"{path}.{field} is missing"
            elif field not in skipped:
                yield from losses(old[field], new[field], skipped, f"{path}.{field}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
            yield from losses(old_item, new_item, skipped, f"{path}[{index}]")
    elif old != new:
        yield f"{path} was {old!r} and is {new!r}"


def read_json(path):
    return json.loads(path.read_bytes())


def test_commands_read_the_same_values_as_the_release_did(release):
    found = [
        loss
        for line, recorded in release.commands.items()
        for loss in losses(recorded, answer_to(line), WORDING.get(line, ()), path=f"segue {line}: ")
    ]
    assert not found, "\n".join(found)


def test_lineage_finds_the_copy_and_allows_its_rollback(release):
    copy = segue.copy(CONVERSATION, "codex", tool="claude")
    assert (copy.reused, copy.stale) == (True, False)
    assert copy.fidelity.kept == {"text": 3, "image": 1, "tool_call": 1, "tool_result": 1}
    assert segue.rollback(copy.id).source.id == CONVERSATION
    assert list(HOME.glob(".codex/sessions/**/*.jsonl")) == []


def test_a_copy_joins_its_thread(release):
    (copy,) = segue.list_conversations(tool="codex").conversations
    assert (copy.thread, copy.route, copy.superseded) == (CONVERSATION, ("claude", "codex"), False)
    original = segue.read(CONVERSATION, tool="claude")
    assert segue.read_thread(copy.id).messages == original.messages
    assert segue.carry("claude", copy.id).id == CONVERSATION

    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "More"}]}
    with next(HOME.glob(".codex/sessions/**/*.jsonl")).open("a") as rollout:
        rollout.write(json.dumps({"type": "response_item", "payload": said}) + "\n")
    back = segue.carry("claude", copy.id)
    assert [pruned.id for pruned in segue.prune(apply=True).removed] == [copy.id]
    thread = segue.read_thread(back.id)
    assert thread.messages[:-1] == original.messages
    assert thread.messages[-1].parts[0].text == "More"


@pytest.mark.parametrize("is_new_clone", [False, True])
def test_an_archived_conversation_is_whole(release, is_new_clone):
    shutil.rmtree(HOME / ".claude")
    if is_new_clone:
        shutil.rmtree(HOME / ".local/share/segue/archives")
        segue.archive_init(str(STAGE / "team-archive.git"))
    original = release.commands[f"show {CONVERSATION} --tool claude"]
    archived = answer_to(f"show {CONVERSATION}")
    assert list(losses(original, archived, skipped={"author"})) == []
    assert (archived["author"], len(archived["messages"])) == ("a", 4)


def test_start_commits_and_presence_are_known(release):
    start = segue.read(CONVERSATION, tool="claude").git_at_start
    assert (start.commit, start.branch, start.dirty) == (git(PROJECT, "rev-parse", "main"), "main", False)
    states = {agent.id: agent.state for agent in segue.status(offline=True).agents}
    assert states[KILLED_CONVERSATION] == "killed"


def test_mail_keeps_what_was_read(release):
    unread = [letter.text for letter in segue.inbox("pi", clear=True)]
    assert unread == ["This message is unread.\nIt has two lines, café 项目.", "This message is for everyone."]
    assert segue.inbox("pi") == []
    assert [letter.text for letter in segue.inbox("claude")] == ["This message is for everyone."]


def test_a_snapshot_restores_uncommitted_work(release):
    (PROJECT / "draft.txt").unlink()
    (snapshot,) = segue.list_snapshots()
    segue.restore_snapshot(snapshot.id)
    assert (PROJECT / "draft.txt").read_text() == "The session wrote this.\n"


def test_a_later_checkpoint_keeps_the_stored_note(release):
    (PROJECT / "later.txt").touch()
    segue.checkpoint(sender="claude")
    page = (STATE / "CHECKPOINT.md").read_text()
    assert "later.txt" in page
    assert "The export is done. The manual is next." in page


def test_a_learning_is_found_by_its_type_and_subject(release):
    stored = release.commands["learn list"][0]
    learning = segue.learn_add("fragile-file", "totals", "Round at the end.")
    assert (learning.id, learning.confidence) == (stored["id"], 0.8)
    assert len(segue.learn_list()) == 2


def test_the_lease_is_renewed_with_every_field(release):
    before = read_json(STATE / "lease.json")
    release.clock.shift(timedelta(hours=11))
    renewed = segue.lease_renew()
    assert renewed.expires_at - renewed.renewed_at == timedelta(hours=12)
    assert list(losses(before, read_json(STATE / "lease.json"), skipped={"renewed_at", "expires_at"})) == []


def test_a_paused_run_is_finished_and_its_session_closed(release):
    run_file = STATE / "runs" / f"{segue.run_status().id}.json"
    journal_file = STATE / "journals" / f"{release.session_id}.json"
    old_run = read_json(run_file)
    old_journal = read_json(journal_file)
    old_events = (STATE / "events.jsonl").read_text()

    assert segue.task_done("manual", "Written.", agent="claude").task.stage == "done"
    assert segue.go().status == "done"
    assert release.team.calls() == ["pi review"]
    new_run = read_json(run_file)
    assert list(losses(old_run, new_run, skipped={"tasks", "tip", "status", "reason"})) == []
    assert list(losses(old_run["tasks"][0], new_run["tasks"][0])) == []

    closing = segue.close(apply=True)
    assert closing.left_out == ["older-edit.txt"]
    assert git(PROJECT, "ls-files", "*.txt").split() == ["draft.txt", "export.txt", "manual.txt"]
    assert git(PROJECT, "show", "HEAD:manual.txt") == "Half written."
    assert list(losses(old_journal, read_json(journal_file), skipped={"branch", "pull", "closed"})) == []
    assert (STATE / "events.jsonl").read_text().startswith(old_events)


def test_a_closed_session_keeps_its_result(release):
    segue.lease_release()
    (STATE / "journals" / f"{release.session_id}.json").unlink()
    (journal_file,) = STATE.glob("journals/*.json")
    closing = answer_to(f"close --session-id {journal_file.stem} --apply")
    assert list(losses(read_json(journal_file)["closed"], closing, skipped={"warnings"})) == []
    assert closing["pull_request"]["number"] == 1
    assert release.github.writes() == []


def test_metrics_outlive_the_runs_and_briefs(release):
    for name in ("runs", "sessions"):
        shutil.rmtree(STATE / name)
    stats = segue.stats()
    assert (stats.sessions_closed, stats.total.tasks_done, stats.total.tokens) == (1, 1, 17)
    assert (stats.tools["claude"].passed_first_time, stats.tools["pi"].reviews) == (1, 1)


def test_a_usage_limit_holds_until_its_reset(release):
    with pytest.raises(segue.SegueError) as raised:
        segue.review(participants=["claude"])
    assert (raised.value.code, release.team.calls()) == ("all_limited", [])
    release.clock.shift(timedelta(minutes=31))
    assert segue.review(participants=["claude"]).reviewer == "claude"


def test_a_job_is_not_dispatched_or_messaged_twice(release):
    jobs = HOME / ".local/share/segue/jobs"
    before = {path: read_json(path) for path in jobs.rglob("*.json")}
    segue.remote_dispatch("waiting-job", repo="example/shop", text="Fix the total.", provider="fake", apply=True)
    job = segue.remote_message("waiting-job", request="follow-up", text="Add a test.", apply=True)
    assert (job.state, job.counters.messages) == ("waiting_for_user", 1)
    result = segue.remote_result("finished-job")
    assert (result.summary, result.branch, result.head) == ("Fixed.", "fix", "a" * 40)
    assert set(jobs.rglob("*.json")) == set(before)
    for path, record in before.items():
        assert list(losses(record, read_json(path))) == []


def test_a_packet_is_delivered_without_a_new_search(release):
    shutil.rmtree(HOME / ".claude")
    records = HOME / ".local/share/segue/context"
    before = {path: read_json(path) for path in records.rglob("*.json")}
    assert segue.context_prepare().searched is False
    assert "invoices round half to even" in segue.context_deliver().text
    reviewed_commit = segue.run_status().tasks[0].verdict.commit
    assert "Quote the header too." in segue.context_feedback("pi", head=reviewed_commit).text
    for path, record in before.items():
        assert list(losses(record, read_json(path), skipped={"was_read"})) == []


def test_a_login_is_decrypted_and_its_token_sent(release):
    forms = []

    class FailingOAuthServer(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            forms.append(parse_qs(body.decode()))
            self.send_error(503)

    with HTTPServer(("127.0.0.1", COWORKER_OAUTH_PORT), FailingOAuthServer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        readiness = segue.context_doctor("company", online=True).readiness
        server.shutdown()
    assert readiness == "unavailable"
    (token,) = forms[0]["refresh_token"]
    assert hashlib.sha256(token.encode()).hexdigest() == release.refresh_token_hash


def test_a_kept_verdict_is_posted_without_a_new_review(release):
    comments = release.github.comments[1]
    assert segue.review_pull(1, apply=True).verdicts[0].comment == "already"
    comments.pop()
    (verdict,) = segue.review_pull(1, apply=True).verdicts
    assert (verdict.reviewer, verdict.verdict, verdict.comment) == ("pi", "pass", "posted")
    assert release.team.calls() == []


def test_a_noted_jira_transition_is_not_sent_again(release):
    key = release.jira.add_issue(status="QA")
    update = segue.tracker_mutate(key, transition="in_progress", apply=True, cwd=JIRA_PROJECT)
    assert [step.state for step in update.steps] == ["already"]
    assert release.jira.writes() == []


def test_uninstall_removes_all_that_the_release_installed(release):
    segue.uninstall(["codex"], apply=True)
    assert [path.name for path in (HOME / ".codex").iterdir()] == ["sessions"]
