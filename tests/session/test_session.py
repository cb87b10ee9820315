import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import segue
from segue.session import showing
from segue.session.participants import PARTICIPANTS, participant_named, selection
from segue.session.roles import RolePolicy, decide
from tests.support import git, run, run_json, snapshot


def code_of(function, *args, **options):
    with pytest.raises(segue.SegueError) as failure:
        function(*args, **options)
    return failure.value.code


def start(host="claude", **options):
    return segue.session_start(host=host, **options)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("name", "role", "options", "expected"),
    [
        ("claude", "orchestrator", {}, ("eligible", "eligible", False)),
        ("claude", "reviewer", {}, ("eligible", "eligible", False)),
        ("codex", "reviewer", {}, ("eligible", "eligible", True)),
        ("codex", "builder", {}, ("ineligible", "policy_denied", False)),
        ("devin", "orchestrator", {}, ("ineligible", "not_qualified", False)),
        ("devin_api_v3", "orchestrator", {}, ("ineligible", "capability_unavailable", False)),
        ("devin", "builder", {}, ("ineligible", "bounded_work_required", False)),
        ("devin", "builder", {"is_bounded": True}, ("eligible", "eligible", False)),
        (
            "devin",
            "builder",
            {"is_bounded": True, "needs": ["take_context"]},
            ("paused", "capability_unavailable", False),
        ),
        ("devin", "reviewer", {}, ("eligible", "advisory", False)),
        ("Cursor Bugbot", "builder", {}, ("ineligible", "capability_unavailable", False)),
        ("grok-bot", "orchestrator", {}, ("eligible", "eligible", False)),
    ],
)
def test_roles(name, role, options, expected):
    policy = RolePolicy(frozenset({("codex", "builder")}), frozenset({"codex", "devin"}))
    decision = decide(participant_named(name), role, policy, **options)
    assert (decision.status, decision.code, decision.merge_authority) == expected


def test_products_and_transports():
    names = ["cursor", "cursor-bugbot", "grok-bot", "antigravity", "devin_cloud"]
    assert [each.product for each in selection(names)] == [*names[:4], "devin"]
    assert code_of(selection, ["devin", "devin-api"]) == "invalid_participants"
    assert [each.name for each in selection(names) if each.automatic] == ["devin-api"]


@pytest.mark.parametrize("mode", [{}, {"dry_run": True}, {"take_lease": False}, {"force_lease": True}])
def test_an_ineligible_leader_is_refused_before_anything_is_written(project, mode):
    (project / "segue.toml").write_text("[roles.devin]\norchestrator = true\n[roles.pi]\norchestrator = false")
    for who in (
        {"host": "devin"},
        {"orchestrator": "devin"},
        {"host": "pi"},
        {"host": "gitar", "orchestrator": "claude"},
    ):
        assert code_of(start, **who, **mode) == "role_ineligible"
    assert not (project / ".segue").exists()


def test_the_host(project, monkeypatch):
    def host(**options):
        return segue.session_start(dry_run=True, **options)["host"]

    assert code_of(host) == "host_required"
    monkeypatch.setenv("CODEX_THREAD_ID", "x")
    assert host() == "codex"
    monkeypatch.setenv("CLAUDECODE", "1")
    assert code_of(host) == "host_required"
    monkeypatch.setenv("SEGUE_HOST", "pi")
    assert (host(), host(host="qwen"), (project / ".segue").exists()) == ("pi", "qwen", False)


def test_a_session_needs_no_settings_and_its_brief_is_the_same_from_any_host(workspace):
    git(workspace, "remote", "add", "origin", "https://me:pw@example.com/Team/Shop.git")
    briefs = set()
    for who in (each for each in PARTICIPANTS if "orchestrator" in each.qualified):
        brief = start(who.name, cwd=workspace, force_lease=True, participants=["claude", "codex", "devin", "qodo"])
        text = brief["text"].replace(brief["session_id"], "ID").replace(f"Orchestrator: {who.name}.", "")
        briefs.add((text, json.dumps(brief["participants"])))
    ((text, _),) = briefs
    assert (brief["repo"], len(text.split()) < 300, git(workspace, "status", "--porcelain")) == ("Team/Shop", True, "")
    assert all(
        words in text for words in ("One writer", "current head", "unchecked", "release --session-id ID", "(advisory)")
    )


