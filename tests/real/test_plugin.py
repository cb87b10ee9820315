"""The installed skills, commands and agents, judged by the real CLIs."""

import json

import pytest

import segue
from segue.tools.plugin import AGENTS, COMMANDS, PLUGIN, parsed
from segue.tools.registry import plain_tool
from tests.rig.model import Call, Reply

pytestmark = pytest.mark.real
TASK = {"description": "Review", "prompt": "Inspect the herons"}
REVIEWS = {
    "claude": Call("Agent", TASK | {"subagent_type": "security-review", "run_in_background": False}),
    "gemini": Call("invoke_agent", {"agent_name": "security-review", "prompt": TASK["prompt"]}),
    "copilot": Call("task", TASK | {"agent_type": "segue-security-review", "name": "review"}),
    "opencode": Call("subagent", TASK | {"agent": "security-review"}),
}
WRITERS = {"Bash", "Edit", "Write", "bash", "shell", "edit", "write", "create", "write_file", "run_shell_command"}


def has(request, text):
    return json.dumps(text.strip())[1:-1] in json.dumps(request)


def skill(name):
    return parsed(PLUGIN / f"skills/{name}/SKILL.md")


def missing_agents(request):
    return [name for name in AGENTS if not has(request, parsed(PLUGIN / f"agents/{name}.md")[0]["description"])]


@pytest.mark.parametrize(("name", "command"), [("claude", "plan"), ("codex", "session"), ("pi", "go")])
def test_what_the_user_types_brings_the_skill_and_the_argument(name, command, cli, project, model):
    agent = cli(name)
    segue.install([name], apply=True)
    typed = plain_tool(name).wiring.to_type()[COMMANDS.index(command)].split()[0]
    agent.run(f"{typed} for herons")
    said = "\n".join(item.text for item in model.seen() if item.kind == "user_text")
    assert skill(command)[1].strip() in said
    assert "for herons" in said
    assert missing_agents(model.requests) == (list(AGENTS) if name == "pi" else [])


def test_pi_lists_the_skills_and_leaves_its_own_session_command_for_ours(cli, project, model, terminal):
    cli("pi")
    segue.install(["pi"], apply=True)
    model.script(Reply("Let us begin."))
    screen = terminal(["pi"])
    assert "close, discovery, go, handoff, plan, recall, session" in screen.wait_for("[Extensions]")
    screen.submit("/session feature")
    screen.wait_for("Let us begin.")
    assert has(model.requests, skill("session")[1] + "\nThe user added: feature")
    assert all(has(model.requests, skill(name)[0]["description"]) for name in COMMANDS)


@pytest.mark.parametrize("name", REVIEWS)
def test_the_security_reviewer_is_ours_and_has_no_tool_that_writes(name, cli, project, model):
    agent = cli(name)
    segue.install([name], apply=True)
    model.script(Reply(calls=[REVIEWS[name]]))
    agent.run("Have it reviewed")
    review = next(each for each in model.requests if has(each, parsed(PLUGIN / "agents/security-review.md")[1]))
    offered = json.dumps(review["tools"])
    assert '"name": "glob"' in offered.lower()
    assert [tool for tool in WRITERS if f'"name": "{tool}"' in offered] == []
    assert missing_agents(model.requests) == []


def test_claude_code_finds_the_plugin_valid(cli):
    assert "passed" in cli("claude").execute("claude", "plugin", "validate", "--strict", PLUGIN)


def test_codex_takes_the_plugin_s_time_out_and_variables(cli):
    """It has no command that validates a plugin."""
    codex = cli("codex")
    codex.execute("codex", "plugin", "marketplace", "add", PLUGIN.parents[2])
    codex.execute("codex", "plugin", "add", "segue@segue")
    server = json.loads(codex.execute("codex", "mcp", "get", "segue", "--json"))
    assert (server["tool_timeout_sec"], "GH_TOKEN" in server["transport"]["env_vars"]) == (3600, True)


@pytest.mark.parametrize("as_plugin", [False, True])
def test_codex_has_no_warning_about_the_hooks(as_plugin, cli, project):
    codex = cli("codex")
    if as_plugin:
        codex.execute("codex", "plugin", "marketplace", "add", PLUGIN.parents[2])
        codex.execute("codex", "plugin", "add", "segue@segue")
    else:
        segue.install(["codex"], apply=True)
    events = codex.execute("codex", "exec", "--json", "Hello")
    assert "turn.completed" in events
    assert "clamping" not in events


def test_the_users_own_go_still_works_in_claude_code(cli, project, model, home):
    claude = cli("claude")
    (home / ".claude/commands").mkdir(parents=True)
    (home / ".claude/commands/go.md").write_text("Count the herons.")
    segue.install(["claude"], apply=True)
    claude.run("/go")
    assert has(model.requests, "Count the herons.")
    claude.run("/segue-go")
    assert has(model.requests, skill("go")[1])
