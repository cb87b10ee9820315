"""Markdown, highlighting and diffs, and the positions of a thread's messages."""

from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

import segue
from segue.board import diffs, markup
from segue.history.threads.timeline import Timeline
from tests.support import ClaudeFile

PIECES = [
    *"[]()<>!`*\"'\n |-&#;:\\",
    "```",
    "javascript:",
    "https://example.com",
    "script",
    "img src=x",
    "onerror=",
    "a",
]
SAFE_TAGS = set("p br a em strong s code pre span ul ol li blockquote hr table thead tbody tr th td".split())
SAFE_TAGS |= {f"h{level}" for level in range(1, 7)}


class Checker(HTMLParser):
    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        assert tag in SAFE_TAGS
        assert set(attributes) <= {"class", "title", "href", "target", "rel", "start"}
        assert attributes.get("href", "https://").startswith("https://")


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_markdown_gives_only_harmless_tags(text):
    Checker().feed(markup.markdown(text))


@pytest.mark.parametrize(
    ("url", "is_linked"),
    [
        ("https://example.com", True),
        ("http://docs.example.com/a?b#c", True),
        ("http://localhost/x", False),
        ("http://app.localhost/x", False),
        ("http://127.0.0.1/x", False),
        ("http://example.com@127.0.0.1/", False),
        ("http://example.com:8080/", False),
        ("//example.com", False),
        ("src/app.py", False),
        ("vscode://file/a", False),
    ],
)
def test_only_web_pages_are_linked(url, is_linked):
    assert ("href=" in markup.markdown(f"[text]({url})")) == is_linked


def test_a_placeholder_is_not_taken_for_a_link():
    assert markup.markdown("<REDACTED:key>") == "<p>&lt;REDACTED:key&gt;</p>\n"


@pytest.mark.parametrize("name", ["a.py", "a.md", "a.html", "a.go", "a.unknown"])
def test_highlighting_keeps_every_line(name):
    lines = ["", '"""one <b>', "", 'two"""', "\tx = 1 & 2", "", ""]
    rows = markup.highlighted_lines(lines, markup.lexer_for_file(name))
    assert [row.striptags() for row in rows] == [" ".join(line.split()) for line in lines]


def rows_of(diff):
    return [(row.kind, unescape(row.html)) for row in diff.rows]


def test_an_edit_becomes_a_diff():
    diff = diffs.of_replacement("a.txt", "keep\n-- old\n", "keep\n@@ new\n")
    assert rows_of(diff) == [("same", "keep"), ("removed", "-- old"), ("added", "@@ new")]


def test_an_agents_patch_has_a_diff_for_each_file():
    patch = "*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n*** Delete File: b\n*** Add File: c\n+z\n*** End Patch"
    assert [(diff.path, rows_of(diff)) for diff in diffs.of_agent_patch(patch)] == [
        ("a", [("removed", "x"), ("added", "y")]),
        ("b", [("gap", "The file is deleted")]),
        ("c", [("added", "z")]),
    ]


def test_a_timeline_is_the_thread_with_each_messages_own_number(workspace, home):
    original = ClaudeFile(workspace).turn("First").shell("ls", "a.py").assistant("Listed.")
    (home / ".pi/agent").mkdir(parents=True)
    there = segue.copy(original.id, "pi")
    original.turn("Second")
    timeline = Timeline(original.id, "claude")

    shown = [timeline.message(position) for position in range(len(timeline))]
    assert shown == segue.read_thread(original.id).messages
    for message, (member, number) in zip(shown, timeline.places, strict=True):
        assert segue.read(member.id, at=number).messages[0] == message
    assert timeline.position_of(segue.Source("pi", there.id), 0) is None
    assert timeline.is_current()
    original.turn("Third")
    assert not timeline.is_current()
