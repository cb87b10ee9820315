"""`segue open` on the screens of the tools that are watched through Segue's hooks."""

import pytest

import segue
from segue.tools.registry import tool_named
from tests.live.screens import write_settings
from tests.rig.machine import wait_until
from tests.rig.model import Failure, Reply, UsageLimit, assert_in_order

READY = {"kimi": "Welcome to Kimi Code", "cline": "Ask anything"}
THROTTLED = Failure(429, "Too many requests, slow down", "rate_limit_error", headers={"retry-after": "2"})
NO_QUOTA = Failure(402, "You exceeded your current quota.", "insufficient_quota")


@pytest.mark.parametrize("name", READY)
def test_a_tool_takes_over_and_hands_on_at_its_own_limit(cli, terminal, model, name, monkeypatch):
    for each in ("claude", name, "codex"):
        cli(each)
    monkeypatch.delenv("CLINE_SESSION_BACKEND_MODE", raising=False)  # Segue must set this itself
    segue.install([name], apply=True)
    write_settings("[open]\nnotice_seconds = 0\n")
    limit = [UsageLimit(), UsageLimit()] if name == "kimi" else [NO_QUOTA]
    model.script(UsageLimit(), THROTTLED, Reply("Retried well"), *limit, Reply("Codex has it"))

    screen = terminal(["segue", "open", "claude", "Fix the heron", "--then", f"{name},codex"])
    screen.wait_for(READY[name])
    screen.submit("continue please")

    def is_answered():
        screen.send("Enter")  # Cline drops the key while it is still loading the conversation
        return "Retried well" in screen.screen()

    wait_until(is_answered, screen.screen)
    assert not segue.list_conversations(tool="codex").conversations

    screen.submit("Now the otter")
    screen.wait_for("Codex has it")
    said = [("user_text", "Fix the heron"), ("assistant_text", "Retried well"), ("user_text", "Now the otter")]
    assert_in_order(model.seen(), said)


@pytest.mark.parametrize("name", READY)
def test_without_the_hooks_the_watch_names_the_fix(name, workspace, tmp_path):
    tool = tool_named(name)
    assert f"segue install {name}" in tool.watch_class(tool, tmp_path).prepare([], str(workspace)).blind_because
