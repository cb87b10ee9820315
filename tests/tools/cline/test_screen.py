"""A copy in Cline's own history, and on its screen."""

import json

import segue
from tests.support import recorded, rich_conversation


def test_the_history_lists_a_copy_and_the_screen_draws_it(cli, terminal, project, home):
    cline = cli("cline")
    recorded("cline", "tools", home)
    copy = segue.copy(rich_conversation(project).id, "cline")

    # With a full page of rows, Cline does not look for folders that have no row.
    (newest,) = json.loads(cline.execute("cline", "history", "--json", "--limit=1"))
    assert (newest["sessionId"], newest["metadata"]["title"]) == (copy.id, "Fix the heron total, café 项目")

    drawn = terminal(cline.resume_argv(copy.id), size=(140, 100)).wait_for("Checking hosts.")
    assert [words for words in ("pytest -q otter", "FAILED test_otter", "+ puma") if words not in drawn] == []
    assert "segue-note" not in drawn
    assert "user_input" not in drawn
