"""Copies in the real Oh My Pi."""

import segue
from tests.support import rich_conversation


def test_a_copy_is_listed_drawn_and_rolled_back(cli, terminal, home):
    agent = cli("omp")
    workspace = home / "code/app"  # whose folder is named otherwise than in Pi
    workspace.mkdir(parents=True)
    made = segue.copy(rich_conversation(workspace).id, "omp")

    with terminal(agent.picker_argv(), cwd=workspace, size=(110, 120)) as screen:
        screen.wait_for("Fix the heron total")
        screen.send("Enter")
        for words in ("Checking hosts.", "Looking at both.", "pytest -q otter", "FAILED test_otter"):
            screen.wait_for(words)

    segue.rollback(made.id)
    assert not segue.list_conversations(tool="omp").conversations
