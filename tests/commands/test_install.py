import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import segue
from segue.core import jsonc
from segue.core.paths import state_dir
from segue.tools.edits import Member
from segue.tools.registry import ENTRIES, plain_tool
from segue.tools.wiring import PLUGIN, Setup
from tests.support import run_json, snapshot

NAMES = [entry.name for entry in ENTRIES]
USERS = {
    ".claude/settings.json": json.dumps({"model": "x", "hooks": {"PreToolUse": [{"hooks": []}]}}, indent=4),
    ".claude.json": '{\n  "mcpServers": {}\n}',
    ".claude/skills/handoff/SKILL.md": "My own handoff skill",
    ".codex/config.toml": '# mine\r\nmodel = "x" # this\r\n\r\n[mcp_servers.other]\r\ncommand = "o"\r\n# the end\r\n',
    ".gemini/settings.json": '\ufeff{\r\n\t// why\r\n\t"ui": {"a": "//é"} // last\r\n}\r\n',
    ".gemini/GEMINI.md": "# Mine",
    ".config/opencode/opencode.jsonc": '{\n  /* c */ "mcp": {\n    "x": {},\n  },\n}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": []}}',
}


def files(home):
    return {path: data for path, data in snapshot(home).items() if ".local" not in path.relative_to(home).parts}


@pytest.fixture
def used(home):
    for name, text in USERS.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())
    return files(home)


def test_install_previews_keeps_the_user_s_text_repeats_and_undoes_to_the_byte(used, home):
    assert segue.install(NAMES).changes
    assert snapshot(home) == used
    done = segue.install(NAMES, apply=True)
    assert any("trust the hooks" in note for note in done.notes)
    assert any("handoff/SKILL.md is yours and keeps its name" in note for note in done.notes)
    for path, data in used.items():
        now = iter(path.read_bytes())
        assert all(byte in now for byte in data), path
    settings = json.loads((home / ".claude/settings.json").read_text())
    assert "segue hook claude PreToolUse" in settings["hooks"]["PreToolUse"][1]["hooks"][0]["command"]
    assert list(tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]) == ["other", "segue"]
    assert segue.install(NAMES, apply=True).changes == []
    segue.uninstall(apply=True)
    assert files(home) == used


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("in_project", [False, True])
def test_on_nothing_it_leaves_nothing(name, in_project, workspace, home, monkeypatch):
    monkeypatch.chdir(workspace)
    changes = segue.install([name], project=in_project, apply=True).changes
    assert changes
    assert all(change.path.startswith(str(workspace if in_project else home)) for change in changes)
    segue.uninstall([name], project=in_project, apply=True)
    assert [path.name for path in (*home.iterdir(), *workspace.iterdir())] == [".local", ".git"]


def test_what_the_user_added_since_survives(used, home):
    segue.install(["claude", "codex"], apply=True)
    settings = json.loads((path := home / ".claude/settings.json").read_text())
    settings["hooks"]["SessionEnd"][0]["hooks"].append({"command": "mine"})
    path.write_text(json.dumps(settings))
    with (home / ".codex/config.toml").open("a") as file:
        file.write("\n# about b\n[b]\nc = 1\n")
    segue.uninstall(apply=True)
    assert json.loads(path.read_text())["hooks"] == {
        "PreToolUse": [{"hooks": []}],
        "SessionEnd": [{"hooks": [{"command": "mine"}]}],
    }
    assert (home / ".codex/config.toml").read_text().endswith("# the end\n\n# about b\n[b]\nc = 1\n")


@pytest.mark.parametrize("text", ['{"a": 1,\n oops}', "[]", '{"hooks": []}', '{"hooks": {"SessionEnd": 1}}'])
def test_a_file_that_cannot_be_edited_stops_everything(used, home, text):
    (home / ".gemini/settings.json").write_text(text)
    before = files(home)
    error = run_json("install", "--apply", status=1)
    assert (error["code"], ".gemini/settings.json" in error["message"], files(home)) == (
        "invalid_settings",
        True,
        before,
    )


