import json
import subprocess

import pytest

import segue
from segue.tools.registry import ENTRIES
from tests.rig.clis import driver
from tests.support import ClaudeFile, git, run, run_json


def failing(**options):
    checks = segue.doctor(**options).checks
    assert all(check.fix for check in checks if check.status != "ok")
    return {(check.subject, check.name) for check in checks if check.status == "fail"}


def test_only_the_selected_participants_are_checked_and_each_failure_has_its_fix(project, home):
    assert failing() == {(tool, name) for tool in ("claude", "codex") for name in ("program", "hooks", "mcp")}
    segue.install(["claude", "codex"], apply=True)
    assert failing() == {("claude", "program"), ("codex", "program"), ("codex", "hooks")}
    done = run("doctor")
    assert (done.returncode, "not trusted" in done.stdout, str(home) in done.stdout) == (1, True, False)
    settings = home / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": True}))
    assert ("claude", "hooks") in failing()
    assert failing(participants=["qodo"]) == set()


def test_wrong_settings_are_a_failed_check(project):
    (project / "segue.toml").write_text("[guard]\nalow = []")
    (check,) = run_json("doctor", status=1)["checks"]
    assert (check["name"], check["fix"]) == ("settings", "Did you mean allow?")


def test_it_goes_online_only_when_asked(project, home):
    git(project, "remote", "add", "origin", home / "missing")
    assert (failing(participants=["qodo"]), failing(participants=["qodo"], online=True)) == (
        set(),
        {("repository", "origin")},
    )


@pytest.mark.real
def test_all_is_well_with_the_real_programs(project, cli):
    names = [entry.name for entry in ENTRIES if entry.tested and not driver(entry.name).is_slow]
    agents = [cli(name) for name in names]
    segue.install(names, apply=True)
    for agent in agents:
        agent.accept_hooks()
    checks = segue.doctor(names).checks
    assert [check for check in checks if check.status != "ok" and check.name not in ("gate", "store")] == []


def test_status(project, terminal):
    assert "Nobody holds" in run("status").stdout
    ClaudeFile(project).turn("Old")
    running = ClaudeFile(project).user("At work")
    limited = ClaudeFile(project).turn("Newest").user("More")
    limited.assistant("Limit", isApiErrorMessage=True, error="rate_limit", quotaLimits={"resetsAt": 4e9})
    subprocess.run(["segue", "hook", "claude", "SessionStart"], input=json.dumps({"session_id": running.id}).encode())
    segue.session_start(host="codex")
    segue.checkpoint("Half done", sender="claude")

    now = run_json("status")
    assert [(each["id"], each["state"]) for each in now["agents"]] == [(limited.id, "limited"), (running.id, "running")]
    assert (now["lease"]["orchestrator"], now["unread"], now["agents"][0]["until"][:4]) == (
        "codex",
        {"codex": 1},
        "2096",
    )
    screen = terminal(["segue", "status", "--watch"], size=(80, 24))
    assert "Half done" in screen.wait_for("Branch: main")
    segue.send("Hello", "pi")
    screen.wait_for("1 for pi")


def test_status_outlives_a_mistyped_setting_and_an_empty_checkpoint(project):
    segue.session_start(host="claude")
    (project / "segue.toml").write_text("partcipants = []")
    (project / ".segue/CHECKPOINT.md").touch()
    shown = run("status")
    assert all(words in shown.stdout for words in ("claude holds it", "Checkpoint: none"))
    assert "partcipants" in shown.stderr


def test_doctor_warns_when_nobody_may_lead(project):
    (project / "segue.toml").write_text('participants = ["pi"]\nroles.pi.orchestrator = false')
    assert [each.status for each in segue.doctor().checks if each.name == "leader"] == ["warn"]
