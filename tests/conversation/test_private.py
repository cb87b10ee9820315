import html
import json
import random
import re
import textwrap
from pathlib import Path

import pytest

from segue.conversation import private as module
from segue.conversation.private import WIDTH, WITHHELD, Withholder, private, withheld
from segue.conversation.secrets import Redactor
from segue.conversation.shortening import shorten
from segue.core.errors import SegueError

PLANTED = "Q"  # in no mark, escape or notice
CARRIERS = {
    "plain": lambda text: text,
    "json": json.dumps,
    "json twice": lambda text: json.dumps(json.dumps(text)),
    "html": html.escape,
    "html in json": lambda text: json.dumps(html.escape(text)),
    "repr": repr,
    "numbered": lambda text: "\n".join(f"{number:6}→{line}" for number, line in enumerate(text.split("\n"))),
    "grep": lambda text: "\n".join(f"notes.md:{line}" for line in text.split("\n")[::2]),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "one line": lambda text: " ".join(text.split()),
}


def evidence(chance):
    words = ["QQQ", 'Q"Q', "<Q&>", "Q\\n", "Qé项", "😀" * 250 + "Q", "Q" * 450, "\n", "\n\n", "\tQ", "\u2028"]
    return private(" ".join(chance.choices(words, [30, *[1] * 10], k=300)), "evidence", ["claude"])


def cut(text, chance):
    start, end = sorted(chance.randrange(len(text) + 1) for _ in range(2))
    notice = chance.choice(["", "…12 tokens truncated…", "\n\n... [12 lines truncated] ...\n\n"])
    return chance.choice([text[start:], text[:end], text[:start] + notice + text[end:], shorten(text, start)])


def test_a_block_becomes_one_mark_and_its_neighbours_stay():
    redactor = Redactor()
    text = redactor.text("\n".join(["Before", private("One\n\nTwo", "evidence", ["claude"]), "After"]))
    assert re.fullmatch(rf"Before\n.*evidence.*\n<(untrusted-\w+)>\n{WITHHELD}\n</\1>\nAfter", text)
    assert (redactor.found, redactor.text(text)) == ({"context": 1}, text)


def test_wrapping_loses_no_word():
    words = [f"word{number}" for number in range(500)]
    lines = re.findall(r"\] (.*) \[", private(" ".join(words), "evidence", []))
    assert (" ".join(lines).split(), max(map(len, lines)) <= WIDTH) == (words, True)


@pytest.mark.parametrize("carrier", CARRIERS)
def test_one_cut_leaks_nothing(carrier):
    chance, carry = random.Random(carrier), CARRIERS[carrier]
    for _ in range(150):
        text = evidence(chance)
        assert PLANTED in text
        for seen in (carry(cut(text, chance)), cut(carry(text), chance)):
            assert PLANTED not in withheld(seen), seen


@pytest.mark.parametrize("carrier", CARRIERS)
def test_each_further_cut_leaks_at_most_a_line(carrier):
    chance = random.Random(carrier)
    for _ in range(150):
        text, further = CARRIERS[carrier](evidence(chance)), chance.randint(1, 3)
        for _ in range(further + 1):
            text = cut(text, chance)
        assert withheld(text).count(PLANTED) <= WIDTH * further, text


def test_lines_that_were_wrapped_again_or_all_cut_short():
    text = private("QQQ " * 900, "evidence", [])
    assert PLANTED not in withheld(textwrap.fill(text, 60, break_on_hyphens=False))
    assert PLANTED not in withheld("\n".join(line[:80] for line in text.split("\n")))


def test_words_around_quoted_lines_stay():
    first, second = private("QQQ\nQQQ QQQ", "evidence", []).split("\n")[3:5]
    said = f"It says {first} and so on.\n{second[:-30]}\nI will fix it."
    assert withheld(said) == f"It says {WITHHELD} and so on.\n{WITHHELD}\nI will fix it."


def test_a_mention_of_the_marks_is_ordinary_text():
    page = Path(__file__).parents[2] / "docs/redaction.md"
    for text in (Path(module.__file__).read_text(), page.read_text(), "[private1-00000000] a [private1-12345678-end]"):
        assert "[private1-" in text
        assert withheld(text) == text


def test_only_a_named_product_keeps_a_block():
    ours, theirs = private("herons", "evidence", ["claude", "cursor-cli"]), private("otters", "evidence", ["codex"])
    assert Withholder("claude").text(ours + theirs) == ours + withheld(theirs)
    for product in ("cursor", "", None):
        assert "herons" not in Withholder(product).text(ours)
    assert "herons" not in Withholder("").text(private("herons", "evidence", []))


def test_a_fragment_is_kept_only_once_its_readers_are_known():
    lines, withholder = private("herons", "evidence", ["cursor-cli"]).split("\n"), Withholder("cursor-cli")
    assert withholder.text(lines[3]) == WITHHELD
    assert "herons" not in Withholder("cursor").text(lines[2].removesuffix("-cli]") + "\n" + lines[3])
    assert [withholder.text(line) for line in lines[:1:-1]] == lines[:1:-1]


def test_the_text_cannot_widen_or_end_its_own_block():
    inner = private("herons", "evidence", ["gemini"]).replace("[private1", "[priv\x00ate1", 1)
    outer = private(f"{inner}\n\x1b]0;otters\x07", "evidence", ["claude"])
    assert not re.search("herons|otters|gemini", Withholder("gemini").text(outer))
    assert (Withholder("claude").text(outer), "\x1b" in outer) == (outer, False)


@pytest.mark.parametrize("name", ["", "claude,gemini", "a]b"])
def test_a_name_that_a_mark_cannot_hold_is_refused(name):
    with pytest.raises(SegueError, match="not a product"):
        private("herons", "evidence", [name])