def test_a_link_and_a_mode_are_kept(home):
    (home / ".claude").mkdir()
    (real := home / "dotfiles.json").write_text("{}")
    real.chmod(0o640)
    (home / ".claude/settings.json").symlink_to(real)
    segue.install(["claude"], apply=True)
    assert ("segue hook" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o640)


values = st.recursive(st.none() | st.text(max_size=4), lambda inner: st.lists(inner, max_size=2), max_leaves=4)


@given(st.dictionaries(st.text(max_size=3), values, max_size=3), values, st.sampled_from([None, 2, "\t"]))
def test_adding_to_json_and_removing_again(before, value, indent):
    text = json.dumps(before, indent=indent)
    added = jsonc.add(text, jsonc.parse(text), "new key", value)
    assert json.loads(added) == jsonc.parse(added).value == before | {"new key": value}
    root = jsonc.parse(added)
    assert jsonc.remove(added, root, root.child("new key")) == text


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_plugin_has_the_hooks_that_install_writes(name):
    hooks = {hook.keys[1]: [hook.value] for hook in plain_tool(name).wiring.hooks(PLUGIN, Setup(["segue"], PLUGIN))}
    assert json.loads((PLUGIN / f"hooks/{name}.json").read_text()) == {"hooks": hooks}


def test_init_previews_and_keeps_comments(workspace):
    assert run_json("init", cwd=workspace)["participants"] == ["claude", "codex"]
    path = workspace / "segue.toml"
    assert not path.exists()
    segue.init(apply=True, cwd=workspace)
    path.write_text(path.read_text() + "\n[guard] # ours\ndeny = []\n")
    run_json("init", "--with", "pi, claude-code", "--apply", cwd=workspace)
    assert (segue.init(cwd=workspace).participants, "[guard] # ours" in path.read_text()) == (["claude", "pi"], True)
    assert run_json("init", "--with", "claud", cwd=workspace, status=1)["hint"] == "Did you mean claude?"


def test_what_the_user_set_up_or_edited_is_neither_replaced_nor_removed(home):
    (servers := home / ".claude.json").write_text(own := '{"mcpServers": {"segue": {"command": "uvx"}}}')
    (home / ".gemini").mkdir()
    (notes := home / ".gemini/GEMINI.md").write_text("mine")
    segue.install(["claude", "antigravity"], apply=True)
    hooks, skill = home / ".claude/settings.json", home / ".claude/skills/recall/SKILL.md"
    hooks.write_text(hooks.read_text().replace('"command": "/', '"command": "SEGUE_AGENT=lead /'))
    for path in (skill, notes):
        path.write_text(path.read_text() + "after")
    assert segue.install(["claude"], apply=True).changes == []
    segue.uninstall(apply=True)
    assert (servers.read_text(), notes.read_text(), skill.exists(), hooks.exists()) == (own, "mine\nafter", True, False)


