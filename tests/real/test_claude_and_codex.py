"""The main route, on screen and in the pickers."""

import base64
import re

import pytest

import segue
from tests.rig.clis import CliError
from tests.rig.model import Reply, UsageLimit, assert_in_order
from tests.rig.pictures import png
from tests.support import rich_conversation, run_json

pytestmark = pytest.mark.real
BOTH_WAYS = pytest.mark.parametrize(("source", "target"), [("claude", "codex"), ("codex", "claude")])


@BOTH_WAYS
def test_back_and_forth_loses_no_turn(source, target, cli, model, workspace):
    agents = [cli(source), cli(target)]
    (workspace / "red.png").write_bytes(png())
    model.script(Reply("Reply 0.", calls=[agents[0].shell("expr 1000 + 0")]), UsageLimit())
    with pytest.raises(CliError):
        agents[0].run("Prompt 0", image=workspace / "red.png")
    assert segue.list_conversations().conversations[0].ending.kind == "usage_limit"

    expected = [("user_text", "Prompt 0"), ("assistant_text", "Reply 0."), ("call", "1000 + 0"), ("result", "1000")]
    for hop in (1, 2, 3):
        agent = agents[hop % 2]
        made = run_json("to", agent.name, cwd=workspace)
        model.script(Reply(f"Reply {hop}.", calls=[agent.shell(f"expr 1000 + {hop}")]), Reply(f"End {hop}."))
        agent.resume(made["id"], f"Prompt {hop}")
        expected += [("user_text", f"Prompt {hop}"), ("assistant_text", f"Reply {hop}.")]
        expected += [("call", f"1000 + {hop}"), ("result", f"100{hop}")]
        assert_in_order(model.seen(), expected)
        assert_in_order(model.seen(), [("image", base64.b64encode(png()).decode()), ("assistant_text", "Reply 0.")])
        sent = "".join(item.text for item in model.seen())
        assert sent.count("<segue-handover") == 1  # each hop replaces the note
        assert "<segue-" not in re.sub(r"<segue-note>.*?</segue-note>", "", sent, flags=re.DOTALL)
        expected.append(("assistant_text", f"End {hop}."))


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_copy_is_in_the_picker_of_a_home_in_use(name, cli, terminal, workspace, model):
    agent = cli(name)
    model.script(Reply("An old answer."))
    first = terminal(agent.picker_argv()[:-1])
    first.wait_for("›" if name == "codex" else "❯")
    first.submit("An old question")
    first.wait_for("An old answer.")
    other = cli("codex" if name == "claude" else "claude").name
    made = run_json("to", other, cwd=workspace)
    assert any("still has this conversation open" in warning for warning in made["warnings"])
    first.close()

    source = rich_conversation(workspace)
    assert not segue.copy(source.id, name).warnings
    source.path.unlink()
    screen = terminal(agent.picker_argv())
    screen.wait_for("Fix the heron total")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_segue_to_opens_the_old_turns_on_screen(name, cli, terminal, workspace):
    cli(name)
    screen = terminal(["segue", "to", name, rich_conversation(workspace).id], size=(140, 120))
    screen.wait_for("Checking hosts.")
    screen.send("C-t" if name == "codex" else "C-o")  # unfolds the calls
    shown = screen.wait_for("FAILED test_otter")
    for words in ("Fix the heron total", "pytest -q otter", "puma", "lookup_ticket", "The heron total is fixed."):
        assert words in shown
