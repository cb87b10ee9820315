"""Properties of the query parser. SQLite's full-text search is the judge."""

import sqlite3
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from segue.history.index.tokens import fold, parse

WORDS = ["her", "heron", "Héron", "C++", "C#", "a_b", "src/a.py", "白鹭", "鹭", "straße", "AND", "NEAR", "1"]
texts = st.lists(st.sampled_from([*WORDS, *"   \"*()-:^'"]), max_size=8).map("".join)


def sqlite_finds(term, text):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize=ascii)")
        database.execute("INSERT INTO texts VALUES (?)", (fold(text),))
        return bool(database.execute("SELECT 1 FROM texts(?)", (term.expression(),)).fetchall())


@given(texts, texts)
def test_a_snippet_finds_a_term_exactly_when_sqlite_does(query, text):
    for term in parse(query):
        assert (term.find(fold(text).lower()) is not None) == sqlite_finds(term, text)


@given(texts)
def test_a_text_is_found_by_itself(text):
    assert all(sqlite_finds(term, text) for term in parse(text))
