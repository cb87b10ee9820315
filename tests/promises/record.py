"""Use every part of Segue that stores something, and keep what it stored as a fixture.

At a release, run `scripts/sandbox python -m tests.promises.record`. It writes `releases/VERSION/`:

- `files.txt` has the home folder, two projects and their remotes.
- `answers.json` has what the release printed when it read those files, and what it left on the forge.
"""

import hashlib
import json
import subprocess
import sys
import tempfile
import time
import webbrowser
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import pytest

import segue
from tests.promises.folder_dump import dump_folder
from tests.promises.stage import (
    CONVERSATION,
    COWORKER_MCP_PORT,
    COWORKER_OAUTH_PORT,
    HOME,
    JIRA_PROJECT,
    KILLED_CONVERSATION,
    ORIGIN,
    PROJECT,
    RELEASES,
    STAGE,
    answer_to,
    empty_stage,
)
from tests.rig.services import coworker
from tests.support import ClaudeFile, answer, call, git, picture
from tests.work.team import Team

READING_COMMANDS = [
    "list",
    f"show {CONVERSATION} --tool claude",
    f"copy {CONVERSATION} --to codex --dry-run",
    "archive list",
    "inbox --agent claude --all",
    "inbox --agent pi --all",
    "inbox --agent pi",
    "checkpoint --list",
    "learn list",
    "discover agent --all",
    "session lease show",
    "session show --current",
    "plan check",
    "status --offline",
    "stats",
    "close",
    "remote status finished-job",
    "remote status waiting-job",
    "context status",
    "context doctor",
    "context doctor --connection company",
    "merge-check --pr 1",
]

SETTINGS = """\
participants = ["claude", "pi"]

[gate]
test = "! grep -rs broken --include=*.txt ."
"""

FAIL_THE_GATE_ONCE = "if [ -e export.txt ]; then echo built > export.txt; else echo broken > export.txt; fi"

PLAN = """\
[[task]]
id = "export"
prompt = "Add CSV export."
acceptance = ["Commas are quoted"]
scope = ["export.txt"]
builder = "claude"
type = "feat"
deny = ["terraform apply"]

[[task]]
id = "manual"
role = "polish"
prompt = "Describe the export."
scope = ["manual.txt"]
depends_on = ["export"]
"""


def set_up_project(github):
    git(STAGE, "init", "-q", "-b", "main", PROJECT)
    git(STAGE, "init", "-q", "--bare", "-b", "main", ORIGIN)
    url = f"https://{github.host}/{github.repo}.git"
    git(PROJECT, "remote", "add", "origin", url)
    git(PROJECT, "config", f"url.{ORIGIN}.insteadOf", url)
    config = HOME / ".config/segue/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'[forges."{github.host}"]\nkind = "github"\napi = "{github.url}{github.api_path}"\n')

    team = Team(PROJECT, HOME)
    team.commit("segue.toml", SETTINGS, "Start")
    segue.init(context_connection="team-context", apply=True, cwd=PROJECT)
    git(PROJECT, "add", ".")
    git(PROJECT, "commit", "-qm", "Use context")
    git(PROJECT, "push", "-qu", "origin", "main")
    return team


def run_hook(event, conversation):
    """Run a hook under a process that then ends, as an agent's process does."""
    script = f"import subprocess; subprocess.run('segue hook claude {event} || true', shell=True)"
    payload = json.dumps({"session_id": conversation}).encode()
    subprocess.run([sys.executable, "-c", script], input=payload, stdout=subprocess.DEVNULL, check=True)


def store_conversations():
    """Store start commits, presence, lineage and an archive."""
    conversation = ClaudeFile(PROJECT, CONVERSATION)
    conversation.user([{"type": "text", "text": "How does ABC-7 round invoices? café 项目"}, picture()])
    conversation.assistant("Looking.", call("toolu_1", "Bash", command="pytest -q"))
    conversation.user([answer("toolu_1", "FAILED test_total", is_error=True)])
    conversation.assistant("For ABC-7, invoices round half to even.")
    run_hook("SessionStart", CONVERSATION)
    run_hook("SessionEnd", CONVERSATION)

    killed = ClaudeFile(PROJECT, KILLED_CONVERSATION, at=datetime.now(UTC) - timedelta(minutes=5))
    killed.user("Run the migration").assistant(call("toolu_2", "Bash", command="make migrate"))
    run_hook("SessionStart", KILLED_CONVERSATION)

    (HOME / ".codex").mkdir()
    segue.copy(CONVERSATION, "codex")
    git(STAGE, "init", "-q", "--bare", "-b", "main", "team-archive.git")
    segue.archive_init(str(STAGE / "team-archive.git"))
    segue.archive_push(CONVERSATION, tool="claude", confirm=True)


def store_notes():
    """Store mail, learnings and findings."""
    segue.send("This message was read.", "pi", sender="claude")
    segue.inbox("pi", clear=True)
    segue.send("This message is unread.\nIt has two lines, café 项目.", "pi", sender="claude")
    segue.send("This message is for everyone.", "all", sender="user")

    learning = segue.learn_add("fragile-file", "totals", "Round once.", evidence="Two red gates", files=["src/**"])
    segue.learn_confirm(learning.id)
    segue.learn_add("convention", "naming", "Use whole words.", days=90)

    slow = {"file": "segue.toml", "line": 4, "severity": "high", "title": "The gate is slow", "detail": "It greps."}
    untidy = {"file": "segue.toml", "line": 1, "severity": "low", "title": "The settings are untidy"}
    found = segue.discover("agent", add=[slow, untidy])
    segue.discover("agent", dismiss=[found.findings[1].id])


