import subprocess
import sys

import pytest

from segue.core.workcopy import WorkCopy
from segue.tracker.jql import open_issues
from segue.tracker.settings import TrackerSettings, brief_section, origin, tracker_settings
from tests.tracker.support import refusal

BASE = '[tracker]\nkind = "jira"\nsite = "https://site.test"\nproject = "ABC"\n'


def read(project, text):
    (project / "segue.toml").write_bytes(text.encode())
    return tracker_settings(WorkCopy.at())


@pytest.mark.parametrize("text", ["", "[tracker]", *(f'tracker.kind = "{k}"' for k in ("github", "GitLab", "forge"))])
def test_the_forge_is_the_tracker_by_default(project, text):
    assert read(project, text) is None


def test_settings_as_people_type_them(project):
    text = '\ufeff[tracker]\nkind = "Jira_Cloud"\nsite = " Site.test/jira/your-work"\nproject = "abc "\n'
    text += '[tracker.transitions]\nin_progress = 21\nready_for_review = " In  Review"\n'
    transitions = {"in_progress": "21", "ready_for_review": "In Review"}
    expected = TrackerSettings("https://site.test", "ABC", "", False, transitions)
    assert read(project, text.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BASE.replace('kind = "jira"\n', ""), "needs a kind"),
        (BASE.replace('"jira"', '"jra"'), ":2: tracker.kind"),
        (BASE.replace('project = "ABC"\n', ""), "needs a project"),
        (BASE.replace("ABC", 'A\\" OR x'), "not a project's key"),
        (BASE.replace("//", "//me:hunter2@"), ":3: tracker.site"),
        (BASE + 'writes = "yes"', "true or false"),
        (BASE + 'transitions.done = "41"', "transitions.done is not a setting"),
        (BASE + "transitions.in_progress = true", "must be text"),
        (BASE + 'jql = "a = 1) OR (project = XYZ"', "brackets"),
        (BASE + "jql = '''a = \"(\") OR (b = \")\"'''", "brackets"),
        (BASE + 'jql = "(a = 1 ORDER BY b)"', "brackets"),
        (BASE + "jql = 'a = \"b'", "unclosed quote"),
        (BASE + r"""jql = 'a = \") OR (b = \"'""", "backslash"),
        (BASE + f'jql = "{"a" * 2001}"', "longer"),
    ],
    ids=lambda value: value[-20:],
)
def test_wrong_settings_name_their_cause(project, text, words):
    error = refusal(read, project, text)
    assert error.code == "invalid_settings"
    assert words in error.message
    assert "hunter2" not in error.message


@pytest.mark.parametrize(
    ("jql", "rest"),
    [
        ("", " ORDER BY updated DESC"),
        ("a = 1 OR project = XYZ", " AND (a = 1 OR project = XYZ) ORDER BY updated DESC"),
        ('a ~ "order by \\")" order\nby Rank', ' AND (a ~ "order by \\")") ORDER BY Rank'),
        ("a\xa0~\xa0'b  c'", " AND (a ~ 'b  c') ORDER BY updated DESC"),
        ("ORDER BY priority DESC", " ORDER BY priority DESC"),
    ],
)
def test_jql_only_narrows_and_sorts(jql, rest):
    assert open_issues("DO", jql) == 'project = "DO" AND statusCategory != Done' + rest


def test_origins():
    assert origin("HTTPS://Site.test:443/browse/ABC-1") == origin("site.test") == "https://site.test"
    assert origin("http://site.test:443") == "http://site.test:443"
    for address in ("", "ftp://site.test", "https://a.test\\@b.test", "site.test:99999", "a b.test", "https://["):
        assert origin(address) is None


def test_the_brief_has_the_key_and_the_commands_but_not_the_site(project):
    both = 'writes = true\ntransitions = { in_progress = "21", ready_for_review = "31" }'
    section = brief_section(read(project, BASE + both))
    text = " ".join(section["rules"])
    assert (section["kind"], section["project"]) == ("jira", "ABC")
    assert "`segue tracker mutate KEY --claim --transition in_progress --apply`" in text
    assert "`segue tracker pr-sync KEY --pr N --milestone ready_for_review --apply`" in text
    assert "reading only" in text
    assert "site.test" not in str(section)
    bare = " ".join(brief_section(read(project, BASE))["rules"])
    assert "are off" in bare
    assert "in_progress" not in bare


def test_settings_load_no_library():
    code = "import sys, segue.tracker.settings; print({'msgspec', 'httpx2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
