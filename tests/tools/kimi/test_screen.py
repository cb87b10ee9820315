"""A copy on Kimi Code's own screen."""

import segue
from tests.support import rich_conversation


def test_the_picker_opens_a_copy_and_leaving_it_makes_a_checkpoint(cli, terminal, project):
    kimi = cli("kimi")
    segue.install(["kimi"], apply=True)
    segue.init(["kimi", "devin"], apply=True)
    copy = segue.copy(rich_conversation(project).id, "kimi")

    screen = terminal(kimi.picker_argv(), size=(140, 100))
    screen.wait_for("Fix the heron total")
    screen.send("Enter")
    drawn = screen.wait_for("Checking hosts.")
    assert [words for words in ("pytest -q otter", "FAILED test_otter", "+ puma") if words not in drawn] == []
    assert "segue-note" not in drawn

    screen.submit("/exit")
    (letter,) = segue.inbox("devin", wait=30)
    assert (letter.from_, copy.id in letter.text) == ("kimi", True)
