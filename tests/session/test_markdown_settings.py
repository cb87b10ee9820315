"""Properties of the Session Config parser."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from segue.core.errors import SegueError
from segue.session.markdown_settings import KEYS, session_config

SHARES_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
COMMANDS = ["make test", "pytest -k 'a or b'", "npm run lint:fix", "A=1 ./check && echo ok", "go vet ./...", "ls *.py"]
LINES = [
    "{}: {}",
    "- {}: {}",
    "* **{}:** `{}`",
    '1. `{}`: "{}"',
    "{} = {}  # why",
    "| {} | {} |",
    "{}:\xa0{} <!-- x -->",
]
HEADINGS = ["## Session Config", "### session-config", "## Session Configuration (team)", "Session Config\n---"]


def read(folder, text, newline="\n", encoding="utf-8"):
    (folder / "CLAUDE.md").write_text(text, encoding=encoding, newline=newline)
    return session_config(folder)


@SHARES_FIXTURES
@given(
    commands=st.dictionaries(st.sampled_from(KEYS[:3]), st.sampled_from(COMMANDS)),
    heading=st.sampled_from(HEADINGS),
    line=st.sampled_from(LINES),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_every_way_of_typing_gives_the_same_settings(tmp_path, commands, heading, line, newline, encoding):
    section = [line.format(key, command) for key, command in commands.items()]
    text = "\n".join(["test-command: before", "", heading, "", *section, "", "## Other", "", "lint-command: after"])
    values = read(tmp_path, text, newline, encoding)
    assert {key: value.text for key, value in values.items()} == commands
    assert all(key in text.split("\n")[value.line - 1] for key, value in values.items())


PIECES = [*KEYS, *":|`\"'#*->=\\ \t\r\0é", "\n", "\n", "\n  ", "```", "<!--", "-->", "---", "## ", "make", "none"]


@SHARES_FIXTURES
@given(body=st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_settings_or_an_error_that_names_its_place(tmp_path, body):
    try:
        values = read(tmp_path, f"## Session Config\n{body}")
    except SegueError as error:
        places = [error.message]
    else:
        assert values.keys() <= set(KEYS)
        places = [value.invalid("", None).message for value in values.values()]
    assert all(place.startswith(f"{tmp_path / 'CLAUDE.md'}:") for place in places)
