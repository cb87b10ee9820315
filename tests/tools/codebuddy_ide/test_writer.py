import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import segue
from segue.conversation.model import ToolCall
from segue.tools.codebuddy_ide import writer
from segue.tools.registry import tool_named
from tests.support import ClaudeFile, rich_conversation, snapshot
from tests.tools.codebuddy_ide.folders import IdeFolder, hashed
from tests.tools.codebuddy_ide.ready import ready


@pytest.fixture
def folder(workspace):
    return ready() / hashed(workspace)


def copy(workspace, **options):
    return segue.copy(ClaudeFile(workspace).turn("Question").id, "codebuddy-ide", **options)


def index(folder):
    return json.loads((folder / "index.json").read_bytes())


def refusal(workspace, **options):
    with pytest.raises(segue.SegueError) as failure:
        copy(workspace, **options)
    assert failure.value.code == "tool_unavailable"
    return failure.value.message


def test_a_copy_has_the_documented_layout(folder, workspace):
    made = segue.copy(rich_conversation(workspace).id, "codebuddy-ide")
    assert (len(made.id), index(folder)["current"], index(folder)["conversations"][0]["id"]) == (32, made.id, made.id)
    copy_index = index(folder / made.id)
    ids = [entry["id"] for entry in copy_index["messages"]]
    assert [len(request["messages"]) for request in copy_index["requests"]] == [1, 8, 3]  # the handover note first
    assert [id for request in copy_index["requests"] for id in request["messages"]] == ids
    stored = json.loads((folder / made.id / "messages" / f"{ids[3]}.json").read_bytes())
    assert json.loads(stored["extra"])["requestId"] == copy_index["requests"][1]["id"]
    results = [block["result"]["result"]["type"] for block in json.loads(stored["message"])["content"]]
    assert (stored["role"], results) == ("tool", ["execute_command_result", "read_file_result"])

    parts = [part for message in segue.read(made.id).messages for part in message.parts]
    names = [part.name for part in parts if isinstance(part, ToolCall)]
    assert names[:3] == ["execute_command", "read_file", "replace_in_file"]
    assert (made.fidelity.kept["image"], made.fidelity.dropped["image"]) == (1, 1)  # a prompt's, and a result's
    segue.rollback(made.id)
    assert not folder.exists()


def test_the_shared_index_keeps_what_segue_does_not_know(folder, workspace):
    existing = IdeFolder(folder).opening("Prompt", workspace)
    existing.listed_as("Theirs", current=existing.id, pinned=[existing.id])
    before = index(folder)
    made = copy(workspace)
    assert index(folder) | {"conversations": index(folder)["conversations"][:1]} == before
    (folder / "index.json").write_text(json.dumps(index(folder) | {"current": made.id}))
    segue.rollback(made.id)
    assert index(folder) == before


def test_copies_made_at_once_are_all_listed(folder, workspace):
    copy(workspace)
    with ThreadPoolExecutor(6) as pool:
        made = {result.id for result in pool.map(copy, [workspace] * 6)}
    assert made < {entry["id"] for entry in index(folder)["conversations"]}


@pytest.mark.parametrize("content", ['{"conversations": [', '{"chats": []}'])
def test_an_index_that_is_not_understood_is_not_written_over(folder, workspace, content):
    folder.mkdir()
    (folder / "index.json").write_text(content)
    assert "unknown schema" in refusal(workspace)
    assert snapshot(folder) == {folder / "index.json": content.encode()}


def test_a_lost_index_is_rebuilt_from_the_ides_backup(folder, workspace):
    existing = IdeFolder(folder).opening("Prompt", workspace).listed_as("Theirs")
    (folder / "index.json").rename(folder / ".index_bak.json")
    made = copy(workspace)
    assert [entry["id"] for entry in index(folder)["conversations"]] == [existing.id, made.id]


def test_a_store_with_no_account_is_refused_before_any_work(workspace):
    (tool_named("codebuddy-ide").store.root / "Public/auth/history").mkdir(parents=True)
    assert "no account" in refusal(workspace, dry_run=True)


def test_the_account_last_used_in_the_ide_gets_the_copy(workspace):
    earlier, current, extension = (
        ready(account=account) for account in ("a/CodeBuddyIDE", "b/CodeBuddyIDE", "c/VSCode")
    )
    for time, history in enumerate((earlier, current, extension), start=1):
        os.utime(history, (time, time))
    assert (current / hashed(workspace) / copy(workspace).id).is_dir()


def test_a_workspace_opened_through_a_link_keeps_its_folder(workspace, home):
    (home / "link").symlink_to(workspace)
    existing = IdeFolder(ready() / hashed(home / "link")).opening("Prompt", home / "link")
    assert existing.path.with_name(copy(workspace).id).is_dir()


def test_on_windows_a_workspace_must_be_known_to_the_ide(folder, workspace, monkeypatch):
    monkeypatch.setattr(writer, "is_windows", lambda: True)
    assert "no conversation in" in refusal(workspace)


def test_a_write_that_fails_half_way_leaves_nothing(folder, workspace, monkeypatch):
    def fill_the_disk(draft):
        yield "messages/a.json", b"{}"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writer, "files_of", fill_the_disk)
    with pytest.raises(segue.SegueError, match="No space left"):
        copy(workspace)
    assert not folder.exists()


def test_other_entries_are_written_back_as_they_were(folder, workspace):
    theirs = {"id": "a", "name": "Cut \ud83d"}
    folder.mkdir()
    (folder / "index.json").write_text(json.dumps({"conversations": [theirs]}))
    copy(workspace)
    assert index(folder)["conversations"][0] == theirs


def test_a_dry_run_refuses_a_damaged_index(folder, workspace):
    folder.mkdir()
    (folder / "index.json").write_text("{")
    assert "is damaged" in refusal(workspace, dry_run=True)
