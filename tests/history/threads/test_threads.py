"""A conversation and its copies are read, listed, searched and carried on as one thread."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import segue
from segue.conversation.private import private
from segue.core.paths import config_dir, state_dir
from segue.history import lineage, reading
from segue.history.stores import find
from segue.tools.reader import Reading
from tests.support import answer, call, prompts, run, run_json, texts

SECRET = "ghp_" + "aB3dE6gH9" * 4
GOAL = "<command-name>/goal</command-name><command-args>{}</command-args>"  # release 0.1.0 read no prompt in this
LONG_PROMPTS = [f"Step {number} " + "words " * 300 for number in range(8)]


def current():
    return [row.id for row in segue.list_conversations().conversations if not row.superseded]


def forget_hops():
    """Leave only what release 0.1.0 recorded."""
    (state_dir() / "threads.db").unlink()


def test_round_trips_are_one_thread_with_one_row(desk):
    original = desk.start("one")
    for tool, prompt in [("codex", "two"), ("claude", "three"), ("codex", "four")]:
        last = desk.hop(tool, prompt)

    rows = run_json("list")["conversations"]
    assert [(row["thread"], row["superseded"]) for row in rows] == [(original.id, False)] + [(original.id, True)] * 3
    _, row = run("list").stdout.splitlines()
    assert row.split()[0] == last[-12:]
    assert "claude > codex > claude > codex" in row
    assert run("list", "--all").stdout.count("[superseded]") == 3
    assert [row.superseded for row in segue.list_conversations(tool="claude").conversations] == [True, True]

    expected = [text for prompt in ("one", "two", "three", "four") for text in (prompt, f"Did {prompt}")]
    assert texts(segue.read_thread(original.id).messages) == expected
    assert "Did four" in run("show", "--thread").stdout
    assert segue.resume(original.id).id == last


def test_a_listing_reads_no_conversation(desk, monkeypatch):
    desk.start("one")
    desk.hop("codex", "two")
    last = desk.hop("claude", "three")
    monkeypatch.setattr(reading, "stored_messages", None)
    assert current() == [last]


def test_a_tool_s_picker_shows_which_copy_is_newest(desk):
    desk.start("one")
    ids = [desk.hop(tool, "more") for tool in ("codex", "claude", "codex")]
    assert [segue.read(id).title for id in ids] == ["one", "[hop 2] one", "[hop 3] one"]


@pytest.mark.parametrize("is_from_last_release", [False, True])
def test_a_small_window_does_not_shrink_later_copies(desk, is_from_last_release, home):
    desk.start(*LONG_PROMPTS)
    config_dir().mkdir(parents=True, exist_ok=True)
    (config_dir() / "config.toml").write_text("[tools.codex]\nwindow = 8000\n")
    small = desk.hop("codex", "gained")
    if is_from_last_release:
        forget_hops()
    assert len(prompts(segue.read(small))) < len(LONG_PROMPTS)
    assert prompts(segue.read(segue.carry("claude").id)) == [*LONG_PROMPTS, "gained"]


def test_the_note_s_command_reads_the_whole_thread(desk):
    desk.start("one")
    copy = desk.hop("codex", "two")
    assert f"segue show {copy} --tool codex --thread" in segue.handover_note(copy).text


def test_a_copy_s_own_compaction_loses_no_turn(desk):
    original = desk.start("one")
    desk.hop("codex", "two")
    copy = desk.hop("claude", "three")
    desk.claude_file(copy).user("In short.", isCompactSummary=True).turn("four")
    assert prompts(segue.read_thread(original.id)) == ["one", "two", "three", "four"]


def test_a_rewind_in_a_copy_undoes_inherited_turns_and_shortens_no_others(desk):
    original = desk.start(*LONG_PROMPTS, "mistake")
    copy = segue.copy(original.id, "claude", max_tokens=4000).id
    mistake = next(each for each in desk.records(copy) if '"mistake"' in json.dumps(each.get("message")))
    file = desk.claude_file(copy)
    file.last = mistake["parentUuid"]
    file.turn("mistake", "A better answer")

    thread = segue.read_thread(original.id)
    assert prompts(thread) == [*LONG_PROMPTS, "mistake"]
    assert texts(thread.messages)[-3:] == [f"Did {LONG_PROMPTS[-1]}", "mistake", "A better answer"]


def test_a_rewind_in_the_source_takes_nothing_from_the_copy(desk):
    original = desk.start("one")
    after_one = original.last
    desk.say(original.id, "two")
    copy = desk.hop("codex", "three")
    file = desk.claude_file(original.id)
    file.last = after_one
    file.turn("instead")
    assert prompts(segue.read_thread(copy)) == ["one", "two", "three"]


@pytest.mark.parametrize("lost", [0, 1])
def test_a_member_that_its_tool_deleted_is_stood_in_for(desk, lost):
    members = [desk.start("one").id, desk.hop("codex", "two"), desk.hop("claude", "three")]
    desk.path(members[lost]).unlink()
    assert prompts(segue.read_thread(members[2])) == ["one", "two", "three"]
    assert current() == [members[2]]


def test_what_only_a_note_still_holds_of_a_deleted_member_is_handed_on(desk, workspace):
    desk.start("one")
    desk.hop("codex", "two")
    middle = desk.hop("claude", "three")
    file = desk.claude_file(middle)
    file.assistant(call("write", "Write", file_path=f"{workspace}/otters.py", content="")).user([answer("write", "ok")])
    file.user("In short.", isCompactSummary=True).turn("four")
    desk.now = file.at
    last = desk.hop("codex", "five")
    desk.path(middle).unlink()

    note = segue.handover_note(last).text
    assert re.findall("<segue-prompt>\n(.*)", note) == ["one", "two", "three", "four", "five"]
    onward = desk.path(segue.carry("pi").id).read_text()
    assert onward.count("<segue-note>") == 1
    assert "<segue-prompt>\\nthree" in onward
    assert "otters.py" in onward


@pytest.mark.parametrize("later_prompt", ["left", GOAL.format("Be faster")])
def test_a_copy_by_the_last_release_joins_a_source_that_is_now_read_differently(desk, later_prompt):
    original = desk.start(GOAL.format("Be fast"), *LONG_PROMPTS)
    before = prompts(segue.read(original.id))
    legacy_digest = reading.digest_of(reading.messages(find(original.id), Reading(legacy=True)))
    copy = desk.hop("codex", "right", max_tokens=2000)
    record = lineage.of_copy("codex", copy)
    assert record.source_digest != legacy_digest
    lineage.save(record._replace(source_digest=legacy_digest))
    desk.say(original.id, later_prompt)

    thread = segue.read_thread(copy)
    assert prompts(thread) == [*before, "right"]
    assert [branch.id for branch in thread.other_branches] == [original.id]


@pytest.mark.parametrize("goes_back_first", [False, True])
def test_scrubbing_holds_when_the_next_hop_starts_from_the_original(desk, goes_back_first):
    original = desk.start(f"Use {SECRET}")
    segue.carry("codex", scrub=True)
    if goes_back_first:
        assert desk.hop("claude", "more") == original.id
    assert SECRET not in desk.path(segue.carry("codex").id).read_text()
    assert SECRET in desk.path(segue.copy(original.id, "codex").id).read_text()


def test_a_raw_note_shows_nothing_that_was_scrubbed_on_the_way(desk):
    desk.start(f"Use {SECRET}")
    copy = desk.hop("codex", "two", scrub=True)
    note = segue.handover_note(copy, raw=True).text
    assert "Use <REDACTED:" in note
    assert SECRET not in note


@pytest.mark.parametrize("is_from_last_release", [False, True])
def test_scrubbing_holds_for_later_hops(desk, is_from_last_release):
    desk.start(f"Use {SECRET}")
    desk.hop("codex", "two", scrub=True)
    if is_from_last_release:
        forget_hops()
    for tool in ("claude", "codex"):
        later = desk.hop(tool, "more")
        assert SECRET not in desk.path(later).read_text()


def test_a_copy_whose_scrubbing_is_unknown_hides_its_source(desk):
    desk.start(f"Use {SECRET}")
    desk.hop("codex", "two", scrub=True)
    forget_hops()
    with closing(sqlite3.connect(state_dir() / "lineage.db")) as database, database:
        database.execute("UPDATE copies SET family = 'of a workspace that has moved'")
    assert SECRET not in desk.path(segue.carry("claude").id).read_text()


@pytest.mark.parametrize("is_from_last_release", [False, True])
def test_withheld_context_stays_withheld(desk, is_from_last_release):
    desk.start("one").shell("segue context deliver", private("The merger is secret", "notes", ["claude"]))
    desk.hop("codex", "two")
    if is_from_last_release:
        forget_hops()
    assert "merger" not in desk.path(segue.carry("claude").id).read_text()


@pytest.mark.parametrize("gives_id", [False, True])
def test_going_away_and_straight_back_reopens_the_original(desk, gives_id):
    original = desk.start("one")
    segue.carry("codex")
    away = segue.carry("pi")
    assert current() == [away.id]

    back = segue.carry("claude", away.id if gives_id else None)
    assert (back.id, back.reopened, back.warnings) == (original.id, True, [])
    assert current() == [original.id]
    assert segue.resume().id == original.id


def test_a_thread_does_not_move_to_a_copy_whose_writing_was_killed(desk):
    original = desk.start(*LONG_PROMPTS)
    script = """
