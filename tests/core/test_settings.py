import pytest

from segue.core.errors import SegueError
from segue.core.settings import load
from segue.guard.judge import check_command
from segue.guard.scope import EVERYTHING, Bounds
from segue.hooks.bounds import objection
from segue.tools.registry import plain_tool


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```toml\nversion = 1\n```\n", "Markdown"),
        ("# Ours\nversion =\xa01\n", "no-break space"),
        ("test = \u201cpytest\u201d\n", "curly quotes"),
        ('test = "a\xa0b"\nlint = ruff\n', "Fix the file"),
    ],
)
def test_an_error_names_the_pasting_mistake_in_its_line(tmp_path, text, cause):
    path = tmp_path / "segue.toml"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(SegueError) as raised:
        load(path)
    assert cause in raised.value.hint


def test_a_rule_that_was_pasted_with_a_no_break_space_still_denies(project):
    rule = "terraform\xa0apply"
    (project / "segue.toml").write_text(f'[guard]\ndeny = ["{rule}"]', encoding="utf-8")
    assert "terraform apply" in check_command("terraform apply")

    payload = {"cwd": str(project), "tool_name": "Bash", "tool_input": {"command": "terraform apply"}}
    event = plain_tool("claude").wiring.parse("PreToolUse", payload)
    assert "terraform apply" in objection(event, Bounds(root=str(project), scope=EVERYTHING, deny=[rule]))
