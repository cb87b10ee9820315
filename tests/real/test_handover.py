"""The handover note in the real tools: what their models are sent, and what their screens draw."""

import json
import shlex

import pytest

import segue
from tests.rig.model import Reply, assert_in_order
from tests.support import ClaudeFile, answer, call

pytestmark = pytest.mark.real
TARGETS = ["claude", "codex", "copilot", "gemini", "opencode", "opencode1", "pi", "qwen", "kilo", "grok", "omp"]
TODO_CALLS = {"codex": "update_plan", "gemini": "write_todos", "opencode1": "todowrite", "qwen": "todo_write"}
TODO_CALLS |= {"kilo": "todowrite", "grok": "todo_write"}
RULE = "Count birds from the left"
TODOS = [{"content": "Ring the herons", "status": "in_progress", "activeForm": "Ringing"}]


def stopped_in_plan_mode(workspace, home):
    """A compacted conversation, with a rule in the user's own file, which no other tool loads."""
    source = ClaudeFile(workspace).turn("A title").turn("Never wake the otters")
    source.user("It was about birds.", isCompactSummary=True)
    source.user("Plan the heron count", permissionMode="plan")
    source.assistant(call("toolu_1", "TodoWrite", todos=TODOS)).user([answer("toolu_1", "Saved.")])
    source.user("<bash-stdout>eleven voles</bash-stdout>").assistant("Still planning.")
    (home / ".claude/CLAUDE.md").write_text(RULE)
    return source


@pytest.mark.parametrize("target", TARGETS)
def test_the_model_is_sent_the_note_and_the_screen_does_not_draw_it(target, cli, terminal, model, workspace, home):
    agent = cli(target)
    copy = segue.copy(stopped_in_plan_mode(workspace, home).id, target.rstrip("1"))
    assert copy.plan_mode

    screen = terminal(agent.resume_argv(copy.id), size=(140, 120))
    screen.wait_for("Plan the heron count")
    drawn = screen.wait_for("Still planning.")
    assert [words for words in ("segue-", "Never wake", "eleven voles", RULE) if words in drawn] == []

    model.script(Reply("Carrying on.", when="Go further"))
    screen.submit("Go further")
    screen.wait_for("Carrying on.")
    expected = ["from Claude Code", "stopped in plan mode", "Never wake the otters", "[in_progress] Ring the herons"]
    if target != "claude":  # which loads the rule by itself
        expected.append(RULE)
    expected += ["It was about birds.", "Plan the heron count", "eleven voles", "Go further"]
    assert_in_order(model.seen(), [("user_text", words) for words in expected])
    assert_in_order(model.seen(), [("call", TODO_CALLS.get(target, "TodoWrite")), ("result", "Saved.")])
    if target != "opencode1":  # which falls back to Claude Code's file, unlike version 2
        assert json.dumps(model.requests[-1]).count(RULE) <= 1


def test_the_resume_command_starts_the_target_in_plan_mode(cli, terminal, model, workspace, home):
    cli("claude")
    copy = segue.copy(stopped_in_plan_mode(workspace, home).id, "claude")
    screen = terminal(shlex.split(copy.resume_command))
    screen.wait_for("Still planning.")
    model.script(Reply("Carrying on.", when="Go further"))
    screen.submit("Go further")
    screen.wait_for("Carrying on.")
    assert "Plan mode is active" in json.dumps(model.requests)  # Claude Code's own words


@pytest.mark.parametrize("source", ["claude", "copilot", "opencode", "opencode1"])
def test_plan_mode_is_read_from_the_real_tool(source, cli):
    agent = cli(source)
    if source == "copilot":
        agent.execute("copilot", "--plan", "-p", "Plan the heron count")
    else:
        agent.turn("Plan the heron count", "--permission-mode=plan" if source == "claude" else "--agent=plan")
    (conversation,) = segue.list_conversations().conversations
    assert segue.handover_note(conversation.id).plan_mode