import os, segue
from segue.history.threads import recording
recording.record_hop = lambda *arguments: os._exit(9)
segue.carry("codex", max_tokens=2000)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert len(segue.list_conversations().conversations) == 2
    assert current() == [original.id]
    assert segue.resume().id == original.id
    assert prompts(segue.read(segue.carry("pi").id)) == LONG_PROMPTS


def test_asking_for_a_scrub_never_reopens_the_original(desk):
    desk.start(f"Use {SECRET}")
    segue.carry("codex")
    assert SECRET not in desk.path(segue.carry("claude", scrub=True).id).read_text()


def test_an_agent_s_closing_words_do_not_split_the_thread(desk):
    original = desk.start("one")
    desk.claude_file(original.id).user("Switch to Codex")
    desk.hop("codex", "two")
    desk.claude_file(original.id).assistant("Copied. Run codex resume.")
    assert len(current()) == 1
    assert segue.carry("claude").warnings == []


@pytest.fixture
def split(desk):
    """An original and its copy, which have both gained a turn. The copy's turn is the later."""
    original = desk.start("one")
    copy = segue.carry("codex").id
    desk.say(original.id, "left")
    desk.say(copy, "right")
    return original.id, copy


def test_a_split_is_never_silent(split):
    original, copy = split
    assert set(current()) == {original, copy}
    assert "[split]" in run("list").stdout
    assert original[-12:] in run("show", copy, "--thread").stderr
    assert original[-12:] in segue.resume().warnings[0]

    made = segue.carry("pi")
    assert prompts(segue.read(made.id)) == ["one", "right"]
    assert made.needs_attention
    assert original[-12:] in made.warnings[-1]


