"""What the person really said in Claude Code, and which conversation it belongs to."""

import os
import shutil

import pytest

import segue
from segue.history.reading import messages
from segue.history.stores import find
from segue.tools.claude import glance
from segue.tools.claude.writer import project_folder
from segue.tools.reader import Reading
from tests.support import ClaudeFile, answer, call, texts

PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0="}}


@pytest.fixture
def file(workspace):
    return ClaudeFile(workspace)


def prompts(file):
    return texts(message for message in segue.read(file.id).messages if message.role == "user")


def command(name, arguments):
    tags = f"<command-name>/{name}</command-name>\n <command-message>{name}</command-message>\n"
    return f"{tags} <command-args>{arguments}</command-args>"


def queue(file, operation, **fields):
    return file.line({"type": "queue-operation", "operation": operation, "timestamp": file.at.isoformat(), **fields})


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (command("goal", "all tests pass"), ["/goal all tests pass"]),
        (command("plan", "a cache"), ["/plan a cache"]),
        (command("goal", "Clear"), []),
        (command("goal", ""), []),
        (command("plan", "open"), []),
        (command("model", "opus"), []),
        ('\n\n<pasted_content id="0b1c">\nE: 7\n</pasted_content id="0b1c">\nWhy?', ["E: 7\nWhy?"]),
        (command("goal", 'fix <pasted_content id="0b1c">\nE: 7\n</pasted_content id="0b1c">'), ["/goal fix E: 7"]),
        ('What is <pasted_content id="0b1c">?', ['What is <pasted_content id="0b1c">?']),
        ("<system_instruction>\nYou are in an app.\n</system_instruction>\n\nFix it", ["Fix it"]),
        ('<terminal name="zsh">E: 7</terminal>', []),
        ('<browser tabGroupId="1">A page</browser>', []),
        ("<terminal>is my tag</terminal>", ["<terminal>is my tag</terminal>"]),
    ],
)
def test_the_prompt_and_the_title_are_what_was_typed(file, stored, typed):
    file.turn(stored, "Done.")
    assert prompts(file) == typed
    assert segue.read(file.id).title == " ".join((typed or ["Done."])[0].split())


def test_a_prompt_that_is_only_in_the_queue_comes_after_the_results(file):
    queue(file.user("Go"), "enqueue", content="Quietly").assistant(call("t1", "Bash", command="ls"))
    queue(file, "remove").user([answer("t1", "a.py")]).assistant("Done.")
    kinds = [type(message.parts[0]).__name__ for message in segue.read(file.id).messages]
    assert kinds == ["Text", "ToolCall", "ToolResult", "Text", "Text"]
    assert prompts(file) == ["Go", "Quietly"]


@pytest.mark.parametrize(
    ("content", "operation", "fields"),
    [
        ("Taken back", "popAll", {}),
        ("Withdrawn", "remove", {"reason": "cancelled"}),
        ("<task-notification>\n<summary>Done</summary></task-notification>", "remove", {}),
    ],
)
def test_other_entries_of_the_queue_are_no_prompts(file, content, operation, fields):
    queue(file.user("Go"), "enqueue", content=content).shell("ls", "a.py")
    queue(file, operation, **fields).assistant("Done.")
    assert prompts(file) == ["Go"]


def test_a_queued_prompt_is_read_once_even_if_its_attachment_is_written_late(file):
    queue(queue(file.user("Go"), "enqueue", content="Quietly"), "remove").shell("ls", "a.py")
    file.record("attachment", attachment={"type": "queued_command", "prompt": "Quietly"}).assistant("Done.")
    assert prompts(file) == ["Go", "Quietly"]


def test_an_entry_that_was_lost_at_a_quit_is_not_taken_for_a_later_one(file):
    queue(file.turn("Go"), "enqueue", content="Lost").user("Again")
    queue(queue(file, "enqueue", content="Quietly").shell("ls", "a.py"), "remove").assistant("Done.")
    assert prompts(file) == ["Go", "Again", "Quietly"]


def test_reading_from_any_saved_position_finds_the_queued_prompt(file):
    queue(file.user("Go").shell("ls", "1"), "enqueue", content="Quietly").shell("ls", "2")
    queue(file, "remove").shell("ls", "3").assistant("Done.")
    reading = Reading()
    whole = [(message, reading.position) for message in messages(find(file.id), reading)]
    positions = {number: position for number, (_, position) in enumerate(whole) if position}
    assert len(positions) == 3
    for number, position in positions.items():
        assert list(messages(find(file.id), Reading(position))) == [message for message, _ in whole[number:]]


def test_the_last_move_gives_the_workspace(file, home):
    file.turn("Go").line({"type": "relocated", "relocatedCwd": str(home / "first")})
    file.turn("On").line({"type": "relocated", "relocatedCwd": str(home / "second")})
    assert segue.read(file.id).workspace == str(home / "second")


def test_a_move_far_from_the_end_is_found_by_the_folder_and_a_visit_is_no_move(file, home):
    file.turn("Go").line({"type": "relocated", "relocatedCwd": str(home / "new")})
    file.workspace = home / "new/src"
    file.turn("x" * glance.TITLE_WINDOW)
    file.path.parent.rename(file.path.parent.with_name(project_folder(str(home / "new"))))
    assert segue.read(file.id).workspace == str(home / "new")


def test_an_id_in_several_folders_is_one_conversation(file):
    folder = file.turn("Go").path.parent
    shutil.copytree(folder, folder.with_name("old"))
    os.utime(folder.with_name("old") / file.path.name, (1, 1))
    folder.with_name("link").symlink_to(folder)
    file.turn("On")
    assert [row.size for row in segue.list_conversations().conversations] == [file.path.stat().st_size]
    assert find(file.id).tool.store.locate(file.id).size == file.path.stat().st_size


def test_a_pdf_is_counted_as_dropped(file, home):
    (home / ".codex").mkdir(exist_ok=True)
    file.user([{"type": "text", "text": "Compare"}, PDF | {"title": "old.pdf"}])
    file.assistant(call("t1", "Read", file_path="new.pdf")).user([answer("t1", [PDF])]).assistant("Done.")
    copy = segue.copy(file.id, "codex")
    assert copy.fidelity.dropped == {"document": 2}
    assert "Attached: old.pdf" in segue.render(segue.read(copy.id))


def test_bookkeeping_is_not_reported(file):
    for kind in ("bridge-session", "file-history-delta", "relocated", "frame-link", "continued-in", "novel"):
        file.turn("Go").line({"type": kind})
    assert segue.read(file.id).skipped == {"unknown record: novel": 1}
