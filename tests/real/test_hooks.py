"""What `segue install` sets up, judged by the real CLIs."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import segue
from segue.hooks.faults import log_file
from tests.real.routes import DRIVERS, tool_of
from tests.rig.machine import ROOT, end_processes, wait_until
from tests.rig.model import Call, Reply, assert_in_order
from tests.support import ClaudeFile

pytestmark = pytest.mark.real
NO_END_WHEN_HEADLESS = ("qwen", "codebuddy", "kimi", "cline")
NO_MAIL_MID_TURN = ("kimi",)


def installed(agent):
    segue.install([tool_of(agent)], apply=True)
    agent.accept_hooks()
    return agent


def sent(model):
    """The last request of the conversation itself, whatever role the hooks' text was given."""
    model.seen()
    return json.dumps(
        next(body for body in reversed(model.requests) if "Tidy up" in json.dumps(body) and "tools" in json.dumps(body))
    )


@pytest.mark.parametrize("name", DRIVERS)
def test_mail_arrives_a_reset_is_denied_and_the_exit_leaves_a_checkpoint(name, cli, project, model):
    agent = installed(cli(name))
    tool = tool_of(agent)
    segue.init([tool, "devin"], apply=True)
    (project / "app.py").write_text("edited")
    segue.send("Mind the herons", tool)
    mid_turn = f'{shutil.which("segue")} send "Mind the $(echo otters)" --to {tool} --from user'
    model.script(Reply(calls=[agent.shell(mid_turn)]), Reply(calls=[agent.shell("git reset --hard")]), Reply("Tidied."))
    id = agent.run("Tidy up")

    missing = [words for words in ("Mind the herons", "Mind the otters", "guard stopped") if words not in sent(model)]
    assert missing == (["Mind the otters"] if name in NO_MAIL_MID_TURN else [])
    assert (project / "app.py").read_text() == "edited"
    if name not in NO_END_WHEN_HEADLESS:
        (letter,) = segue.inbox("devin", wait=30)
        assert (letter.from_, id in letter.text, "app.py" in letter.text) == (tool, True, True)
    conversation = segue.read(id)
    assert (conversation.title.startswith("Tidy") or conversation.title == "ok", conversation.git_at_start.dirty) == (
        True,
        True,
    )
    assert not log_file().exists(), log_file().read_text()


def test_claude_code_runs_a_hook_in_the_form_for_windows_that_needs_no_shell(cli, project, model, home, monkeypatch):
    monkeypatch.setattr("segue.tools.claude.wiring.is_windows", lambda: True)
    monkeypatch.setattr("segue.tools.claude.wiring.needs_quotes", lambda program: True)
    agent = installed(cli("claude"))
    assert '"args"' in (home / ".claude/settings.json").read_text()
    model.script(Reply(calls=[agent.shell("git reset --hard")]), Reply("Tidied."))
    (project / "app.py").write_text("edited")
    agent.run("Tidy up")
    assert "guard stopped" in sent(model)


def test_a_killed_claude_code_is_reported_to_the_next_codex(cli, project, model, home):
    claude, codex = installed(cli("claude")), installed(cli("codex"))
    model.script(Reply("This takes a while.", calls=[claude.shell("sleep 1; touch started; sleep 60")]))
    with ThreadPoolExecutor() as pool:
        pool.submit(claude.run, "Migrate the herons")
        wait_until((project / "started").exists, lambda: "the command never started")
        end_processes(home)
    codex.run("Tidy up")
    assert all(words in sent(model) for words in ("never ended", "Migrate the herons", "segue to codex"))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_search_over_mcp(name, cli, project, model):
    agent = installed(cli(name))
    ClaudeFile(project).user("Build").shell("make", "error TS2304 in heron.ts")
    if name == "claude":
        model.script(Reply(calls=[Call("mcp__segue__search", {"query": "ts2304"})]))
        agent.turn("Recall it", "--allowedTools=mcp__segue__search")
    else:
        model.script(Reply(calls=[agent.shell("sleep 6")]))  # Codex does not wait for a server to start
        model.script(Reply(calls=[agent.code("mcp__segue__search", {"query": "ts2304"})]))
        agent.run("Recall it")
    assert_in_order(model.seen(), [("result", "TS2304 in heron.ts")])


@pytest.mark.parametrize(("name", "verb"), [("claude", "install"), ("codex", "add")])
def test_the_repository_is_a_plugin_marketplace(name, verb, cli, project, model):
    agent = cli(name)
    if name == "claude":
        assert "passed" in agent.execute("claude", "plugin", "validate", ROOT)
    agent.execute(name, "plugin", "marketplace", "add", ROOT)
    agent.execute(name, "plugin", verb, "segue@segue")
    agent.accept_hooks()
    segue.send("Mind the herons", name)
    agent.run("Tidy up")
    assert [words for words in ("Mind the herons", "segue:handoff") if words not in sent(model)] == []
    assert "segue" in subprocess.check_output([name, "mcp", "list"], text=True)
