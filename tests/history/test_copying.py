import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import segue
from segue.core.paths import config_dir, state_dir
from segue.history import copying, lineage
from segue.tools.registry import tool_named
from tests.rig.windows import not_on_windows
from tests.support import ClaudeFile, call, outline, recorded, run, run_json, snapshot, texts

SECRET = "ghp_" + "aB3dE6gH9" * 4


def code_of(function, *args, **options):
    with pytest.raises(segue.SegueError) as failure:
        function(*args, **options)
    return failure.value.code


def rollouts(home):
    return sorted(home.glob(".codex/**/rollout-*"))


def add_turn(home):
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "More"}]}
    with rollouts(home)[0].open("a") as file:
        file.write(json.dumps({"type": "response_item", "payload": said}) + "\n")


@not_on_windows("symbolic links")
def test_the_id_depends_on_the_real_workspace(source, workspace):
    link = workspace.with_name("link")
    link.symlink_to(workspace)
    other = workspace.with_name("other")
    other.mkdir()
    first, linked, elsewhere = (segue.copy(source.id, "codex", cwd=folder) for folder in (None, link, other))
    assert (linked.id, linked.reused) == (first.id, True)
    assert (elsewhere.id != first.id, elsewhere.workspace) == (True, str(other))


@pytest.mark.parametrize("cwd", [".", "", "/no/such/folder"])
def test_a_relative_or_missing_workspace_is_refused(source, cwd):
    assert code_of(segue.copy, source.id, "codex", cwd=cwd) == "invalid_workspace"


def test_refresh_writes_beside_a_stale_copy(source, home):
    first = segue.copy(source.id, "codex")
    source.line({"type": "custom-title", "customTitle": "Only a new name"})
    assert segue.copy(source.id, "codex", refresh=True).reused

    source.turn("And the otters")
    before = snapshot(home / ".codex")
    stale = segue.copy(source.id, "codex")
    assert (stale.id, stale.reused, stale.stale) == (first.id, True, True)
    fresh = segue.copy(source.id, "codex", refresh=True)
    assert (fresh.id != first.id, fresh.reused, fresh.stale) == (True, False, False)
    assert before.items() <= snapshot(home / ".codex").items()
    assert segue.copy(source.id, "codex").id == fresh.id


def test_a_repeat_finds_a_moved_and_damaged_copy_even_without_the_lineage(source, home):
    first = segue.copy(source.id, "codex")
    (home / ".codex/archived_sessions").mkdir()
    (path,) = rollouts(home)
    path.rename(home / ".codex/archived_sessions" / path.name).write_text("junk")
    for _ in range(2):
        again = segue.copy(source.id, "codex")
        assert (again.id, again.reused, [path.read_text() for path in rollouts(home)]) == (first.id, True, ["junk"])
        (state_dir() / "lineage.db").unlink(missing_ok=True)


def test_scrub_never_reuses_a_copy_with_secrets(workspace, home):
    (home / ".codex").mkdir()
    source = ClaudeFile(workspace).user(f"Use {SECRET}").shell(f"login {SECRET}", f"got {SECRET}")
    plain, scrubbed = segue.copy(source.id, "codex"), segue.copy(source.id, "codex", scrub=True)
    held = {made.id: SECRET in next(home.rglob(f"*{made.id}.jsonl")).read_text() for made in (plain, scrubbed)}
    assert held == {plain.id: True, scrubbed.id: False}
    assert SECRET not in plain.title


def test_a_dry_run_writes_nothing_and_tells_the_id(source, home):
    before = snapshot(home)
    preview = segue.copy(source.id, "codex", dry_run=True)
    assert snapshot(home) == before
    made = segue.copy(source.id, "codex")
    assert (preview.id, preview.fidelity) == (made.id, made.fidelity)


def test_rivals_make_one_copy(source, home):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: run_json("copy", source.id, "--to", "codex"), range(6)))
    assert sorted(result["reused"] for result in results) == [False] + [True] * 5
    assert len(rollouts(home)) == 1


def test_a_lock_that_stays_held_is_copy_busy(source, monkeypatch):
    made = segue.copy(source.id, "codex")
    monkeypatch.setattr(copying, "LOCK_SECONDS", 0.1)
    with copying.copy_lock(tool_named("codex"), lineage.of_copy("codex", made.id).family), ThreadPoolExecutor() as pool:
        assert pool.submit(code_of, segue.copy, source.id, "codex").result() == "copy_busy"


