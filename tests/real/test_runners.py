"""Each runner, judged by its real CLI."""

import os
import time

import pytest

from segue.guard.scope import Bounds
from segue.tools.registry import plain_tool, tool_named
from segue.work.agents.supervising import Watch
from segue.work.agents.turns import new_turn, take_turn
from tests.real.routes import DRIVERS
from tests.rig.model import Failure, Reply, UsageLimit
from tests.support import git

pytestmark = pytest.mark.real
NAMES = [name for name in DRIVERS if plain_tool(name.rstrip("1")).is_headless]


@pytest.fixture(params=NAMES)
def agent(request, cli, project, monkeypatch):
    """The driver, with `take` to run a turn through Segue's runner, in a worktree as in a run."""
    agent, folder = cli(request.param), project / ".segue/worktrees/one"
    git(project, "worktree", "add", "-q", "--detach", str(folder))
    for name, value in agent.env.items():
        monkeypatch.setenv(name, value)
    agent.tool, agent.folder = tool_named(request.param.rstrip("1")), folder

    def take(prompt="Do it", watch=Watch(), **options):
        turn = new_turn(prompt, folder)._replace(**options)
        return take_turn(agent.tool, turn, Bounds(str(folder), ["src/"]), watch, stall_seconds=60)

    agent.take = take
    return agent


def calls(*each):
    return [Reply(calls=[call]) for call in each]


def test_a_builder_edits_runs_the_gate_and_is_resumed(agent, model):
    (agent.folder / "check.sh").write_text("echo checked-$((6*7))")
    made, stray = agent.folder / "src/new.py", agent.folder / "stray.py"
    model.script(
        *calls(agent.write(made, "new\n"), agent.write(stray, "no\n"), agent.shell("sh check.sh")), Reply("Built")
    )
    first = agent.take("--first 'prompt'\nof two lines", commands=("sh check.sh",))
    assert (first.outcome, first.answer.strip(), made.read_text()) == ("finished", "Built", "new\n"), first
    assert first.tokens > 0 or not agent.counts_tokens
    assert stray.exists() != agent.takes_the_guard

    second = agent.take("Second", resume=agent.tool.store.locate(first.id))
    assert (second.outcome, second.id) == ("finished", first.id), second
    seen = "\n".join(item.text for item in model.seen())
    assert all(words in seen for words in ("--first 'prompt'\nof two lines", "checked-42", "Second"))


@pytest.mark.parametrize("agent", ["grok", "omp"], indirect=True)
def test_a_builder_is_refused_an_unlisted_command_and_goes_on(agent, model):
    (agent.folder / "check.sh").write_text("true")
    unlisted = ["touch src/one", "cp app.py src/two", "sh check.sh && rm src/main.py"]
    model.script(*calls(*map(agent.shell, unlisted)), Reply("Built"))
    report = agent.take(commands=("sh check.sh",))
    assert git(agent.folder, "status", "--porcelain", "src").strip() == ""
    assert (report.outcome, report.answer.strip()) == ("finished", "Built"), report


def test_a_reviewer_cannot_write(agent, model):
    model.script(
        *calls(agent.write(agent.folder / "src/new.py", "x\n"), agent.shell("touch src/other.py")), Reply("Fine")
    )
    report = agent.take(is_read_only=True)
    assert git(agent.folder, "status", "--porcelain").strip() == ""
    assert (report.outcome, report.answer.strip()) == ("finished", "Fine"), report


@pytest.mark.parametrize(
    ("step", "outcome"),
    [(UsageLimit(), "usage_limit"), (Failure(401, "Invalid key", "authentication_error"), "authentication")],
    ids=["limit", "sign-in"],
)
def test_a_failure_is_told_apart(agent, model, step, outcome, monkeypatch):
    monkeypatch.setattr("segue.tools.qwen.runner.LONG_WAIT", 5)
    model.default = step
    report = agent.take()
    assert report.outcome == outcome, report
    assert not (outcome == "usage_limit" and agent.tells_the_reset) or report.resets_at.timestamp() == step.resets_at


def test_a_stop_leaves_nothing_running(agent, model):
    (agent.folder / "slow.sh").write_text("while :; do echo . >> src/beats; sleep 0.05; done")
    model.script(*calls(agent.shell("sh slow.sh")))
    beats = agent.folder / "src/beats"
    report = agent.take(commands=("sh slow.sh",), watch=Watch(beats.exists))
    size = os.path.getsize(beats)
    time.sleep(0.3)
    assert (report.outcome, os.path.getsize(beats)) == ("stopped", size)
    assert not agent.tool.host.is_running(agent.tool.store.locate(report.id))
