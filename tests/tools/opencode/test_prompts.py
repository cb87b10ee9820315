"""Commands and attachments in OpenCode, and the databases of its other builds."""

import segue
from segue.conversation.model import Context
from segue.history.resuming import resume_command
from segue.history.stores import find
from tests.support import texts
from tests.tools.opencode.tables import START, Version1, text


def channel(home, name):
    return home / f".local/share/opencode/opencode-{name}.db"


def test_a_channels_database_takes_copies_if_it_is_the_only_one(home):
    Version1(path=channel(home, "stable")).turn("Go")
    assert find("ses_one").tool.store.database == channel(home, "stable")
    assert resume_command(find("ses_one")) == "opencode --session ses_one"


def test_an_id_in_two_databases_is_listed_once_and_resumed_where_it_is_newest(home):
    Version1().turn("Old")
    newer = Version1(path=channel(home, "stable")).turn("New").set("time_updated", START + 1000)
    assert [row.id for row in segue.list_conversations().conversations] == ["ses_one"]
    assert texts(newer.read().messages)[0] == "New"
    assert f"OPENCODE_DB={newer.path}" in resume_command(find("ses_one"))


def test_a_named_database_is_the_only_one(home, monkeypatch):
    Version1(path=channel(home, "stable")).turn("Go")
    monkeypatch.setenv("OPENCODE_DB", "other.db")
    assert segue.list_conversations().conversations == []


def test_a_skill_and_a_subtask_are_read_as_commands():
    skill = "Be strict.\n\nBase directory for this skill: /skills/review\nRelative paths in this skill are so.\n\na.py"
    tables = Version1().user(skill).row("user", {"type": "subtask", "command": "audit", "prompt": "Audit b.py"})
    conversation = tables.read()
    assert texts(conversation.messages) == ["/review a.py", "/audit"]
    assert Context("Audit b.py", is_output=True) in conversation.messages[1].parts


def test_attachments_keep_their_paths():
    source = {"type": "file", "mime": "text/plain", "filename": "a b.py", "url": "file:///src/a%20b.py"}
    pdf = {"type": "file", "mime": "application/pdf", "filename": "c.pdf", "url": "data:application/pdf;base64,AA=="}
    conversation = Version1().row("user", text("Go"), source, pdf).read()
    assert [part.text for part in conversation.messages[0].parts[1:3]] == ["Attached: /src/a b.py", "Attached: c.pdf"]
    assert conversation.skipped == {"document (application/pdf)": 1}