def store_jobs():
    for alias in ("finished-job", "waiting-job"):
        segue.remote_dispatch(alias, repo="example/shop", text="Fix the total.", provider="fake", apply=True)
        segue.remote_message(alias, request="follow-up", text="Add a test.", apply=True)
    segue.remote_simulate("finished-job", "complete", result={"summary": "Fixed.", "branch": "fix", "head": "a" * 40})
    segue.remote_collect("finished-job", apply=True)
    segue.remote_simulate("waiting-job", "waiting_for_user")


def store_jira_notes(jira):
    """Segue notes a transition after which Jira's own rules move the issue on."""
    git(STAGE, "init", "-q", "-b", "main", JIRA_PROJECT)
    (JIRA_PROJECT / "segue.toml").touch()
    jira.configure(JIRA_PROJECT)
    git(JIRA_PROJECT, "add", ".")
    git(JIRA_PROJECT, "commit", "-qm", "Start")
    key = jira.add_issue()

    def move_on(request):
        jira.issues[key].status = "QA"

    jira.fail("POST", "transitions", move_on, after=True)
    segue.tracker_mutate(key, transition="in_progress", apply=True, cwd=JIRA_PROJECT)


def store_login(monkeypatch):
    """Store a Coworker connection with its encrypted tokens. Return a hash of the refresh token.

    The OAuth server forgets everything when it stops, so the stored key and tokens give access to nothing.
    """
    with (
        tempfile.TemporaryDirectory() as folder,
        coworker.serving(Path(folder), "", COWORKER_MCP_PORT, COWORKER_OAUTH_PORT) as service,
    ):
        monkeypatch.setattr(webbrowser, "open", service.browse)
        login = {"account": coworker.ACCOUNT, "workspace": coworker.WORKSPACE, "url": service.url}
        segue.context_connect("coworker", "company", allow=["claude"], key_file=True, **login)
        return hashlib.sha256(service.events()[-1]["token"].encode()).hexdigest()


def store_closed_session(team):
    """Store a closed journal, metrics, a shelved plan, and a pull request with a packet and a verdict."""
    segue.context_connect("history", allow=["claude", "pi"])
    session = segue.session_start(host="claude", work_item="ABC-7")["session_id"]
    segue.context_prepare(session)
    team.plan(totals="")
    assert segue.go(session_id=session).status == "done"
    segue.close(session, apply=True)
    team.reviews("pass", "Name the rounding rule.")
    segue.review_pull(1, apply=True)
    git(PROJECT, "switch", "-q", "main")


def store_open_session(team, monkeypatch):
    """Store a lease, a brief, a journal, a packet, a plan, a run with a claimed task, and a checkpoint."""
    (PROJECT / "older-edit.txt").write_text("The user wrote this before the session.\n")
    session = segue.session_start(host="claude", type="deep", work_item="ABC-7")["session_id"]
    monkeypatch.setenv("SEGUE_SESSION", session)
    segue.survey(run_gate=False)
    segue.context_prepare(body="Export the invoices.")

    # The first task is built before the plan gains the second, which the host claims and leaves half done.
    plan = PROJECT / ".segue/plan.toml"
    plan.write_text(PLAN.split("\n\n")[0])
    team.reviews("pass", "Quote the header too.")
    team.builds(FAIL_THE_GATE_ONCE)
    assert segue.go().status == "done"
    plan.write_text(PLAN)
    claim = segue.task_claim("manual", agent="claude")
    Path(claim.task.worktree, "manual.txt").write_text("Half written.\n")

    (PROJECT / "draft.txt").write_text("The session wrote this.\n")
    segue.checkpoint("The export is done. The manual is next.", sender="claude")
    return session


def store_usage_limit():
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(time.time()) + 1800}}
    events = [limit, {"type": "assistant", "error": "rate_limit"}, {"type": "result", "is_error": True}]
    lines = [f"echo '{json.dumps(event)}'" for event in events]
    (HOME / "claude").write_text("\n".join(["#!/bin/sh", "cat >/dev/null", *lines]))
    with pytest.raises(segue.SegueError, match="limited"):
        segue.review(participants=["claude"])


def is_stored_by_a_user(path):
    """Leave out the search index, which is a cache, and the files of the stand-in agents."""
    is_stand_in = path.parent == HOME and not path.name.startswith(".")
    return not is_stand_in and not path.is_relative_to(HOME / ".cache")


def main():
    folder = RELEASES / version("segue")
    if folder.exists():
        sys.exit(f"{folder} exists. A release's files are recorded once, and never changed.")
    with pytest.MonkeyPatch.context() as monkeypatch, empty_stage(monkeypatch) as (github, jira):
        team = set_up_project(github)
        monkeypatch.chdir(PROJECT)
        store_conversations()
        store_jobs()
        store_jira_notes(jira)
        token_hash = store_login(monkeypatch)
        store_closed_session(team)
        session = store_open_session(team, monkeypatch)
        store_notes()
        store_usage_limit()
        segue.install(["codex"], apply=True)

        files = dump_folder(STAGE, is_stored_by_a_user)
        pull = github.pulls[1]
        comments = [comment.body for comment in github.comments[1]]
        answers = {
            "recorded_at": datetime.now(UTC).isoformat(),
            "session_id": session,
            "refresh_token_hash": token_hash,
            "pull": {"branch": pull.branch, "title": pull.title, "body": pull.body, "comments": comments},
            "commands": {line: answer_to(line) for line in READING_COMMANDS},
        }
    folder.mkdir(parents=True)
    (folder / "files.txt").write_bytes(files.encode())
    (folder / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    main()
