import pytest

import segue
from tests.support import rich_conversation

pytestmark = pytest.mark.real


@pytest.mark.parametrize("name", ["opencode", "opencode1", "kilo"])
def test_a_copy_is_listed_drawn_and_rolled_back(name, cli, terminal, workspace):
    agent = cli(name)
    tool = name.removesuffix("1")
    made = segue.copy(rich_conversation(workspace).id, tool)
    assert not made.warnings
    assert "Fix the heron total" in agent.execute(*agent.picker_argv())

    edit = "Edit total.py" if name == "kilo" else "+ puma"  # Kilo drops the diffs whenever it loads a conversation
    with terminal(agent.resume_argv(made.id), size=(110, 80)) as screen:
        for words in ("Checking hosts.", "Looking at both.", "$ pytest -q otter", "FAILED test_otter", edit):
            screen.wait_for(words)

    segue.rollback(made.id)
    assert not segue.list_conversations(tool=tool).conversations
