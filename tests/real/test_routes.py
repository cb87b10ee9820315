"""Every runnable tool as a source and as a target, judged by the real CLIs. scripts/matrix runs all the routes."""

import base64

import pytest

import segue
from tests.real.routes import DRIVERS, EXPECTED, RING, SLOW, carry, record, tool_of
from tests.rig.model import Reply, assert_in_order
from tests.rig.pictures import png
from tests.support import rich_conversation, texts

pytestmark = pytest.mark.real
PICTURES = [base64.b64encode(png(side, side)).decode() for side in (32, 33)]  # Grok Build drops smaller images


@pytest.mark.parametrize(("source", "target"), RING)
def test_the_model_is_sent_the_conversation(source, target, cli):
    carry(record(cli(source)), cli(source), cli(target))


@pytest.mark.every_cli
@pytest.mark.parametrize("name", SLOW)
def test_a_conversation_passes_through_a_slow_cli(name, cli, model):
    """One turn of the slow CLI proves it both as a target and as a source."""
    first, slow, last = cli("claude"), cli(name), cli("codex")
    there = segue.copy(record(first), name)
    model.script(Reply(calls=[slow.shell("expr 9300 + 33")]), Reply("That many voles."))
    slow.resume(there.id, "Carry on")
    assert_in_order(model.seen(), EXPECTED)

    onward = segue.copy(there.id, "codex")
    last.resume(onward.id, "Finish")
    own_turn = [("call", "expr 9300 + 33"), ("result", "9333"), ("assistant_text", "That many voles.")]
    assert_in_order(model.seen(), [*EXPECTED, *own_turn, ("user_text", "Finish")])


@pytest.mark.parametrize("name", DRIVERS)
def test_a_hard_conversation_reaches_the_model_and_goes_on(name, cli, workspace, model):
    agent = cli(name)
    made = segue.copy(rich_conversation(workspace, PICTURES).id, tool_of(agent))
    model.script(Reply("Carrying on."))
    agent.resume(made.id, "Carry on")

    seen = model.seen()
    assert_in_order(
        seen,
        [
            ("user_text", "Fix the heron total, café 项目"),
            ("assistant_text", "Looking at both."),
            ("call", "pytest -q otter"),
            ("result", "FAILED test_otter"),
            ("call", "puma"),
            ("result", "total.py was updated"),
            ("call", "VOLE-7"),
            ("result", "The ticket is open"),
            ("assistant_text", "The heron total is fixed."),
            ("user_text", "/etc/hosts looks wrong"),
            ("call", "cat /etc/hosts"),
            ("result", "did not finish"),
            ("user_text", "Carry on"),
        ],
    )
    images = [item.text for item in seen if item.kind == "image"]
    assert images == PICTURES[: made.fidelity.kept["image"]]
    assert texts(segue.read(made.id).messages)[-2:] == ["Carry on", "Carrying on."]
    with pytest.raises(segue.SegueError, match="gained turns"):
        segue.rollback(made.id)
