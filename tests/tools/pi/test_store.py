import json
import shlex
from pathlib import Path

import pytest

import segue
from segue.tools.pi.writer import workspace_folder
from tests.support import ClaudeFile


@pytest.fixture
def root(home):
    (path := home / ".pi/agent").mkdir(parents=True)
    return path


def copy(workspace):
    """A new copy, and the file that its resume command opens."""
    made = segue.copy(ClaudeFile(workspace).turn("Question").id, "pi")
    return made, Path(shlex.split(made.resume_command.replace("\\", "/"))[-1])


def listed():
    return [row.id for row in segue.list_conversations(tool="pi").conversations]


@pytest.mark.parametrize(
    ("path", "folder"), [("/home/dev/a b:c.d_e", "--home-dev-a b-c.d_e--"), ("C:\\dev\\app", "--C--dev-app--")]
)
def test_the_folder_of_a_workspace(path, folder):
    assert workspace_folder(path) == folder


def test_a_flat_folder_is_used_beside_the_usual_ones(root, home, workspace, monkeypatch):
    usual, _ = copy(workspace)
    (root / "settings.json").write_text(json.dumps({"sessionDir": "~/set"}))
    made, path = copy(workspace)
    assert (path.parent, made.warnings, set(listed())) == (home / "set", [], {usual.id, made.id})
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(home / "named"))
    assert copy(workspace)[1].parent == home / "named"


def test_a_flat_folder_among_the_usual_ones_is_listed_once(root, workspace, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(root / "sessions"))
    made, _ = copy(workspace)
    assert listed() == [made.id]


def test_a_workspace_with_a_folder_of_its_own_brings_a_warning(root, workspace):
    (workspace / ".pi").mkdir()
    (workspace / ".pi/settings.json").write_text(json.dumps({"sessionDir": ".pi/chats"}))
    made, path = copy(workspace)
    assert path.parents[1] == root / "sessions"
    assert "picker lists only .pi/chats" in made.warnings[0]


@pytest.mark.parametrize("settings", ['{"sessionDir": 7}', '["sessionDir"]', '{"sessionDir"', '{"sessionDir": "here"}'])
def test_settings_that_name_no_folder_are_passed_over(root, workspace, settings):
    (root / "settings.json").write_text(settings)
    assert copy(workspace)[1].parents[1] == root / "sessions"


def test_a_file_under_another_name_goes_by_its_header(root, workspace):
    made, path = copy(workspace)
    path.rename(path.with_name("notes.jsonl"))
    path.with_name("other.jsonl").write_text('{"id": "not-a-conversation"}\n')
    assert listed() == [made.id]
