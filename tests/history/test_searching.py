import json
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import segue
from segue.core import jsonl
from segue.history.index import building, database, indexer, passages
from segue.history.index.shard import Shard
from segue.tools.claude.reader import ClaudeReader
from segue.tools.codex import reader as codex_reader
from tests.support import ClaudeFile, call, outline, run, run_json

SECRET = "ghp_" + "aB3dE6gH9" * 4


def ids(query, **options):
    return [hit.id for hit in segue.search(query, **options).hits]


@pytest.fixture
def reads(monkeypatch):
    """(file, offset) of each read from now on."""
    seen, records = [], jsonl.records

    def spy(path, decoder, skipped, start=0, end=None):
        seen.append((path, start))
        return records(path, decoder, skipped, start, end)

    monkeypatch.setattr(jsonl, "records", spy)
    return seen


@pytest.mark.parametrize(
    ("text", "finds", "misses"),
    [
        (
            "The Quick brown fox",
            ["fox quick", '"quick brown"', "“QUICK brown”", "bro*", '"quick br"*'],
            ['"brown quick"', "bro", "fox wolf"],
        ),
        ("Café Straße Ørsted ΆΛΦΑ Ёлка", ["cafe", "CAFE\u0301", "strasse", "orsted", "αλφα", "елка"], ["caf"]),
        ("call parse_invoice_total()", ["invoice", "parse_invoice_total"], ["total_parse"]),
        ("open src/app/main.py:12", ["src/app/main.py", "main.py"], ["app/src"]),
        ("ported to C++ and F#", ["C++", "c++", "f#"], ["C#"]),
        ("plain C and a # sign", ["c"], ["C++", "c#"]),
        ("把潮汐表的API标题改短", ["潮汐", "潮汐表的", "api", "表"], ["汐潮", "潮表"]),
        ("データベースに接続、데이터베이스를", ["ベース", "接続", "베이스", "ﾍﾞｰｽ"], ["ヘース"]),
        ("\x1b[31mTS2304\x1b[0m: it’s missing—here", ["TS2304", "it's", "here"], ["31m"]),
    ],
)
def test_matching(workspace, text, finds, misses):
    file = ClaudeFile(workspace).turn("Hello").shell("x", text)
    assert [query for query in finds + misses if ids(query) == [file.id]] == finds


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    st.lists(st.sampled_from([*"\"*()-:^{}'\\ \0\ud800é", "AND", "NEAR", "herons"]) | st.text(max_size=3)).map("".join)
)
def test_no_query_is_a_syntax_error(source, query):
    assert ids(query) in ([], [source.id])


def test_a_query_may_look_like_a_flag(source):
    assert run_json("search", "--herons")["hits"][0]["id"] == source.id
    assert run_json("search", "herons", "--limt", "1", status=2)["code"] == "usage"


def test_a_title_beats_a_mention_and_a_mention_beats_any_log(workspace):
    log = ClaudeFile(workspace).turn("A").shell("make", "zebra\n" * 3000)
    mention = ClaudeFile(workspace).turn("B", "filler " * 50_000 + "zebra")
    title = ClaudeFile(workspace).turn("C").line({"type": "custom-title", "customTitle": "Zebra"})
    for number in range(20):
        ClaudeFile(workspace).turn(f"Short {number}")
    hits = segue.search("zebra").hits
    assert [(hit.id, hit.field) for hit in hits] == [
        (title.id, "title"),
        (mention.id, "conversation"),
        (log.id, "output"),
    ]
    assert all(hit.score == float(f"{hit.score:.2g}") > 0 for hit in hits)


def test_everything_is_covered_and_a_hit_says_where(workspace):
    file = ClaudeFile(workspace).user("Injected", isMeta=True).turn("Hello")
    file.assistant(call("c", "x", a=[{"b": "nested"}])).shell("make", "line\n" * 400_000 + "error TS2304 at last")
    assert (ids("nested hello ts2304"), ids("injected")) == ([file.id], [])
    (hit,) = segue.search("ts2304").hits
    assert hit.snippet.endswith("line error TS2304 at last")
    assert outline(segue.read(hit.id, at=hit.message).messages)[0][1] == "tool_result"
    assert f"--at {hit.message}" in run("search", "ts2304").stdout