def test_twenty_racing_starts_give_one_winner(project):
    with ThreadPoolExecutor(20) as pool:
        replies = list(
            pool.map(lambda _: json.loads(run("session", "start", "--host", "claude", "--json").stdout), range(20))
        )
    (winner,) = (reply["data"]["session_id"] for reply in replies if "data" in reply)
    errors = [reply["error"] for reply in replies if "error" in reply]
    assert {(error["code"], winner in error["message"], "--force-lease" in error["hint"]) for error in errors} == {
        ("lease_held", True, True)
    }
    assert [path.stem for path in project.glob(".segue/sessions/*")] == [winner]
    events = [json.loads(line) for line in (project / ".segue/events.jsonl").read_text().splitlines()]
    assert [(each["event"], each["orchestrator"]) for each in events] == [
        ("session_started", "claude"),
        *[("start_refused", "claude")] * 19,
    ]


@pytest.mark.parametrize("call", ["os.fsync", "os.replace"])
@pytest.mark.parametrize("nth", [1, 2])
def test_a_kill_leaves_no_lease_without_a_brief(project, call, nth):
    script = f"""
import itertools, os, segue
real, calls = {call}, itertools.count(1)
{call} = lambda *args: os.kill(os.getpid(), 9) if next(calls) == {nth} else real(*args)
segue.session_start(host="claude")"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert start()["session_id"] == segue.session_show()["session_id"]


def test_only_the_holder_renews_and_releases(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "mine")
    first = start()
    assert segue.lease_renew().expires_at > first["expires_at"]
    assert code_of(segue.lease_renew, "0" * 32) == "not_holder"
    monkeypatch.setenv("CODEX_THREAD_ID", "started-by-it")
    assert code_of(segue.lease_release) == "not_holder"
    monkeypatch.delenv("CODEX_THREAD_ID")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "another")
    assert (code_of(segue.lease_release), code_of(start)) == ("not_holder", "lease_held")
    assert start(take_lease=False)["read_only"]
    assert run_json("session", "lease", "renew", "--session-id", first["session_id"][:8])["state"] == "active"
    monkeypatch.setenv("SEGUE_SESSION", first["session_id"])
    assert [segue.lease_release().state, segue.lease_release().state, segue.lease_show().state] == ["absent"] * 3


def test_an_expired_lease_is_free_and_cannot_be_renewed(project):
    first = start()
    assert (first["expires_at"] - segue.lease_show().acquired_at).total_seconds() == 12 * 3600
    edit(project / ".segue/lease.json", expires_at="2020-01-01T00:00:00Z")
    assert code_of(segue.lease_renew, first["session_id"]) == code_of(segue.session_show) == "lease_expired"
    assert start("codex")["orchestrator"] == "codex"


@pytest.mark.parametrize("damage", ["", "[]", '{"version": 1}', '{"version": 9}'])
def test_a_damaged_lease_has_a_way_out(project, damage):
    start()
    (project / ".segue/lease.json").write_text(damage)
    assert (code_of(start), code_of(segue.lease_release)) == ("lease_damaged", "lease_damaged")
    assert "release --force" in segue.lease_show().summary
    run_json("session", "lease", "release", "--force")
    assert start()["path"]


def test_a_rival_is_told_when_the_holder_s_process_is_gone(project):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as agent:
        run_json("session", "start", env=os.environ | {"CLAUDE_CODE_SESSION_ID": "x", "CLAUDE_PID": str(agent.pid)})
        assert "gone" not in run_json("session", "start", "--host", "codex", status=1)["message"]
    assert "Its process is gone" in run_json("session", "start", "--host", "codex", status=1)["message"]


def test_show_is_read_only_from_any_subfolder(project):
    assert run_json("session", "show", "--current", status=1)["code"] == "no_lease"
    assert (run_json("session", "lease", "show")["state"], (project / ".segue").exists()) == ("absent", False)
    brief, other = start(), start(take_lease=False)
    before = snapshot(project)
    assert run_json("session", "show", "--current", cwd=project / "src")["session_id"] == brief["session_id"]
    assert not run_json("session", "show", os.path.relpath(other["path"], project), cwd=project / "src")["active"]
    assert snapshot(project) == before


@pytest.mark.parametrize("code", ["brief_missing", "brief_invalid", "brief_mismatch", "lease_changed"])
def test_show_refuses_all_but_an_exact_match_and_names_no_id_or_path(project, code, monkeypatch):
    id = start()["session_id"]
    path, load = project / f".segue/sessions/{id}.json", showing._load
    if code == "lease_changed":
        monkeypatch.setattr(showing, "_load", lambda path: start(force_lease=True) and load(path))
    elif code == "brief_mismatch":
        edit(path, orchestrator="codex")
    else:
        path.rename(project / "moved.json")
        if code == "brief_invalid":
            path.symlink_to(project / "moved.json")
    with pytest.raises(segue.SegueError) as failure:
        segue.session_show()
    assert (failure.value.code, id in repr(failure.value), "/" in repr(failure.value)) == (code, False, False)


@pytest.mark.parametrize(("tool", "variable"), [("claude", "CLAUDE_CODE_SESSION_ID"), ("qwen", "QWEN_CODE_SESSION_ID")])
def test_the_holder_alone_gets_its_brief_again_and_once(workspace, tool, variable):
    id = run_json("session", "start", cwd=workspace, env=os.environ | {variable: "mine"})["session_id"]

    def told(conversation):
        payload = json.dumps({"session_id": conversation, "cwd": str(workspace), "prompt": "Go"})
        return sum(
            id in run("hook", tool, event, input=payload).stdout
            for event in ("SessionStart", *["UserPromptSubmit"] * 2)
        )

    assert (told("another"), told("mine")) == (0, 1)


def test_a_host_that_names_another_orchestrator_is_not_the_holder(project):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as host:
        claude = os.environ | {"CLAUDE_CODE_SESSION_ID": "x", "CLAUDE_PID": str(host.pid)}
        id = run_json("session", "start", "--orchestrator", "codex", env=claude)["session_id"]
    assert not segue.lease_show().holder_gone
    payload = json.dumps({"session_id": "x", "cwd": str(project)})
    assert id not in run("hook", "claude", "SessionStart", input=payload).stdout
    assert id in run("hook", "codex", "SessionStart", input=payload, env=os.environ | {"SEGUE_SESSION": id}).stdout


def test_the_holder_is_not_told_to_force_its_own_lease(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "x")
    start()
    with pytest.raises(segue.SegueError, match="has a session already") as failure:
        start()
    assert (failure.value.code, "force" in failure.value.hint) == ("lease_held", False)


def test_a_date_out_of_range_or_a_folder_is_a_damaged_lease(project):
    start()
    edit(path := project / ".segue/lease.json", expires_at="9999-12-31T23:59:59Z")
    assert segue.lease_show().state == "damaged"
    segue.lease_release(force=True)
    path.mkdir()
    assert start(force_lease=True)["session_id"] == segue.lease_show().session_id


def test_tools_that_share_variables_but_not_rules_need_a_host(project, monkeypatch):
    monkeypatch.setenv("CURSOR_AGENT", "1")
    assert start(None, dry_run=True)["orchestrator"] == "cursor"
    (project / "segue.toml").write_text("[roles.cursor-cli]\norchestrator = false")
    assert code_of(start, None) == "host_required"


def test_an_empty_ignore_file_is_mended(project):
    start(take_lease=False)
    (project / ".segue/.gitignore").write_text("")
    start()
    assert ".segue" not in git(project, "status", "--porcelain")


def test_a_session_s_id_is_matched_in_any_letter_case(project):
    session_id = start()["session_id"]
    assert segue.lease_renew(session_id.upper()).session_id == session_id


def test_only_a_tool_with_a_runner_builds_automatically():
    modes = {participant.name: participant.mode("build") for participant in selection(["codex", "kimi", "cline"])}
    assert modes == {"codex": "automatic", "kimi": "handoff", "cline": "handoff"}
