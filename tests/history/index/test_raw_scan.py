"""A scan must never rule out a conversation that the index would find."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import segue
from segue.core import jsonl
from segue.history.index import raw_scan
from segue.history.index.passages import Cut, passages
from segue.history.index.tokens import Term, fold, parse
from segue.history.reading import messages
from segue.history.stores import every_tool, find, scan
from segue.tools.reader import Reading
from tests.support import FIXTURES, ClaudeFile, call, recorded

PIECES = ["ca", "Fe", "n", "t", "é", "E\u0301", "ß", "ø", "ﬁ", "Ａ", "𝐛", "\x1b[1;31m", " ", "\n", "\\", '"', "→", "潮"]
SCENARIOS = sorted(
    (path.parent.name, path.name) for tool in ("claude", "codex", "pi") for path in FIXTURES.glob(f"{tool}/*")
)


def is_candidate(conversation_id, query, thorough=True):
    terms = parse(query)
    words = raw_scan.scannable_words(terms)
    return raw_scan.is_candidate(find(conversation_id), words, thorough, raw_scan.scannable_pairs(terms))


def indexed_phrases(found):
    """Each text that the index has for a conversation, as one phrase."""
    reading = Reading()
    pieces = [piece for piece in passages(messages(found, reading), reading, 0) if not isinstance(piece, Cut)]
    texts = [text for passage in pieces for text in passage.texts]
    words_by_text = [[token for term in parse(fold(text)) for token in term.tokens] for text in texts]
    return [Term(tuple(words), is_prefix=False) for words in words_by_text]


def indexed_words(found):
    """Every word that the index has for a conversation, and that a scan claims to judge."""
    return raw_scan.scannable_words(indexed_phrases(found))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(pieces=st.lists(st.sampled_from(PIECES), min_size=1, max_size=8), escapes=st.booleans())
def test_a_thorough_scan_finds_every_indexed_word(workspace, pieces, escapes):
    file = ClaudeFile(workspace)
    record = {"type": "user", "uuid": "1", "message": {"role": "user", "content": "".join(pieces)}}
    file.line(json.dumps(record, ensure_ascii=escapes).encode() + b"\n")
    found = find(file.id)
    assert raw_scan.is_candidate(found, indexed_words(found), True, raw_scan.scannable_pairs(indexed_phrases(found)))
    assert not raw_scan.is_candidate(found, {"caffeine"}, thorough=True)
    file.path.unlink()


@pytest.mark.parametrize(("tool", "scenario"), SCENARIOS)
def test_a_scan_finds_every_word_of_a_recorded_conversation(tool, scenario, home):
    recorded(tool, scenario, home)
    conversations = scan(every_tool(), [])
    assert conversations
    for found in conversations:
        missed = {word for word in indexed_words(found) if not raw_scan.is_candidate(found, {word}, thorough=True)}
        assert missed <= {"attached"}  # Segue's own label for a file that came with a prompt
        assert not raw_scan.is_candidate(found, {"zqswordfish"}, thorough=True)


def test_every_word_is_needed_but_they_may_be_in_any_block(workspace, monkeypatch):
    monkeypatch.setattr(jsonl, "BLOCK", 7)
    file = ClaudeFile(workspace).turn("Count the HERONS", "Twelve")
    assert is_candidate(file.id, "twelve Heron*", thorough=False)
    assert not is_candidate(file.id, "twelve otters", thorough=False)


def test_the_words_of_a_phrase_must_stand_together(workspace):
    file = ClaudeFile(workspace).turn("Parse the total of each invoice today", f"See src/cart.py\n\tor{' ' * 99}ask")
    file.assistant(call("1", "Write", file_path="notes.txt", content="herons"))
    assert is_candidate(file.id, 'parse invoice src/cart.py "py or ask" "txt herons" "each invo"*')
    assert not is_candidate(file.id, "parse_invoice")
    assert not is_candidate(file.id, "cart/src")


def test_spilled_output_and_names_are_scanned(source, home):
    folder = source.path.with_suffix("")
    spilled = folder / "tool-results" / "long.txt"
    spilled.parent.mkdir(parents=True)
    spilled.write_text("an otter in \x1b[31mbur\x1b[0mgundy")
    (folder / "custom-title.json").write_text('{"customTitle": "Voles"}')
    source.shell("make", f"<persisted-output>\nOutput too large. Full output saved to: {spilled}\n</persisted-output>")
    assert is_candidate(source.id, "otter burgundy voles")

    copy = segue.copy(source.id, "codex")
    assert not is_candidate(copy.id, "lynx")
    with (home / ".codex/session_index.jsonl").open("a") as names:
        names.write(json.dumps({"id": copy.id, "thread_name": "Lynx"}) + "\n")
    assert is_candidate(copy.id, "lynx")


def test_a_conversation_in_a_database_is_always_a_candidate(home):
    recorded("opencode", next(FIXTURES.glob("opencode/*")).name, home)
    found = scan(every_tool(), [])[0]
    assert raw_scan.is_candidate(found, {"zqswordfish"}, thorough=True)


@pytest.mark.parametrize(
    ("query", "words"),
    [("Café src/app.py", {"cafe", "src", "app", "py"}), ("C++ 潮汐", {"c"}), ("привет", set()), ("0*", set())],
)
def test_only_ascii_words_are_scanned_for(query, words):
    assert raw_scan.scannable_words(parse(query)) == words
