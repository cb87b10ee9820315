"""What `install` and `doctor` do for each platform."""

import json
import sqlite3
import sys
from importlib import import_module

import pytest

import segue
from segue.commands import machine_checks
from segue.core.paths import state_dir
from segue.tools.wiring import Setup

PROGRAM = r"C:\Users\Ann O'Neil\segue.exe"
IN_POWERSHELL = "& 'C:/Users/Ann O''Neil/segue.exe' hook {} ; exit 0"
TOOLS = ["claude", "codex", "gemini", "qwen", "copilot", "cursor", "codebuddy"]


@pytest.fixture
def windows(monkeypatch):
    """Install as on Windows. Only the modules that write hooks are told so, since locks need the real platform."""
    for module in ("hook_command", "claude.wiring", "qwen.wiring", "copilot.wiring"):
        monkeypatch.setattr(f"segue.tools.{module}.is_windows", lambda: True)
    monkeypatch.setattr(import_module("segue.commands.install"), "setup_for", lambda project: Setup([PROGRAM]))


def first_hook(path, event):
    (entry,) = json.loads(path.read_bytes())["hooks"][event]
    return entry["hooks"][0] if "hooks" in entry else entry


def test_each_tool_gets_a_hook_for_its_own_shell(windows, home):
    segue.install(TOOLS, apply=True)
    claude = first_hook(home / ".claude/settings.json", "PreToolUse")
    assert (claude["command"], claude["args"]) == (PROGRAM, ["hook", "claude", "PreToolUse"])
    qwen = first_hook(home / ".qwen/settings.json", "PreToolUse")
    assert (qwen["shell"], qwen["command"]) == ("powershell", IN_POWERSHELL.format("qwen PreToolUse"))
    for file, event, key, tool in [
        (".codex/hooks.json", "PreToolUse", "command", "codex"),
        (".gemini/settings.json", "BeforeTool", "command", "gemini"),
        (".cursor/hooks.json", "preToolUse", "command", "cursor"),
        (".copilot/hooks/segue.json", "preToolUse", "powershell", "copilot"),
    ]:
        assert first_hook(home / file, event)[key] == IN_POWERSHELL.format(f"{tool} {event}")


def test_windows_hooks_are_installed_once_and_come_out_clean(windows, home):
    segue.install(TOOLS, apply=True)
    assert segue.install(TOOLS, apply=True).changes == []
    segue.uninstall(apply=True)
    assert [path for path in home.glob(".*/**/*.json") if "hook" in path.read_text(encoding="utf-8")] == []


def test_a_teammate_s_hooks_from_the_first_release_work_and_are_upgraded(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    changes = segue.install(TOOLS, project=True, apply=True).changes
    paths = [workspace / change.path for change in changes]
    current = {path: path.read_bytes() for path in paths if b"; exit 0" in path.read_bytes()}
    assert len(current) == len(TOOLS)
    for path, content in current.items():
        lines = [line for line in content.splitlines(keepends=True) if b'"powershell"' not in line]
        path.write_bytes(b"".join(lines).replace(b"; exit 0", b"|| true"))
    (state_dir() / "installed.json").unlink()

    checks = segue.doctor(["claude", "copilot"]).checks
    assert [check.status for check in checks if check.name == "hooks"] == [
        "fail" if sys.platform == "win32" else "ok"
    ] * 2
    segue.install(TOOLS, project=True, apply=True)
    assert {path: json.loads(path.read_bytes()) for path in current} == {
        path: json.loads(content) for path, content in current.items()
    }


@pytest.mark.parametrize(
    ("git", "sqlite", "failed"),
    [("git version 2.29.3", (3, 34, 1), ["git", "sqlite"]), ("git version 2.30.0.windows.1", (3, 35, 0), [])],
)
def test_doctor_checks_the_versions_of_git_and_sqlite(git, sqlite, failed, monkeypatch):
    monkeypatch.setattr(machine_checks, "try_git", lambda *_: git)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", sqlite)
    checks = segue.doctor(["claude"]).checks
    assert [check.name for check in checks if (check.subject, check.status) == ("machine", "fail")] == failed
