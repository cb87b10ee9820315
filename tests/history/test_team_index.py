"""The team index, on a real PostgreSQL server."""

import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

import segue
from segue.history.team import loading, publishing
from tests.history.test_archive import SECRET, become, clone_at, push, remote  # noqa: F401
from tests.history.test_second_machine import work_in
from tests.rig.postgres import free_port
from tests.support import ClaudeFile, answer, call, git, prompts, run, run_json, texts


@pytest.fixture
def database(postgres, monkeypatch):
    name = postgres.new_database()
    monkeypatch.setenv("SEGUE_TEAM_INDEX", postgres.address(name))
    return name


@pytest.fixture(autouse=True)
def _archive(become):  # noqa: F811
    become("home")


@pytest.fixture
def reader(home, monkeypatch):
    """Call this to move to a home that has no conversations and no archive."""

    def move():
        folder = home.with_name("reader")
        (folder / ".claude").mkdir(parents=True)
        monkeypatch.setenv("HOME", str(folder))
        return folder

    return move


def publish():
    push()
    return segue.archive_publish()


def ids(query, **filters):
    return [hit.id for hit in segue.search_team(query, **filters).hits]


def edit_archive(remote_path, change):
    """Change the archive's files in a checkout, as a person would, and push."""
    checkout = remote_path.with_name(f"checkout-{time.monotonic_ns()}")
    git(remote_path.parent, "clone", "-q", remote_path, checkout)
    change(checkout)
    git(checkout, "add", "--all")
    git(checkout, "commit", "-qm", "Edit")
    git(checkout, "push", "-q")


def test_the_team_search_gives_the_hits_of_the_local_search(workspace, database):
    ClaudeFile(workspace).turn("Fix the rate limiter", "The token bucket in src/api/limits.py leaks.")
    ClaudeFile(workspace).turn("Hello").turn("The limiter again, in C++ and Café code").shell("make", "rate: it's ok")
    ClaudeFile(workspace).turn("数据库连接超时了", "データベースの接続を確認します。 연결 시간")
    ClaudeFile(workspace).turn("Read the log").shell("cat log", "limiter\0 tripped \\ 'quoted' & | ! :*")
    ClaudeFile(workspace).turn("ᏣᎳᎩ")
    publish()

    found_something = ["limiter", "rate limiter", '"token bucket"', "limit*", '"token buck"*', "api/limits.py", "c++"]
    found_something += ["cafe", "连接", "接続", "연결", "LIMITER tripped", "it's", "ᏣᎳᎩ", "'quoted' & | ! :*"]
    found_nothing = [
        '"bucket token"',
        "limit",
        "接连",
        "limiter absent",
        "0end",
        "¶",
        "",
        "!!!",
        "'); DROP TABLE segue_entries; --",
    ]
    for query in found_something + found_nothing:
        team, local = segue.search_team(query).hits, segue.search(query).hits
        assert bool(team) == (query in found_something), query
        shown = [
            [(hit.id, hit.title, hit.field, hit.message, hit.updated_at) for hit in hits] for hits in (team, local)
        ]
        assert shown[0] == shown[1], query

    team_json, local_json = run_json("search", "bucket", "--team"), run_json("search", "bucket")
    assert team_json.keys() == local_json.keys()
    assert team_json["hits"][0].keys() == local_json["hits"][0].keys()
    assert team_json["hits"][0]["snippet"] == local_json["hits"][0]["snippet"]
    assert team_json["hits"][0]["author"] == "User home"


