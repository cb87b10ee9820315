"""A word without a match is replaced by the nearest word in the index, unless that word is a secret."""

import pytest

import segue
from tests.support import ClaudeFile, call, run, run_json

PASSWORD = "zqxWvkTrmplJhg"


def corrected(query, **filters):
    found = segue.search(query, **filters)
    return found.corrected and found.corrected.query


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("hreons", "herons"),
        ("herrons Invoice", "herons Invoice"),
        ('"count the heronz" invoce', '"count the herons" invoice'),
        ("authentikashion", "authentication"),
        ("src/paymnt.py", "src/payment.py"),
        ("привте", "привет"),
        ("herons", None),  # it has hits
        ("herons otters", None),  # each word has a match, though not in one conversation
        ("hreons otters", None),  # the corrected query has no hits either
        ("hreon*", None),
        ("teh", None),
        ("ts2305", None),
        ("giraffe", None),
    ],
)
def test_corrections(workspace, typed, expected):
    file = ClaudeFile(workspace).turn("Count the herons on the invoice, привет")
    file.turn("Fix authentication").shell("make", "TS2304 in src/payment.py")
    ClaudeFile(workspace).turn("Feed the otters")
    assert corrected(typed) == expected


def test_the_commoner_word_wins_and_filters_apply(workspace):
    for prompt in ("a cart", "a card", "the card"):
        ClaudeFile(workspace).turn(prompt)
    assert corrected("carx") == "card"
    assert corrected("carx", until="2001") is None


def test_hits_stay_empty_and_the_text_says_so(workspace):
    file = ClaudeFile(workspace).turn("Count the herons")
    data = run_json("search", "hreons")
    assert data["hits"] == []
    assert (data["corrected"]["query"], data["corrected"]["hits"][0]["id"]) == ("herons", file.id)
    assert run("search", "hreons").stdout.startswith("Nothing found for hreons. Showing the results for: herons\n")
    hits, failures = segue.search("hreons")
    assert hits == failures == []


@pytest.mark.parametrize("place", ["prompt", "output", "argument", "environment"])
def test_a_secret_is_never_offered(workspace, monkeypatch, place):
    file = ClaudeFile(workspace).turn("Hello")
    if place == "prompt":
        file.turn(f"Use postgres://app:{PASSWORD}@db/shop")
    elif place == "output":
        file.shell("env", f'DB_PASSWORD="{PASSWORD}"')
    elif place == "argument":
        file.assistant(call("1", "login", password=PASSWORD))
    else:
        monkeypatch.setenv("SHOP_API_TOKEN", f"{PASSWORD}-81736450")
        file.turn(f"Try {PASSWORD}-81736450")
    assert PASSWORD not in segue.render(segue.read(file.id))
    assert corrected(PASSWORD[:-1]) is None
    assert corrected(PASSWORD[:-2]) is None


def test_a_hit_does_not_tell_what_a_secret_contains(workspace):
    public = ClaudeFile(workspace).turn("Count the herons")
    ClaudeFile(workspace).turn("Hello").turn("Use postgres://app:herons-9Xk2@db/shop")
    assert len(segue.search("herons").hits) == 2
    assert [hit.id for hit in segue.search("hreons").corrected.hits] == [public.id]
