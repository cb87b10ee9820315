"""Copies and hooks in the real Grok Build."""

import json

import pytest

import segue
from segue.tools.plugin import PLUGIN, parsed
from tests.rig.model import Call, Reply, assert_in_order
from tests.support import ClaudeFile, rich_conversation, texts


def test_a_copy_is_listed_drawn_and_rolled_back(cli, terminal, workspace):
    agent = cli("grok")
    made = segue.copy(rich_conversation(workspace).id, "grok")
    assert "Fix the heron total" in agent.execute(*agent.picker_argv())

    with terminal(agent.resume_argv(made.id), size=(110, 90)) as screen:
        for words in ("Checking hosts.", "Looking at both.", "pytest -q otter", "total.py"):
            drawn = screen.wait_for(words)
        assert "segue-note" not in drawn
        screen.submit("/quit")
        screen.wait_for_exit()

    segue.rollback(made.id)
    assert "Fix the heron total" not in agent.execute(*agent.picker_argv())


def test_a_resumed_copy_gets_the_system_prompt_and_the_project_s_rules(cli, model, workspace):
    agent = cli("grok")
    (workspace / "AGENTS.md").write_text("Count birds from the left")
    made = segue.copy(ClaudeFile(workspace).turn("Question").id, "grok")
    agent.resume(made.id, "Carry on")

    sent = next(
        body["messages"] for body in model.requests if "Carry on" in json.dumps(body) and body["model"] == "demo"
    )
    assert "You are Grok" in sent[0]["content"]
    assert "Count birds from the left" in json.dumps(sent)
    assert "Workspace Path" in json.dumps(sent)


def test_a_long_workspace_takes_a_copy_once_grok_has_named_its_folder(cli, model, workspace):
    agent = cli("grok")
    agent.workspace = workspace / ("项目" * 20)
    agent.workspace.mkdir()
    source = ClaudeFile(workspace).turn("Question")
    with pytest.raises(segue.SegueError, match="long path"):
        segue.copy(source.id, "grok", cwd=agent.workspace)

    agent.run("Hello")
    made = segue.copy(source.id, "grok", cwd=agent.workspace)
    agent.resume(made.id, "Carry on")
    assert texts(segue.read(made.id).messages) == ["Question", "Done.", "Carry on", "ok"]


def test_a_command_brings_its_skill_and_the_server_answers(cli, project, model):
    agent = cli("grok")
    segue.install(["grok"], apply=True)
    ClaudeFile(project).user("Build").shell("make", "error TS2304 in heron.ts")
    search = Call("use_tool", {"tool_name": "segue__search", "tool_input": {"query": "ts2304"}})
    model.script(Reply(calls=[agent.shell("sleep 6")]), Reply(calls=[search]))  # it does not wait for a server
    id = agent.run("/go for herons")

    _, skill = parsed(PLUGIN / "skills/go/SKILL.md")
    assert_in_order(model.seen(), [("user_text", skill.strip()[:60]), ("result", "TS2304 in heron.ts")])
    conversation = segue.read(id)
    assert texts(conversation.messages)[0] == "/go for herons"
    assert "TS2304 in heron.ts" in segue.render(conversation)


def test_claude_code_s_hooks_leave_its_mail_alone_when_grok_runs_them(cli, project, model):
    agent = cli("grok")
    segue.install(["claude"], apply=True)
    segue.send("Mind the herons", "claude")
    model.script(Reply(calls=[agent.shell("ls")]))
    agent.run("Tidy up")
    assert [letter.text for letter in segue.inbox("claude")] == ["Mind the herons"]
    assert list(segue.inbox("codex")) == []  # no checkpoint was made in Claude Code's name