@pytest.mark.parametrize("query", ["deploy", "aB3dE6*", "password", "MIIEvQ*"])
def test_a_snippet_is_redacted(workspace, query):
    body = "\n".join(["A1b2" * 16] * 20 + ["MIIEvQ" + "Zz9" * 19])
    key = f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----"
    ClaudeFile(workspace).turn("Hello", f"deploy\nwith {SECRET}").assistant(call("c", "x", password="hunter22"), key)
    (hit,) = segue.search(query).hits
    assert "<REDACTED:" in hit.snippet
    assert not any(piece in hit.snippet for piece in ("aB3dE6", "hunter22", "Zz9", "\n"))


def test_filters(source, workspace):
    old = ClaudeFile("/elsewhere", at=datetime.now(UTC) - timedelta(days=9)).turn("Old herons")
    assert ids("herons", since="2d") == ids("herons", cwd=workspace) == [source.id]
    assert (ids("herons", cwd="/elsewhere"), ids("herons", tool="codex")) == ([old.id], [])
    assert len(ids("herons", limit=1)) == 1


def test_copies_fold_into_one_hit(source):
    there = segue.copy(source.id, "codex")
    back = segue.copy(there.id, "claude")
    (hit,) = segue.search("herons").hits
    assert (hit.id, sorted(hit.copies)) == (source.id, [("claude", back.id), ("codex", there.id)])
    assert ids("herons", tool="codex") == [there.id]


def test_only_what_changed_is_read(source, workspace, reads):
    other = ClaudeFile(workspace).turn("Otters")
    segue.list_conversations()
    assert (reads, segue.index_state().pending) == ([], 2)
    ids("herons")
    reads.clear()
    other.turn("Voles")
    assert (ids("voles"), ids("herons"), reads) == ([other.id], [source.id], [(str(other.path), 0)])
    other.path.unlink()
    assert ids("otters") == []
    with closing(Shard(database.folder() / "text-0.db").database) as shard:
        assert shard.execute("SELECT count(*) FROM conversation WHERE conversation MATCH 'voles'").fetchone() == (0,)


def test_a_long_conversation_goes_on_from_its_last_passage_unless_rewound(source, reads, monkeypatch):
    monkeypatch.setattr(passages, "SIZE", 100)
    fork = source.last
    for number in range(10):
        source.user(f"Prompt{number}").shell("ls", f"output{number} " * 20)
    ids("herons")
    reads.clear()
    source.turn("Latest")
    queries = ["herons", "output3", "output9", "latest"]
    added = [segue.search(query) for query in queries]
    assert reads[0][1] > source.path.stat().st_size * 0.7
    segue.index_state(rebuild=True)
    assert added == [segue.search(query) for query in queries]

    source.last = fork
    source.turn("Instead")
    assert [ids(query) for query in ("output3", "latest", "instead herons")] == [[], [], [source.id]]


def test_a_rollout_goes_on_too_unless_rolled_back(source, home, reads, monkeypatch):
    monkeypatch.setattr(passages, "SIZE", 100)
    monkeypatch.setattr(codex_reader, "POSITION_EVERY", 1)
    for number in range(10):
        source.user(f"Prompt{number}").shell("ls", f"output{number} " * 20)
    made = segue.copy(source.id, "codex")
    source.path.unlink()
    ids("herons")
    for payload, found in [
        ({"type": "task_complete"}, [made.id]),
        ({"type": "thread_rolled_back", "num_turns": 5}, []),
    ]:
        reads.clear()
        with next(home.rglob("rollout-*")).open("a") as file:
            file.write(json.dumps({"type": "event_msg", "payload": payload}) + "\n")
        assert (ids("output7"), reads[0][1] > 0) == (found, bool(found))


@pytest.mark.parametrize("damage", ["junk", "cut", "middle", "version"])
def test_a_broken_index_rebuilds_itself(source, damage):
    ids("herons")
    for path in database.folder().glob("*.db"):
        data = path.read_bytes()
        if damage == "version":
            with closing(sqlite3.connect(path)) as opened:
                opened.execute("PRAGMA user_version = 7")
        else:
            kept = {"junk": 0, "cut": 5000, "middle": 12288 if "text" in path.name else 4096}[damage]
            rest = b"" if damage == "cut" else b"\xff" * (len(data) - kept)
            path.write_bytes(data[:kept] + rest)
    assert ids("herons") == [source.id]
    assert segue.index_state().pending == 0


