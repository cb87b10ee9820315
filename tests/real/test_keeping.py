"""Conversations that outlive their folder or their store, judged by the real CLIs."""

import pytest

import segue
from tests.rig.model import Reply, assert_in_order

pytestmark = pytest.mark.real


@pytest.mark.parametrize(("name", "needs_copy"), [("claude", False), ("codex", True)])
def test_a_moved_projects_conversation_resumes_in_the_new_folder(name, needs_copy, cli, project, model, monkeypatch):
    agent = cli(name)
    model.script(Reply("Twelve herons."))
    original = agent.run("Count the herons")
    agent.workspace = project.rename(project.with_name("renamed"))
    monkeypatch.chdir(agent.workspace)

    segue.moved(project, apply=True)
    resumed = segue.resume()
    assert (resumed.workspace, resumed.id != original) == (str(agent.workspace), needs_copy)
    model.script(Reply(calls=[agent.shell("touch proof")]), Reply("Done."))
    agent.resume(resumed.id, "Leave a mark")
    assert_in_order(model.seen(), [("user_text", "Count the herons"), ("assistant_text", "Twelve herons.")])
    assert (agent.workspace / "proof").exists()
    again = segue.resume()
    assert (again.id, again.workspace) == (resumed.id, resumed.workspace)
