"""A skill that was run in a real tool is read as the command that the person typed."""

import pytest

import segue
from tests.support import texts


@pytest.mark.parametrize(
    ("tool", "folder", "typed"),
    [("pi", ".agents", "/skill:tidy a.py"), ("qwen", ".qwen", "/tidy a <b> & c"), ("codebuddy", ".codebuddy", "/tidy")],
)
def test_a_skill_is_read_as_its_command(cli, home, tool, folder, typed):
    agent = cli(tool)
    skill = home / folder / "skills/tidy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Tidy\n---\nSort the imports.\n")

    conversation = segue.read(agent.run(typed))

    assert any("Sort the imports." in item.text for item in agent.model.seen())
    assert (conversation.title, texts(conversation.messages)[0]) == (typed, typed)