@pytest.mark.parametrize("moment", ["os.fsync", "pathlib.Path.replace", "segue.tools.codex.picker.register"])
def test_a_kill_leaves_no_half_conversation_and_the_next_try_finishes(source, home, moment):
    script = f"""
import os, segue, unittest.mock as mock
mock.patch({moment!r}, lambda *_: os.kill(os.getpid(), 9)).start()
segue.copy({source.id!r}, "codex")"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == (9 if sys.platform == "win32" else -9)
    for row in segue.list_conversations().conversations:
        assert texts(segue.read(row.id).messages) == ["Count the herons", "Twelve."]
    made = segue.copy(source.id, "codex")
    assert made.fidelity.kept == {"text": 2}
    assert list(snapshot(home / ".codex")) == rollouts(home)
    assert len(rollouts(home)) == 1


@not_on_windows("a limit on file size")
def test_a_full_disk_leaves_nothing(source, home):
    source.turn("x" * 100_000)

    def small_disk():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert run_json("copy", source.id, "--to", "codex", status=1, preexec_fn=small_disk)["code"] == "write_failed"
    assert list((home / ".codex").iterdir()) == []
    assert not segue.copy(source.id, "codex").reused


def test_rollback(source, home):
    made = segue.copy(source.id, "codex")
    assert code_of(segue.rollback, source.id, force=True) == "not_a_copy"
    add_turn(home)
    assert code_of(segue.rollback, made.id) == "copy_changed"
    assert segue.copy(source.id, "codex").reused
    segue.rollback(made.id, force=True)
    assert (rollouts(home), source.path.exists()) == ([], True)


def test_targets_that_cannot_be_written(workspace):
    source = ClaudeFile(workspace).turn("Go")
    assert code_of(segue.copy, source.id, "codex") == "tool_unavailable"
    assert code_of(segue.copy, source.id, "clippy") == "no_adapter"
    assert code_of(segue.copy, "missing", "devin") == "no_adapter"


@pytest.mark.parametrize("depth", [150, 100_000])
def test_nesting_past_the_limit_is_refused(source, depth):
    source.assistant(call("c", "x", value="DEEP"))
    source.path.write_text(source.path.read_text().replace('"DEEP"', "[" * depth + "]" * depth))
    with pytest.raises(segue.SegueError, match="nesting is past the limit of 100"):
        segue.copy(source.id, "codex")


def test_all_names_what_it_cannot_read_and_goes_on(source, workspace, home):
    broken = ClaudeFile(workspace).line(b"junk\n")
    ClaudeFile(workspace).turn("Another")
    done = run("migrate", "--all", "--to", "codex")
    assert (done.returncode, len(rollouts(home))) == (1, 2)
    assert broken.id in done.stderr
    assert "2 copied, 0 reused, 1 failed." in done.stdout


def test_all_does_not_copy_untouched_copies_back(source, home):
    segue.copy_all("codex")
    assert segue.copy_all("claude").copies == []
    add_turn(home)
    assert len(segue.copy_all("claude").copies) == 1


def test_stores_are_found_by_variable_and_by_settings(workspace, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "a"))
    source = ClaudeFile(workspace, root=home / "a").turn("Go")
    (home / "b c").mkdir()
    config_dir().mkdir(parents=True)
    (config_dir() / "config.toml").write_bytes(b'\xef\xbb\xbf[tools.codex]\r\nroot = "~/b c"\r\n')
    made = segue.copy(source.id, "codex")
    setting = f"$env:CODEX_HOME = '{home}\\b c';" if sys.platform == "win32" else f"env 'CODEX_HOME={home}/b c'"
    assert made.resume_command == f"{setting} codex resume {made.id}"
    assert len(list(home.glob("b c/sessions/*/*/*/*"))) == 1


def test_carry_takes_this_workspace_s_newest_and_never_another_s(source, workspace, monkeypatch):
    other = workspace.with_name("other")
    other.mkdir()
    monkeypatch.chdir(other)
    assert code_of(segue.carry, "codex") == "not_found"

    newer = ClaudeFile(workspace).turn("Newer").turn("Still")
    ClaudeFile(workspace).turn("x", "y").turn("x").turn("A sub-agent").path.rename(source.path.with_stem("agent-1"))
    ClaudeFile(other).turn("Newest").turn("of").turn("all")
    monkeypatch.chdir(workspace)
    first = segue.carry("codex")
    assert first.source == ("claude", newer.id)
    newer.turn("One more")
    assert "One more" in texts(segue.read(segue.carry("codex").id).messages)


def test_carry_takes_the_calling_conversation_and_warns_while_it_runs(source, workspace, home, monkeypatch):
    ClaudeFile(workspace).turn("Newer").turn("Still")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", source.id)
    assert not any("Quit it" in warning for warning in segue.carry("codex").warnings)
    (home / ".claude/sessions").mkdir()
    (home / ".claude/sessions/1.json").write_text(json.dumps({"pid": os.getpid(), "sessionId": source.id}))
    made = segue.carry("codex")
    assert (made.source.id, "Quit it" in made.warnings[-1]) == (source.id, True)


def test_a_copy_that_was_cut_off_and_then_worked_in_is_kept(source, home):
    source.user("In short.", isCompactSummary=True).turn("After")
    made = segue.copy(source.id, "codex")
    lineage.save(lineage.of_copy("codex", made.id)._replace(digest=None))
    add_turn(home)
    assert segue.copy(source.id, "codex").reused
    assert code_of(segue.rollback, made.id) == "copy_changed"


def test_carry_does_not_bring_back_a_copy_that_its_original_has_outrun(source, workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    segue.carry("codex")
    source.turn("Went on here")
    assert (segue.carry("claude").id, len(segue.list_conversations().conversations)) == (source.id, 2)


def test_carry_ignores_variables_that_the_target_inherited(source, workspace, home, monkeypatch):
    other = ClaudeFile(home).turn("Another project")
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("CODEX_THREAD_ID", segue.carry("codex").id)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", other.id)
    assert segue.carry("codex").source.id == source.id


def test_carry_warns_of_a_newer_conversation_that_it_cannot_read(source, workspace, monkeypatch):
    broken = ClaudeFile(workspace).line(b"junk\n")
    monkeypatch.chdir(workspace)
    assert broken.id in segue.carry("codex").warnings[-1]


@pytest.mark.parametrize(("tool", "other"), [("claude", "codex"), ("codex", "claude")])
def test_a_sub_agent_s_answer_is_carried_but_is_no_prompt(tool, other, home, workspace):
    recorded(tool, "subagent", home)
    (home / f".{other}").mkdir()
    rows = segue.list_conversations(subagents=True).conversations
    main, helper = sorted((segue.read(row.id) for row in rows), key=lambda each: bool(each.parent))
    copy = segue.read(segue.copy(main.id, other, cwd=workspace).id)
    answer = texts(helper.messages)[-1]
    assert any(answer in content for _, kind, content in outline(copy.messages) if kind == "tool_result")
    assert texts(copy.messages) == texts(main.messages)