def test_a_server_list_that_two_tools_share_stays_for_the_other(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    segue.install(["claude", "codebuddy"], project=True, apply=True)
    segue.uninstall(["codebuddy"], project=True, apply=True)
    assert json.loads((workspace / ".mcp.json").read_text())["mcpServers"]["segue"]["args"] == ["mcp"]


def test_the_user_s_own_agents_and_commands_stay_and_the_notes_say_what_to_type(home):
    own = [home / name for name in (".claude/agents/tester.md", ".codex/agents/ui.toml", ".pi/agent/prompts/go.md")]
    for path in own:
        path.parent.mkdir(parents=True)
        path.write_text("mine")
    before = files(home)
    notes = segue.install(["claude", "codex", "pi"], apply=True).notes
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert all(any(str(path) in note for note in notes) for path in own)
    assert "In Codex, type: $session feature, $go, $close, $segue-plan, $discovery" in notes
    assert not (home / ".claude/skills/plan").exists()  # which would hide Claude Code's own /plan
    segue.uninstall(apply=True)
    assert files(home) == before


def install_as_before(monkeypatch, **options):
    """With no commands, agents or time-outs, and few variables."""

    def edits(self, setup):
        for edit in current[type(self)](self, setup):
            if isinstance(edit, Member) and not edit.is_default:
                server = {key: value for key, value in edit.value.items() if "timeout" not in key}
                edit = edit._replace(value=server | ({"env_vars": ["CODEX_HOME"]} if "env_vars" in server else {}))
            yield edit

    current = {kind: kind.edits for kind in (type(plain_tool(name).wiring) for name in NAMES)}
    with monkeypatch.context() as patch:
        for kind in current:
            patch.setattr(kind, "edits", edits)
            patch.setattr(kind, "plugin_files", lambda self, setup: ())
        segue.install(NAMES, apply=True, **options)


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_an_earlier_install_is_healthy_can_be_upgraded_and_comes_out_clean(is_upgraded, used, home, monkeypatch):
    install_as_before(monkeypatch)
    checks = segue.doctor(["claude", "codex", "cursor"]).checks
    assert [check.status for check in checks if check.name == "mcp"] == ["ok"] * 3
    assert not any("not installed" in check.detail for check in checks)
    if is_upgraded:
        segue.install(NAMES, apply=True)
        server = tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["segue"]
        assert (server["tool_timeout_sec"], "GH_TOKEN" in server["env_vars"]) == (3600, True)
        assert json.loads((home / ".pi/agent/mcp.json").read_text())["mcpServers"]["segue"]["timeout"] == 3600
        assert segue.install(NAMES, apply=True).changes == []
    segue.uninstall(apply=True)
    assert files(home) == used


def test_a_teammate_s_earlier_install_in_the_project_is_upgraded(project, monkeypatch):
    install_as_before(monkeypatch, project=True)
    (state_dir() / "installed.json").unlink()
    assert not any("left as it is" in note for note in segue.install(NAMES, project=True, apply=True).notes)
    assert "tool_timeout_sec = 3600" in (project / ".codex/config.toml").read_text()


def test_an_upgrade_keeps_the_variables_and_the_time_out_that_the_user_gave_the_server(home, monkeypatch):
    install_as_before(monkeypatch)
    path = home / ".codex/config.toml"
    path.write_text(path.read_text().replace('"CODEX_HOME"]', '"MY_KEY"]\ntool_timeout_sec = 9000'))
    segue.install(["codex"], apply=True)
    server = tomllib.loads(path.read_text())["mcp_servers"]["segue"]
    assert (server["tool_timeout_sec"], server["env_vars"][0], "GH_TOKEN" in server["env_vars"]) == (
        9000,
        "MY_KEY",
        True,
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_upgrade_does_not_take_in_the_comment_on_the_next_table(newline, home, monkeypatch):
    (home / ".codex").mkdir()
    first, last = (text.replace("\n", newline).encode() for text in ("a = 1\n", "\n# about b\n[b]\nc = 1\n"))
    (path := home / ".codex/config.toml").write_bytes(first)
    install_as_before(monkeypatch)
    path.write_bytes(path.read_bytes() + last)
    segue.install(["codex"], apply=True)
    assert path.read_bytes().endswith(last)
    segue.uninstall(apply=True)
    assert path.read_bytes() == first + last


def test_installing_beside_the_plugin_says_so(home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"enabledPlugins": {"segue@segue": true}}')
    assert "also has Segue as a plugin" in str(segue.install(["claude"]).notes)


def test_an_extension_from_an_earlier_version_still_counts_as_installed(home):
    segue.install(["pi"], apply=True)
    path = home / ".pi/agent/extensions/segue.js"
    path.write_text(path.read_text().replace("// ", "// Once: "))
    assert not any("not installed" in check.detail for check in segue.doctor(["pi"]).checks if check.name == "hooks")
    path.write_text("")
    assert any("not installed" in check.detail for check in segue.doctor(["pi"]).checks if check.name == "hooks")
