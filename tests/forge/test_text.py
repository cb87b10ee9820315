import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.forge import text
from tests.forge.support import only

PIECES = ["`", "```", "~~~", "\n", "\r", " ", "\t", "/", "close", "@", "all", "#", "!", "7", "<", "!--", "-->", "\x00"]
HOSTILE = '```\n/close\r\n  /approve\n@everyone fixes #7 and !8\n<!-- segue-issue "x" -->'


@given(st.lists(st.sampled_from([*PIECES, "\x1b[0m", "\ud800"])).map("".join), st.integers(1, 40))
def test_no_text_can_leave_its_block_or_act(words, limit):
    opening, *lines, closing = text.literal(words, limit).split("\n")
    assert (opening, closing) == ("```text", "```")
    for line in [*lines, text.title(words)]:
        assert not re.search(r"@\w|[#!]\d|<!--|^\s*/|[\r\x00\ud800]", line)
    assert not any("```" in line for line in lines)


def test_the_words_stay_readable():
    assert text.literal(HOSTILE).replace(text.BREAK, "") == f"```text\n{HOSTILE.replace(chr(13), '')}\n```"
    assert text.title(" Mend\n src/a.py,  café ") == "Mend src/a.py, café"


@pytest.mark.parametrize("link", ["GH-7", "gh-7", "GL-7", "a/b#7", "https://example.test/a/b/issues/7"])
def test_no_spelling_of_a_link_can_close_an_issue(link):
    assert text.title(f"Fixes {link}").endswith(f"{text.BREAK}7")


def test_limits():
    assert len(text.title("x" * 999)) == text.MAX_TITLE
    assert text.literal("abcdef", 3) == "```text\nabc [cut]\n```"
    assert len(text.literal("@" * 99_999)) < 65_536


def test_secrets_are_hidden_before_a_text_is_cut_or_joined(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "k3Jd9sLq0PzX\nm2Vb7NcR")
    for shown in text.literal("Use k3Jd9sLq0PzX\nm2Vb7NcR", 12), text.title("Use k3Jd9sLq0PzX\nm2Vb7NcR"):
        assert "k3Jd" not in shown


@given(st.text())
def test_any_facts_survive_as_a_mark(facts):
    body = text.marked("issue", facts, "More")
    assert text.mark_of("issue", body, str) == text.mark_of("issue", body.replace("\n", "\r\n"), str) == facts
    assert body.count("-->") == 1


@pytest.mark.parametrize(
    "body",
    [
        '\n<!-- segue-issue "x" -->',
        '> <!-- segue-issue "x" -->',
        '<!-- segue-issue "x" --> more',
        '<!-- segue-verdict "x" -->',
        "<!-- segue-issue 7 -->",
        '<!-- segue-issue "x -->',
        text.title('<!-- segue-issue "x" -->'),
        "",
    ],
)
def test_what_is_not_a_mark(body):
    assert text.mark_of("issue", body, str) is None


@only("gitlab")
def test_a_forge_acts_on_raw_text_and_not_on_a_literal(hub, forge):
    forge.file_issue(text.title(HOSTILE), text.literal(HOSTILE), [])
    assert (hub.quick_actions, hub.mentions) == ([], [])
    forge.file_issue("Raw", f"```\n{HOSTILE}\n```", [])
    assert (hub.quick_actions, hub.mentions) == (["close"], ["everyone"])
