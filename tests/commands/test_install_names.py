"""Installing never shadows a command, a skill or an agent that the user wrote."""

import json

import pytest

import segue
from segue.core.paths import state_dir
from tests.support import snapshot

MINE = "Run the Go tests.\n"


def write(path, text=MINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def files(folder):
    return {path: data for path, data in snapshot(folder).items() if ".local" not in path.relative_to(folder).parts}


def typed(installation):
    (note,) = (note for note in installation.notes if ", type: " in note)
    return [command.split()[0][1:] for command in note.partition("type: ")[2].split(", ")]


@pytest.mark.parametrize(
    ("tool", "own"),
    [
        ("claude", ".claude/commands/go.md"),
        ("claude", ".claude/skills/go/SKILL.md"),
        ("codex", ".agents/skills/go/SKILL.md"),
        ("pi", ".pi/agent/prompts/go.md"),
        ("opencode", ".config/opencode/command/go.md"),
        ("gemini", ".gemini/commands/go.toml"),
        ("qwen", ".qwen/commands/go.toml"),
        ("copilot", ".claude/skills/go/SKILL.md"),
        ("codebuddy", ".codebuddy/commands/go.md"),
        ("cursor", ".cursor/commands/go.md"),
    ],
)
def test_the_users_go_keeps_its_name_and_the_texts_use_segues_new_name(tool, own, home):
    path = write(home / own)
    before = files(home)
    done = segue.install([tool], apply=True)
    assert typed(done)[1] == "segue-go"
    assert any(str(path) in note and "segue-go" in note for note in done.notes)
    assert [change.path for change in done.changes if "/go/" in change.path or "/go." in change.path] == []
    (session,) = home.glob("**/skills/*session/SKILL.md")
    assert "asking for `segue-go`" in session.read_text()
    assert segue.install([tool], apply=True).changes == []
    assert segue.uninstall(apply=True).notes == []
    assert files(home) == before


def test_a_later_install_makes_way_and_keeps_the_new_name(home):
    segue.install(["claude"], apply=True)
    own = write(home / ".claude/commands/close.md")
    assert typed(segue.install(["claude"], apply=True))[2] == "segue-close"
    assert not (home / ".claude/skills/close").exists()
    assert "asking for `segue-close`" in (home / ".claude/skills/go/SKILL.md").read_text()
    own.unlink()
    assert segue.install(["claude"], apply=True).changes == []
    segue.uninstall(apply=True)
    assert files(home) == {}


def test_uninstalling_finds_the_old_name_after_the_user_has_taken_it(home):
    segue.install(["claude"], apply=True)
    own = write(home / ".claude/commands/go.md")
    segue.uninstall(apply=True)
    assert list(files(home)) == [own]


def test_the_second_name_may_be_taken_too(home):
    write(home / ".claude/commands/segue-plan.md")
    assert typed(segue.install(["claude"]))[3] == "segue-plan-2"


def test_a_name_is_also_found_inside_a_file_and_in_opencodes_settings(home):
    write(home / ".claude/agents/qa.md", "---\nname: tester\n---\nMine")
    write(home / ".config/opencode/opencode.json", json.dumps({"command": {"go": {"template": MINE}}}))
    segue.install(["claude"], apply=True)
    assert 'name: "segue-tester"' in (home / ".claude/agents/segue-tester.md").read_text()
    assert typed(segue.install(["opencode"]))[1] == "segue-go"


@pytest.mark.parametrize("in_project", [False, True])
def test_the_users_and_the_projects_commands_both_count(in_project, project, home):
    write((home if in_project else project) / ".claude/commands/go.md")
    assert typed(segue.install(["claude"], project=in_project))[1] == "segue-go"


def test_segues_own_files_in_other_places_take_no_name(project):
    segue.install(["claude", "codex"], project=True, apply=True)
    segue.install(["claude"], apply=True)
    assert typed(segue.install(["copilot"]))[1] == "go"


def test_a_teammate_without_the_record_renames_and_removes_exactly(project):
    own = project / ".cursor/commands/go.md"
    segue.install(["cursor"], project=True, apply=True)
    write(own)
    (state_dir() / "installed.json").unlink()
    segue.install(["cursor"], project=True, apply=True)
    assert "/session, /segue-go and /close" in (project / ".cursor/rules/segue.mdc").read_text()
    (state_dir() / "installed.json").unlink()
    segue.uninstall(["cursor"], project=True, apply=True)
    assert list((project / ".cursor").rglob("*.md*")) == [own]


def test_codex_gets_the_time_out_that_it_allows_even_over_a_teammates_older_hook(project):
    segue.install(["codex"], project=True, apply=True)
    path = project / ".codex/hooks.json"
    current = path.read_text()
    assert json.loads(current)["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"] == 3
    older = current.replace(" ; exit 0", "").replace('"timeout": 3', '"timeout": 15')
    path.write_text(older)
    (state_dir() / "installed.json").unlink()
    segue.install(["codex"], project=True, apply=True)
    assert json.loads(path.read_text()) == json.loads(current)
