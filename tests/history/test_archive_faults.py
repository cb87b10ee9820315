"""An archive entry is never lost to a shorter source, a damaged file or a kill."""

import os
import sys

import pytest

import segue
from segue.history.archive import entry, packing
from segue.history.archive.setup import current
from tests.support import ClaudeFile, run, texts


@pytest.fixture
def archived(source):
    source.fork = source.last
    source.turn("And otters?", "Two.").turn("And voles?", "None.")
    segue.archive_init()
    segue.archive_push()
    return source


def archived_texts(source):
    source.path.unlink()
    return texts(segue.read(source.id).messages)


def test_a_source_that_lost_its_end_does_not_replace_its_entry(archived):
    lines = archived.path.read_bytes().splitlines(keepends=True)
    archived.path.write_bytes(b"".join(lines[:2]))
    (failure,) = segue.archive_push().failures
    assert "has lost its end" in failure.message
    assert archived_texts(archived)[-1] == "None."


def test_a_rewound_source_replaces_its_entry_with_a_warning(archived):
    archived.last = archived.fork
    archived.turn("Instead", "Yes.")
    assert "is 2 messages shorter" in run("archive", "push", "--all").stderr
    assert archived_texts(archived) == ["Count the herons", "Twelve.", "Instead", "Yes."]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: data.rindex(b"\n", 0, -1) + 1], lambda data: data.replace(b"None", b"Nine")],
)
def test_a_damaged_entry_is_taken_from_git_again(archived, damage):
    (path,) = (current().folder / "entries").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert archived_texts(archived)[-1] == "None."


def test_what_a_killed_push_left_is_cleared(archived):
    folder = current().folder
    leftovers = [folder / "entries/draft", folder / "repository.git/objects/pack/tmp_pack_a1"]
    for path in leftovers:
        path.touch()
    segue.archive_pull()
    assert [path for path in leftovers if path.exists()] == []


def test_a_conversation_over_the_limit_is_refused_before_it_is_scrubbed(source, monkeypatch):
    source.turn("More", "herons " * 1000)
    segue.archive_init()
    monkeypatch.setattr(entry, "MAX_SIZE", 5000)
    monkeypatch.setattr(entry, "MAX_HEADER", 1000)
    monkeypatch.setattr(packing, "redact_message", lambda *_: pytest.fail("A message was scrubbed."))
    assert [failure.code for failure in segue.archive_push().failures] == ["too_large"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse a name that is not Unicode")
def test_a_name_that_is_not_utf8_stops_no_other_conversation(source, workspace):
    in_odd_folder = ClaudeFile(workspace).turn("Otters")
    odd_folder = source.path.parent.with_name(os.fsdecode(b"caf\xe9"))
    odd_folder.mkdir()
    in_odd_folder.path.rename(odd_folder / in_odd_folder.path.name)
    odd_id = os.fsdecode(b"bad\xff")
    ClaudeFile(workspace).turn("Voles").path.rename(source.path.with_name(f"{odd_id}.jsonl"))
    segue.archive_init()

    push = segue.archive_push()
    assert {item.id for item in push.entries} == {source.id, in_odd_folder.id}
    assert [failure.id for failure in push.failures] == ["bad\ufffd"]
    assert "Voles" in run("show", "bad").stdout
    assert "Voles" in run("show", "bad", "--thread").stdout
