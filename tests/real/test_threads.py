"""A thread stays whole in the real CLIs, after round trips and pruning."""

import pytest

import segue
from tests.rig.clis import merged_env
from tests.rig.model import Reply
from tests.support import ClaudeFile, prompts, run_json

pytestmark = pytest.mark.real


def test_a_thread_is_whole_after_round_trips_and_prune(cli, model, workspace):
    claude, codex, pi = cli("claude"), cli("codex"), cli("pi")
    here = {"cwd": workspace, "env": merged_env(claude, codex, pi)}
    model.script(Reply("Reply 0."))
    original = claude.run("Prompt 0")

    def hop(agent, number):
        copy = run_json("to", agent.name, **here)
        assert not copy["needs_attention"], copy["warnings"]
        model.script(Reply(f"Reply {number}."))
        agent.resume(copy["id"], f"Prompt {number}")
        return copy["id"]

    copies = [hop(codex, 1), hop(pi, 2), hop(claude, 3), hop(codex, 4)]
    pruning = run_json("prune", "--apply", **here)
    assert ([copy["id"] for copy in pruning["removed"]], pruning["kept"]) == (copies[:3], [])
    rows = run_json("list", **here)["conversations"]
    assert [(row["id"], row["superseded"]) for row in rows] == [(copies[3], False), (original, True)]

    hop(claude, 5)
    sent = [item.text for item in model.seen()]
    for number in range(5):
        assert [text.strip() for text in sent].count(f"Reply {number}.") == 1
        assert any(f"Prompt {number}" in text for text in sent)
    assert sum(text.count("<segue-note>") for text in sent) == 1
    assert prompts(segue.read_thread(original)) == [f"Prompt {number}" for number in range(6)]


def test_a_first_prompt_is_sent_and_a_clean_quit_leaves_no_warning(cli, terminal, model, workspace):
    codex = cli("codex")
    source = ClaudeFile(workspace).turn("Count the herons", "Twelve.")
    model.script(Reply("Three otters."))
    screen = terminal(["segue", "to", "codex", source.id, "--prompt=--and the otters"])
    screen.wait_for("Three otters.")
    assert any("--and the otters" in item.text for item in model.seen())

    def warnings():
        return " ".join(run_json("to", "claude", cwd=workspace, env=codex.env)["warnings"])

    assert "still has this conversation open" in warnings()
    screen.send("C-d")
    screen.wait_for_exit()
    assert "still has this conversation open" not in warnings()