def test_filters(home, database):
    shop = clone_at(home / "shop")
    april = ClaudeFile(shop, at=datetime(2026, 4, 15, tzinfo=UTC)).user("needle one", gitBranch="fix/cart")
    april.assistant(call("c", "Read", file_path=f"{shop}/src/cart.py")).user([answer("c", "text")])
    april.user("go on", gitBranch="later")
    june = ClaudeFile(clone_at(home / "blog", "git@example.com:team/blog"), at=datetime(2026, 6, 15, tzinfo=UTC))
    june.user("needle two").record("assistant", message={"role": "assistant", "model": "Opus-9", "content": "Done."})
    publish()

    assert ids("needle") == [june.id, april.id]
    assert ids("needle", limit=1) == ids("needle", since="2026-05") == ids("needle", model="opus") == [june.id]
    assert ids("needle", without=["one", "absent"]) == [june.id]
    assert ids("needle", until="2026-04") == ids("needle", branch="fix/cart") == [april.id]
    assert ids("needle", branch="later") == [april.id]
    flags = ["--branch", "later", "--file", "src", "--until", "2026-04"]
    assert [hit["id"] for hit in run_json("search", "--team", "needle", *flags)["hits"]] == [april.id]
    assert run_json("search", "--team", "needle", *flags, "--not", "one")["hits"] == []
    assert ids("needle", file="src/cart.py") == ids("needle", file="src") == [april.id]
    assert ids("needle", cwd=clone_at(home / "another-clone")) == [april.id]
    assert ids("needle", file="art.py") == ids("needle", tool="codex") == ids("needle", cwd=home / "absent") == []


def test_a_conversation_and_its_copies_give_one_hit(workspace, database):
    original = ClaudeFile(workspace).turn("Find the needle")
    copy = segue.copy(original.id, "codex")
    second_copy = segue.copy(copy.id, "claude")
    push(copy.id)
    push(second_copy.id)
    publish()
    [hit] = segue.search_team("needle").hits
    assert hit.id == original.id
    assert {member.id for member in hit.copies} == {copy.id, second_copy.id}


def test_text_past_the_limits_of_a_tsvector_is_found(workspace, database):
    rng = random.Random(7)
    words = [f"w{rng.getrandbits(100):x}" for _ in range(45_000)]  # over 16,383 positions, and over 1 MB
    sentence = "".join(chr(0x4E00 + rng.randrange(5000)) for _ in range(150))
    chat = ClaudeFile(workspace).turn("Start").shell("cat big", " ".join(words))
    chat.shell("cat log", "same again " * 2000 + "same ending").shell("cat long", "x" * 5000).turn(sentence)
    publish()

    across_every_boundary = " ".join(f'"{" ".join(words[start : start + 40])}"' for start in range(7400, 7800, 20))
    for query in [f'"{words[-2]} {words[-1]}"', across_every_boundary, '"same ending"', "x" * 5000, sentence]:
        assert ids(query) == [chat.id], query[:40]
    assert ids(f'"{words[-1]} {words[-2]}"') == ids('"ending same"') == []


def test_publishing_follows_the_archive(workspace, database, remote):  # noqa: F811
    kept, deleted = ClaudeFile(workspace).turn("alpha"), ClaudeFile(workspace).turn("beta")
    assert publish()[:4] == (2, 2, 0, 0)
    assert segue.archive_publish()[:4] == (2, 0, 0, 0)

    kept.turn("gamma")
    push()
    edit_archive(remote, lambda checkout: next(checkout.rglob(f"*{deleted.id}*")).unlink())
    assert run("archive", "publish").stdout == "0 new, 1 updated, 1 removed; 1 in all.\n"
    assert (ids("alpha gamma"), ids("beta")) == ([kept.id], [])


def test_only_scrubbed_entries_that_the_remote_has_are_published(workspace, database, postgres, remote):  # noqa: F811
    scrubbed = ClaudeFile(workspace).turn(f"needle {SECRET}")
    publish()
    assert SECRET.lower()[4:] not in str(postgres.execute(database, "SELECT words::text FROM segue_vectors"))

    push(scrubbed.id, scrub=False)
    edit_archive(remote, lambda checkout: (checkout / "conversations/junk.jsonl").write_text("{"))
    ClaudeFile(workspace).turn("needle, never pushed")
    done = run("archive", "publish")
    assert f"{scrubbed.id}_" in done.stderr and "pushed without scrubbing" in done.stderr and "junk" in done.stderr
    assert ids("needle") == []
    assert postgres.execute(database, "SELECT count(*) FROM segue_passages") == [(0,)]


