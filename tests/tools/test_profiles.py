"""A tool's further stores, such as `claude:work`."""

import os

import pytest

import segue
from segue.core.paths import config_dir
from segue.history.resuming import build_launch
from segue.history.usage.limits import current_limit, record_limit
from segue.tools.registry import all_tools, tool_named
from tests.support import ClaudeFile


def configure(text):
    config_dir().mkdir(parents=True, exist_ok=True)
    (config_dir() / "config.toml").write_text(text)


@pytest.fixture
def work(home, workspace):
    """A conversation in the profile `claude:work`."""
    configure('[tools.claude.profiles.work]\nroot = "~/work"\n')
    return ClaudeFile(workspace, root=home / "work").turn("Count the herons")


def listed(**filters):
    return sorted((row.tool, row.id) for row in segue.list_conversations(**filters).conversations)


def test_a_profile_is_listed_searched_and_read(work, workspace):
    own = ClaudeFile(workspace).turn("Count the otters")
    assert listed() == [("claude", own.id), ("claude:work", work.id)]
    assert listed(tool="claude") == [("claude", own.id)]
    assert listed(tool="Claude-Code:Work") == [("claude:work", work.id)]
    assert [hit.tool for hit in segue.search("count", tool="claude:work").hits] == ["claude:work"]
    assert segue.read(work.id).tool == "claude:work"
    assert "claude:work" in [tool.name for tool in segue.list_tools()]


def test_a_copy_goes_into_the_profile_and_is_rolled_back(work, home, workspace, monkeypatch):
    ClaudeFile(workspace).turn("Count the otters")
    monkeypatch.chdir(workspace)
    copy = segue.carry("claude:work")
    assert list((home / "work").rglob(f"{copy.id}.jsonl"))
    assert copy.resume_command.startswith(f"env CLAUDE_CONFIG_DIR={home}/work claude ")
    segue.rollback(copy.id, tool="claude:work")
    assert listed(tool="claude:work") == [("claude:work", work.id)]


def test_in_the_profile_s_own_shell_the_plain_name_stays_in_that_account(work, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    assert listed() == [("claude:work", work.id)]
    assert tool_named("claude").name == "claude:work"


def test_limits_are_kept_apart_and_no_profile_is_offered_for_automatic_choice(work):
    record_limit("claude:work", None)
    assert current_limit("claude:work")
    assert current_limit("claude") is None
    assert all(tool.profile_name is None for tool in all_tools().values())


@pytest.mark.parametrize(
    ("tool", "root", "variable", "value"),
    [
        ("claude", "work", "CLAUDE_CONFIG_DIR", "work"),
        ("codex", "work", "CODEX_HOME", "work"),
        ("pi", "work", "PI_CODING_AGENT_DIR", "work"),
        ("copilot", "work", "COPILOT_HOME", "work"),
        ("codebuddy", "work", "CODEBUDDY_CONFIG_DIR", "work"),
        ("qwen", "work", "QWEN_HOME", "work"),
        ("gemini", "work/.gemini", "GEMINI_CLI_HOME", "work"),
        ("opencode", "work", "OPENCODE_DB", "work/opencode.db"),
    ],
)
def test_a_profile_s_variable_replaces_the_inherited_value(home, monkeypatch, tool, root, variable, value):
    configure(f'[tools.{tool}.profiles.work]\nroot = "~/{root}"\n')
    monkeypatch.setenv(variable, str(home / "elsewhere"))
    assert tool_named(f"{tool}:work").store.environment() == {variable: str(home / value)}


def test_a_profile_in_the_default_folder_starts_without_the_inherited_variable(home, monkeypatch):
    configure('[tools.claude.profiles.personal]\nroot = "~/.claude"\n')
    (home / "claude").touch(mode=0o700)
    monkeypatch.setenv("PATH", str(home), prepend=os.pathsep)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    assert "CLAUDE_CONFIG_DIR" not in build_launch(tool_named("claude:personal"), None, str(home)).environment


def test_install_gives_a_profile_the_tool_s_usual_hooks(work, home):
    segue.install(["claude:work"], apply=True)
    assert " hook claude " in (home / "work/settings.json").read_text()
    assert not (home / ".claude").exists()


def test_the_archive_keeps_a_profile_s_conversation_under_the_tool_s_name(work):
    segue.archive_init()
    segue.archive_push(work.id)
    assert [entry.tool for entry in segue.archive_list()] == ["claude"]
    assert [hit.tool for hit in segue.search("herons").hits] == ["claude:work"]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("[tools.claude.profiles.work]", "has no root"),
        ('[tools.claude.profiles.work]\nroot = "work"', "is a relative path"),
        ('[tools.claude.profiles."../up"]\nroot = "~/work"', "is not a profile's name"),
        ('[tools.claude.profiles]\nwork = "~/work"', "must be a table"),
        ('[tools.claude.profiles]\na.root = "~/work"\nb.root = "~/work/"', "is also the root of claude:a"),
        ('[tools.gemini.profiles.work]\nroot = "~/work"', "must be a folder named .gemini"),
        ('[tools.cursor.profiles.work]\nroot = "~/work"', "is not supported for Cursor"),
    ],
)
def test_a_profile_that_cannot_work_is_refused(settings, problem):
    configure(settings)
    with pytest.raises(segue.SegueError, match=problem):
        all_tools()


def test_an_unknown_profile_is_an_error_and_not_the_plain_tool(work):
    with pytest.raises(segue.SegueError, match="no profile called claude:wrok") as caught:
        tool_named("claude:wrok")
    assert "claude:work" in caught.value.hint
