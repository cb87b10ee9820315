"""Private text as the real tools cut, wrap and save it."""

import pytest

import segue
from segue.conversation.private import WITHHELD, private
from tests.rig.model import Reply
from tests.support import git, snapshot

pytestmark = pytest.mark.real
PLANTED = "zanzibar"
LINES = 3000


@pytest.mark.parametrize(("source", "target"), [("claude", "codex"), ("codex", "claude")])
def test_what_an_agent_printed_stays_in_its_own_store(source, target, cli, model, workspace, home):
    agent, _ = cli(source), cli(target)
    lines = (f'{number} "<{PLANTED}>" é ' + f"{PLANTED} " * (number % 30) for number in range(LINES))
    (workspace / "long.txt").write_text(private("\n".join(lines), "evidence", [source]))
    commands = ["cat long.txt", "cat long.txt; exit 1", "tail -c 1000 long.txt", "cat -n long.txt | head -c 1000"]
    model.script(*(Reply(calls=[agent.shell(each)]) for each in commands), Reply("Twelve herons."))
    id = agent.run("Count the herons")

    parts = [part for message in segue.read(id, raw=True).messages for part in message.parts]
    outputs = [part.output for part in parts if PLANTED in getattr(part, "output", "")]
    assert len(outputs) == len(commands)
    assert any("truncated" in output for output in outputs)  # by the tool itself

    assert (segue.search(PLANTED).hits, len(segue.search("herons").hits)) == ([], 1)
    git(home, "init", "-q", "--bare", "remote.git")
    segue.archive_init(str(home / "remote.git"))
    segue.archive_push(id, scrub=False, confirm=True)
    objects = git(home / "remote.git", "cat-file", "--batch-all-objects", "--batch", errors="replace")
    copy = segue.copy(id, target)
    assert [(each.type, each.count) for each in copy.fidelity.changes if each.outcome == "withheld"] == [
        ("tool_result", len(commands))
    ]
    copied = b"".join(snapshot(home / f".{target}").values()).decode(errors="replace")
    for text in (str(segue.read(id)), objects, copied):
        assert (PLANTED in text, WITHHELD in text) == (False, True)