def test_another_archive_and_a_private_archive_are_refused(workspace, database, home):
    chat = ClaudeFile(workspace).turn("needle")
    publish()
    git(home.parent, "init", "-q", "--bare", "other.git")
    for url in (str(home.parent / "other.git"), None):
        segue.archive_init(url)
        assert run_json("archive", "publish", status=1)["code"] == "wrong_archive"
    assert ids("needle") == [chat.id]


@pytest.mark.parametrize(
    ("url", "recorded"),
    [
        ("https://ci:token@example.com/team/chats.git?key=1", "https://example.com/team/chats.git"),
        ("https://token@example.com/team/chats", "https://example.com/team/chats"),
        ("ssh://git:password@example.com/team/chats", "ssh://git@example.com/team/chats"),
        ("git@example.com:team/chats.git", "git@example.com:team/chats.git"),
    ],
)
def test_the_recorded_url_has_no_credentials(url, recorded):
    assert publishing._without_credentials(url) == recorded


def test_racing_publishers_load_each_entry_once(workspace, database):
    for number in range(20):
        ClaudeFile(workspace).turn(f"needle {number}")
    push()
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: run_json("archive", "publish"), range(3)))
    assert sorted(result["added"] for result in results) == [0, 0, 20]
    assert len(ids("needle", limit=0)) == 20


def test_a_killed_publisher_leaves_whole_entries_and_the_next_one_finishes(workspace, database):
    for number in range(7):
        ClaudeFile(workspace).turn(f"needle {number}")
    push()
    die_in_the_third_batch = f"""
import os, segue
from {loading.__name__} import _copy
import {loading.__name__} as loading
loading.BATCH_ENTRIES = 2
def copy(connection, table, rows):
    if table == "segue_vectors" and any(row[0] == 5 for row in rows):
        os._exit(9)
    _copy(connection, table, rows)
loading._copy = copy
segue.archive_publish()
"""
    assert subprocess.run([sys.executable, "-c", die_in_the_third_batch]).returncode == 9
    assert len(ids("needle")) == 4
    assert segue.archive_publish()[:4] == (7, 3, 0, 0)
    assert len(ids("needle")) == 7


def test_a_reader_with_no_clone_shows_and_restores_one_entry(home, database, postgres, reader, monkeypatch):
    wanted = ClaudeFile(clone_at(home / "shop")).turn("Find the needle", "Here it is.")
    other = ClaudeFile(home / "shop").turn("Something unrelated")
    publish()
    postgres.execute(database, f"CREATE ROLE {database}_reader LOGIN")
    postgres.execute(database, f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {database}_reader")
    reader_address = postgres.address(database, user=f"{database}_reader")
    monkeypatch.setenv("SEGUE_TEAM_INDEX", reader_address)
    ClaudeFile(home / "shop").turn("More")
    push()
    assert run_json("archive", "publish", status=1)["code"] == "unauthorized"

    folder = reader()
    monkeypatch.delenv("SEGUE_TEAM_INDEX")
    (folder / ".config/segue").mkdir(parents=True)
    (folder / ".config/segue/config.toml").write_text(f'[team]\nindex = "{reader_address}"\n')
    suggested = run("search", "needle", "--team").stdout.split("  segue ")[1].split("  ")[0]
    assert "Here it is." in run(*suggested.split()).stdout
    on_disk = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert wanted.id.encode() in on_disk and other.id.encode() not in on_disk

    clone = clone_at(folder / "shop")
    restored = segue.archive_restore(wanted.id[:8], "claude", cwd=clone)
    conversation = segue.read(restored.id)
    assert conversation.workspace == str(clone)
    assert "Here it is." in texts(conversation.messages)
    assert run_json("show", "no-such-id", status=1)["code"] == "not_found"


def test_a_reader_resumes_the_newest_turns_by_the_short_id(home, database, reader, become, monkeypatch):  # noqa: F811
    original = ClaudeFile(clone_at(home / "shop")).turn("Find the needle")
    push()
    monkeypatch.chdir(clone_at(become("laptop") / "shop"))
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".gitconfig").write_text("[user]\nname = User home\n")
    work_in(segue.resume(original.id), "And the thimble", minutes_later=1)
    push()
    monkeypatch.chdir(clone_at(become("teammate") / "shop"))
    (Path.home() / ".claude").mkdir()
    work_in(segue.resume(original.id), "A teammate's turn", minutes_later=2)
    publish()

    monkeypatch.chdir(clone_at(reader() / "shop"))
    short_id = run("search", "needle", "--team").stdout.split("segue show ")[1].split()[0]
    resumed = segue.resume(short_id)
    assert (resumed.restored, resumed.workspace) == (True, str(Path.cwd()))
    assert prompts(segue.read(resumed.id)) == ["Find the needle", "And the thimble"]

    work_in(resumed, "The reader's turn", minutes_later=3)
    assert segue.resume(short_id).id == resumed.id
    assert run_json("resume", "no-such-id", status=1)["code"] == "not_found"


