import re

import pytest

import segue
from tests.support import run, run_json


@pytest.mark.parametrize(
    ("files", "gate"),
    [
        ({}, {}),
        ({"package.json": '{"scripts": {"test": "echo no test specified", "lint": "x"}}'}, {"lint": "npm run lint"}),
        (
            {"package.json": '{"scripts": {"type-check": "x"}}', "pnpm-lock.yaml": ""},
            {"typecheck": "pnpm run type-check"},
        ),
        (
            {"pyproject.toml": "[tool.pytest]\n[tool.mypy]", "uv.lock": ""},
            {"test": "uv run pytest", "typecheck": "uv run mypy ."},
        ),
        ({"pyproject.toml": '[tool.mypy]\nstrict = true\nfiles = ["src"]'}, {"typecheck": "mypy"}),
        ({"pyproject.toml": '[tool.mypy]\n[tool.other]\nfiles = ["src"]'}, {"typecheck": "mypy ."}),
        ({"pom.xml": "", "Makefile": "lint := x\ntest: build\n"}, {"test": "make test"}),
        ({"pom.xml": "", "AGENTS.md": "## Session Config\ntest-command: own"}, {"test": "own"}),
    ],
)
def test_the_checks_are_detected(workspace, files, gate):
    for name, text in files.items():
        (workspace / name).write_text(text)
    assert segue.init(cwd=workspace, apply=True).gate == gate
    again = segue.init(cwd=workspace)
    assert (again.gate, again.changed) == (gate, False)


def test_a_package_manager_that_the_user_lacks_gives_way_to_their_virtualenv(workspace):
    (workspace / ".venv/bin").mkdir(parents=True)
    for name in ("pdm.lock", "conftest.py", ".venv/pyvenv.cfg", ".venv/bin/pytest"):
        (workspace / name).touch()
    assert segue.init(cwd=workspace).gate == {"test": ".venv/bin/pytest"}


def test_a_second_run_keeps_edits_and_flags_a_reviewer_with_merge_authority(project):
    lines = [
        "participants = [",
        '  "claude", # ours',
        '  "codex",',
        '  "qodo",',
        "]",
        'merge_authority = ["codex"]',
        "[gate]",
    ]
    (project / "segue.toml").write_text("\n".join(lines) + "\n")
    (project / "go.mod").touch()
    shown = run("init", "--with", "claude,pi").stdout
    assert "reviewer codex, WHICH HAS MERGE AUTHORITY.\nRemoves the reviewer qodo.\nNext:" in shown
    text = segue.init(["claude", "pi"], apply=True).text
    assert ('"claude", # ours' in text, "codex" in text, "go test" in text) == (True, False, False)


def test_the_checkboxes(project, terminal):
    assert run_json("init", "--interactive", status=1)["code"] == "prompt_refused"
    screen = terminal(["segue", "init", "--interactive", "--apply"], size=(80, 24))
    shown = screen.wait_for("q to cancel")
    assert ("1 [x] Claude Code" in shown, "2 [x] Codex" in shown, shown.count("[x]")) == (True, True, 2)
    local, hosted = re.findall(r"(\d+) \[ \] Devin", shown)
    screen.send(f"2 {local}, {hosted}", "Enter", "Enter")
    screen.wait_for("two transports")
    screen.send(local, "Enter", "Enter")
    screen.wait_for("segue doctor")
    assert segue.init().participants == ["claude", "devin-api"]


def test_a_reviewer_chosen_in_a_session_config_is_named_when_removed(workspace):
    (workspace / "CLAUDE.md").write_text("## Session Config\nparticipants: claude, codex")
    assert [each.name for each in segue.init(["claude"], cwd=workspace).removed_reviewers] == ["codex"]


def test_a_plain_rerun_keeps_the_user_s_edits(workspace):
    (workspace / "segue.toml").write_text('participants = ["claude"]\nmerge_authority = ["codex"]\n')
    assert not segue.init(cwd=workspace).changed


def test_a_link_and_a_mode_are_kept(workspace):
    (target := workspace / "shared.toml").touch(mode=0o600)
    (workspace / "segue.toml").symlink_to(target)
    segue.init(["pi"], apply=True, cwd=workspace)
    assert ('"pi"' in target.read_text(), target.stat().st_mode & 0o777) == (True, 0o600)


def test_lone_carriage_returns_are_refused(workspace):
    (workspace / "segue.toml").write_bytes(b"# one\rversion = 1\r")
    assert run_json("init", cwd=workspace, status=1)["code"] == "invalid_settings"


def test_init_says_when_it_finds_no_check(project):
    assert "nothing will check" in run("init").stderr
    (project / "segue.toml").write_text('[gate]\ntest = ""\n')
    assert "nothing will check" not in run("init").stderr