def test_a_store_that_is_briefly_unreadable_erases_nothing(source, home, reads, monkeypatch):
    ids("herons")
    (home / ".claude").rename(home / "away")
    assert ids("herons") == []
    (home / "away").rename(home / ".claude")
    reads.clear()
    assert (ids("herons"), reads) == ([source.id], [])

    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    source.turn("Otters")
    with monkeypatch.context() as patch:
        patch.setattr(ClaudeReader, "read", refuse)
        patch.setattr(ClaudeReader, "glance", refuse)
        found = segue.search("twelve")
        assert (len(found.hits), found.failures[0].id) == (1, source.id)
    assert segue.search("otters").hits[0].title == "Count the herons"


def test_with_an_index_that_cannot_be_written_search_is_still_right(source, workspace, reads, monkeypatch):
    other = ClaudeFile(workspace).turn("Otters")
    ids("herons")
    other.turn("Voles")
    reads.clear()
    connect = sqlite3.connect

    def connect_read_only(path, **options):
        mode = "" if path == ":memory:" else "?mode=ro"
        return connect(f"file:{path}{mode}", uri=True, **options)

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_read_only)
        assert (ids("voles"), ids("herons")) == ([other.id], [source.id])
    assert {path for path, _ in reads} == {str(other.path)}

    shutil.rmtree(database.folder())
    database.folder().write_text("in the way")
    assert ids("voles") == [other.id]


def test_an_interrupted_build_resumes(workspace, reads, monkeypatch):
    monkeypatch.setattr(indexer, "UNCOMMITTED", 0)
    for number in range(5):
        ClaudeFile(workspace).turn(f"Heron {number}")

    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        segue.search("heron", progress=interrupt)
    assert (len(ids("heron")), len(reads)) == (5, 5)


def test_a_large_build_is_shared_between_workers(workspace, reads, monkeypatch):
    monkeypatch.setattr(building, "shard_count", lambda jobs: 3)
    files = [ClaudeFile(workspace).turn(f"Heron {number}") for number in range(6)]
    steps = []
    assert len(ids("heron", progress=lambda *step: steps.append(step))) == 6
    assert (reads, steps[-1], len(list(database.folder().glob("text-*.db")))) == ([], (6, 6), 3)
    assert ids(files[4].turn("Vole") and "vole") == [files[4].id]


def test_commands_at_once_agree(workspace):
    for number in range(30):
        ClaudeFile(workspace).turn(f"Heron {number}")
    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(lambda _: run_json("search", "heron", "--limit", 0)["hits"], range(5)))
    assert [len(hits) for hits in results] == [30] * 5
    if sys.platform != "win32":  # which has no file modes
        assert {path.stat().st_mode & 0o777 for path in database.folder().iterdir()} == {0o600}


@pytest.mark.parametrize("words", [["list"], ["search", "herons"]])
def test_the_warm_path_loads_no_heavy_library(source, words, monkeypatch):
    run(*words)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    loaded = {line.rpartition("|")[2].strip() for line in run(*words).stderr.splitlines()}
    assert "sqlite3" in loaded
    assert not loaded & {"msgspec", "rich", "textual", "filelock", "dataclasses", "subprocess", "hashlib"}


def test_a_secret_that_only_the_input_s_structure_shows_is_in_no_snippet(workspace):
    given = {"host": "ibis", "password": "correct horse staple", "argv": ["mysql", "--password", "Pw9xk2Lq77z"]}
    ClaudeFile(workspace).user("Go").assistant(call("c", "x", **given))
    assert not {"horse", "Pw9xk2Lq77z"} & set(segue.search("ibis").hits[0].snippet.split())


def test_an_escaped_line_end_parts_words_and_so_does_a_message_s_end(workspace):
    file = ClaudeFile(workspace).turn("No connection", "Refused").shell("x", '{"log":"built\\nTS2304"}')
    file.shell("x", '"C:\\new\\thing"')
    assert [ids(query) for query in ("TS2304", "thing", '"connection refused"')] == [[file.id], [file.id], []]


def test_a_match_is_found_at_the_end_of_a_long_word_and_a_long_chinese_log(workspace):
    log = "0x" + "de" * 100_000 + "\n" + "\n".join(chr(0x4E00 + number) * 40 for number in range(5000)) + " deployed"
    ClaudeFile(workspace).user("Go").shell("x", log)
    assert segue.search("de*").hits[0].snippet.endswith(" deployed")
