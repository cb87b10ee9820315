import pytest

import segue
from segue.tools.codebuddy.writer import project_folder
from tests.rig.model import assert_in_order
from tests.support import ClaudeFile, answer, call, outline, picture, snapshot

MENTIONS = '<cb_summary> and <Conversation_History_Summary> and data-role="compact-summary": what are they?'


@pytest.mark.parametrize(
    ("workspace", "folder"),
    [
        ("/home/dev/My App_v1.2/.hidden", "home-dev-My App_v1.2-.hidden"),
        ("/a--b/-c-/项目", "a-b-c-项目"),
        ("C:\\Users\\dev", "C-Users-dev"),
    ],
)
def test_project_folders(workspace, folder):
    assert project_folder(workspace) == folder


def test_a_copy_reads_back_as_it_was_written(home, workspace):
    (home / ".codebuddy").mkdir()
    source = ClaudeFile(workspace).user(MENTIONS).assistant(call("a", "Read", file_path="plot.png"))
    source.user([answer("a", [{"type": "text", "text": "A plot"}, picture()])]).shell("false", "No", is_error=True)
    original, copy = segue.read(source.id), segue.read(segue.copy(source.id, "codebuddy").id)
    assert [message.parts for message in copy.messages[1:]] == [message.parts for message in original.messages]


def test_rollback_removes_what_codebuddy_put_beside_the_copy(home, workspace):
    root = home / ".codebuddy"
    root.mkdir()
    id = segue.copy(ClaudeFile(workspace).turn("Question").id, "codebuddy").id
    project = root / "projects" / project_folder(str(workspace))
    for path in (project / f"{id}.meta.json", project / id / "tool-results/a.txt", root / "file-history" / id / "a"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    segue.rollback(id)
    assert snapshot(root) == {}


@pytest.mark.real
def test_codebuddy_continues_a_copy_in_a_long_path_and_forgets_none_of_it(cli, model, workspace):
    agent = cli("codebuddy")
    agent.workspace = workspace / ("项" * 60) / ("目" * 30 + " x.y")  # over 255 bytes, but not 255 characters
    agent.workspace.mkdir(parents=True)
    source = ClaudeFile(agent.workspace).turn("First question", "First answer.").turn(MENTIONS)
    made = segue.copy(source.id, "codebuddy")

    assert agent.turn("Carry on", "--continue") == made.id  # so CodeBuddy's own listing has it
    assert_in_order(model.seen(), [("assistant_text", "First answer."), ("user_text", "what are they?")])
    assert ("user", "text", MENTIONS) in outline(segue.read(made.id).messages)