def test_here_finds_a_project_that_has_no_origin(home, database):
    git(home, "init", "-q", "notes")
    (home / "notes/drafts").mkdir()
    chat = ClaudeFile("/home/dev/notes").turn("needle")  # scrubbed to ~/notes
    publish()
    assert ids("needle", cwd=home / "notes") == ids("needle", cwd=home / "notes/drafts", limit=10**30) == [chat.id]
    assert ids("needle", cwd=home) == []


def test_a_deleted_entry_is_not_shown_from_the_cache(workspace, database, remote, reader, become, monkeypatch):  # noqa: F811
    chat = ClaudeFile(workspace).turn("needle")
    publish()
    folder = reader()
    assert segue.read(chat.id).title == "needle"

    become("home")
    edit_archive(remote, lambda checkout: next(checkout.rglob("*.jsonl")).unlink())
    segue.archive_publish()
    monkeypatch.setenv("HOME", str(folder))
    assert run_json("show", chat.id, status=1)["code"] == "not_found"


def test_a_database_that_is_empty_newer_or_not_unicode_is_refused(workspace, database, postgres, monkeypatch):
    assert run_json("search", "needle", "--team", status=1)["code"] == "no_team_index"
    segue.archive_publish()
    postgres.execute(database, "UPDATE segue_index SET version = version + 1")
    for command in (["archive", "publish"], ["search", "needle", "--team"]):
        assert run_json(*command, status=1)["hint"] == "Upgrade Segue."

    latin = postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    monkeypatch.setenv("SEGUE_TEAM_INDEX", postgres.address(latin))
    assert "LATIN1" in run_json("archive", "publish", status=1)["message"]


@pytest.mark.parametrize(
    ("address", "code"),
    [
        ("", "no_team_index"),
        ("postgresql://reader:hunter2@127.0.0.1:{port}/team", "service_unavailable"),
        ("postgresql://reader:pa@hunter2@127.0.0.1:{port}/team", "invalid_settings"),
        ("postgresql://reader:hunter2/x@127.0.0.1:{port}/team", "invalid_settings"),
        ("postgresql://reader:hunter2%zz@127.0.0.1:{port}/team", "invalid_settings"),
        ("host=127.0.0.1 port=hunter2", "invalid_settings"),
        ("hunter2", "invalid_settings"),
    ],
)
def test_without_a_server_the_error_is_clear_and_local_search_goes_on(workspace, monkeypatch, address, code):
    chat = ClaudeFile(workspace).turn("needle")
    monkeypatch.setenv("SEGUE_TEAM_INDEX", address.format(port=free_port()))
    error = run_json("search", "needle", "--team", status=1)
    assert error["code"] == code
    assert "hunter2" not in json.dumps(error)
    assert [hit.id for hit in segue.search("needle").hits] == [chat.id]
    assert segue.read(chat.id).title == "needle"
    if code == "service_unavailable":
        assert "No conversation on this machine has the id" in run("show", "mistyped").stderr


def test_a_repository_cannot_name_the_team_index(project):
    (project / "segue.toml").write_text('[team]\nindex = "postgresql://127.0.0.1/team"\n')
    assert run_json("search", "needle", "--team", status=1)["code"] == "no_team_index"