def test_the_person_chooses_a_side_once(split, desk):
    original, copy = split
    questions = []

    def choose_the_second(question):
        questions.append([option.id for option in question.options])
        return question.options[1]

    made = segue.carry("pi", choose=choose_the_second)
    assert prompts(segue.read(made.id)) == ["one", "left"]
    assert segue.resume(made.id, choose=choose_the_second).warnings == []
    assert segue.resume(choose=choose_the_second).id == made.id
    assert segue.carry("claude", choose=choose_the_second).id == original
    assert questions == [[copy, original]]

    desk.say(copy, "more on the right")
    segue.resume(choose=choose_the_second)
    assert len(questions) == 2


def test_copying_an_earlier_member_warns_of_the_later_turns(desk):
    original = desk.start("one")
    later = desk.hop("codex", "two")
    assert segue.carry("codex", original.id).warnings == []
    assert later[-12:] in segue.carry("pi", original.id).warnings[-1]


def test_a_one_liner_after_a_limit_is_questioned(desk):
    limited = desk.start("real work", "more")
    limited.assistant("Limit", isApiErrorMessage=True, error="rate_limit")
    one_liner = desk.start("write a commit message")

    unattended = segue.carry("codex")
    assert unattended.source.id == one_liner.id
    assert f"segue to codex {limited.id[-12:]}" in unattended.warnings[-1]
    assert segue.carry("codex", choose=lambda question: question.options[1]).source.id == limited.id


def test_a_search_hit_is_the_member_with_the_match_in_full(desk):
    original = desk.start("herons")
    copy = desk.hop("codex", "otters")
    desk.hop("claude", "voles")
    assert [hit.id for hit in segue.search("herons").hits] == [original.id]
    assert [hit.id for hit in segue.search("otters").hits] == [copy]


def test_paths_follow_the_thread_to_another_folder(desk, workspace):
    original = desk.start(f"Read {workspace}/a.py")
    other = workspace.with_name("other")
    other.mkdir()
    moved = run_json("copy", original.id, "--to", "codex", "--cwd", ".", cwd=other)["id"]
    desk.say(moved, "two")
    assert prompts(segue.read(moved))[0] == f"Read {other}/a.py"
    assert prompts(segue.read(segue.copy(moved, "pi").id)) == [f"Read {other}/a.py", "two"]


def test_paths_stay_when_the_new_folder_is_in_the_same_working_copy(desk, workspace):
    original = desk.start(f"Read {workspace}/src/a.py")
    (workspace / "src").mkdir()
    copy = segue.copy(original.id, "codex", cwd=workspace / "src")
    assert prompts(segue.read(copy.id)) == [f"Read {workspace}/src/a.py"]
