import shlex

import pytest

import segue
from segue.history.live_search import Browser
from tests.support import ClaudeFile, git, outline, run, run_json, snapshot


@pytest.fixture
def rename(project, home, monkeypatch):
    """Rename the project, and go into its new folder."""
    (home / ".codex").mkdir()

    def rename(name, old=project):
        new = project.with_name(name)
        old.rename(new)
        monkeypatch.chdir(new)
        return new

    return rename


def ids_here():
    return [row.id for row in segue.list_conversations(cwd=".").conversations]


def history_of(conversation):
    return str(outline(segue.read(conversation.id, raw=True).messages))


def test_a_move_is_previewed_then_applied_and_changes_no_file_of_a_tool(project, rename, home):
    source = ClaudeFile(project).turn("Count the herons")
    ClaudeFile(f"{project}2").turn("A neighbour with a longer name")
    new = rename("store")
    before = snapshot(home / ".claude")

    assert [row["id"] for row in run_json("moved", project)["conversations"]] == [source.id]
    assert ids_here() == []
    assert "Moved 1 conversation" in run("moved", f"../{project.name}/", "--apply").stdout
    assert ids_here() == [hit.id for hit in segue.search("herons", cwd=".").hits] == [source.id]
    assert segue.list_conversations(cwd=project).conversations == []

    resumed = segue.resume()
    assert (resumed.id, resumed.workspace) == (source.id, str(new))
    browser = Browser()
    (item,) = browser.items("", None, str(new), lambda: False)
    assert browser.ready(item, "claude").workspace == str(new)
    assert snapshot(home / ".claude") == before


def test_a_moved_conversation_is_counted_in_this_workspaces_usage(project, rename):
    usage = {"input_tokens": 7, "output_tokens": 3}
    reply = {"id": "msg_1", "role": "assistant", "model": "m", "content": [], "usage": usage}
    ClaudeFile(project).user("Count").record("assistant", message=reply)
    rename("store")
    assert segue.usage(cwd=".").rows == []
    segue.moved(project, apply=True)
    assert [row.output_tokens for row in segue.usage(cwd=".").rows] == [3]


def test_a_tool_that_cannot_follow_gets_one_copy_with_the_new_paths(project, rename):
    source = ClaudeFile(project).user("Look").shell(f"cat {project}/app.py", "ok").assistant("Seen.")
    in_codex = segue.copy(source.id, "codex")
    source.path.unlink()
    new = rename("store")
    segue.moved(project, apply=True)

    browser = Browser()
    (item,) = browser.items("", None, None, lambda: False)
    picked = browser.ready(item, "codex")
    resumed = segue.resume()
    assert (resumed.tool, resumed.workspace) == ("codex", str(new))
    assert resumed.id == segue.resume().id == picked.found.ref.id != in_codex.id
    assert (f"{new}/app.py" in history_of(resumed), f"{project}/" in history_of(resumed)) == (True, False)


def test_a_subfolders_conversation_follows_two_moves_and_the_way_back(project, rename):
    source = ClaudeFile(project / "src").user("Look").shell(f"cat {project}/app.py", "ok").assistant("Seen.")
    second = rename("second")
    segue.moved(project, apply=True)
    third = rename("third", old=second)
    segue.moved(second, apply=True)
    copy = segue.copy(source.id, "codex")
    assert (copy.workspace, f"{third}/app.py" in history_of(copy)) == (str(third / "src"), True)

    rename(project.name, old=third)
    segue.moved(third, apply=True)
    assert segue.resume(source.id).workspace == str(project / "src")


def test_a_new_project_at_the_old_path_keeps_its_conversations(project, rename):
    moved = ClaudeFile(project).turn("Before")
    rename("store")
    segue.moved(project, apply=True)
    project.mkdir()
    ClaudeFile(project).turn("Another project")
    assert ids_here() == [moved.id]


def test_a_parent_folder_does_not_give_away_its_other_projects(project, home):
    ClaudeFile(home).turn("Elsewhere")
    ClaudeFile(project).turn("Here")
    assert segue.moved(project.parent).conversations == []


@pytest.mark.parametrize("old", ["", "."])
def test_an_old_path_that_is_empty_or_this_folder_is_refused(old, project):
    assert run_json("moved", old, status=2)["code"] == "usage"


@pytest.mark.parametrize("words", [["list", "--here"], ["search", "herons", "--here"], ["to", "codex"], ["resume"]])
def test_a_command_that_finds_nothing_here_suggests_the_move(words, project, rename):
    conversation = ClaudeFile(project / "src")
    conversation.at = conversation.at.now(conversation.at.tzinfo)
    conversation.turn("Count the herons")
    rename("store")
    assert shlex.join(["segue", "moved", str(project)]) + "\n" in run(*words).stderr


def test_a_new_project_beside_a_deleted_project_gets_no_suggestion(project):
    ClaudeFile(project.with_name("deleted")).turn("An hour before this project was made")
    assert run("list", "--here").stderr == ""


@pytest.fixture
def worktree(project, home, monkeypatch):
    (home / ".codex").mkdir()
    path = project.with_name("feature")
    git(project, "worktree", "add", "-q", path)
    monkeypatch.chdir(path)
    return path


def test_to_takes_another_worktrees_conversation_but_never_a_runs(project, worktree):
    task = project / ".segue/worktrees/task"
    git(project, "worktree", "add", "-q", task)
    source = ClaudeFile(project / "src").user("Look").shell(f"cat {project}/app.py", "ok").assistant("Seen.")
    ClaudeFile(task, at=source.at).turn("A builder's newer work")

    copy = segue.carry("codex")
    assert (copy.source.id, copy.workspace, copy.needs_attention) == (source.id, str(worktree / "src"), True)
    assert f"{worktree}/app.py" in history_of(copy)
    assert segue.carry("codex").id == copy.id

    source.path.unlink()
    with pytest.raises(segue.SegueError, match="No other tool has a conversation"):
        segue.carry("codex")


def test_to_prefers_this_worktree_and_ignores_other_repositories(project, worktree, home):
    git(home, "init", "-q", "other")
    ClaudeFile(home / "other").turn("Another repository")
    with pytest.raises(segue.SegueError, match="No other tool has a conversation"):
        segue.carry("codex")
    own = ClaudeFile(worktree).turn("Here")
    ClaudeFile(project, at=own.at).turn("Newer, in the main worktree")
    assert segue.carry("codex").source.id == own.id


@pytest.mark.parametrize("is_deleted_first", [True, False])
def test_a_conversation_that_only_the_archive_has_follows_a_move(is_deleted_first, home, monkeypatch):
    source = ClaudeFile("/home/dev/notes").turn("Count the herons")  # scrubbed to ~/notes
    segue.archive_init()
    segue.archive_push()
    source.path.unlink()
    original = ClaudeFile(home / "notes", id=source.id).turn("Count the herons").path
    new = home / "journal"
    new.mkdir()
    monkeypatch.chdir(new)

    if is_deleted_first:
        original.unlink()
    assert [row.id for row in segue.moved(home / "notes", apply=True).conversations] == [source.id]
    original.unlink(missing_ok=True)
    assert [row.id for row in segue.list_conversations(cwd=".", archived=True).conversations] == [source.id]
    assert segue.resume(source.id).workspace == str(new)


def test_the_preview_warns_that_moved_conversations_will_be_pushed(project, rename, home, monkeypatch):
    monkeypatch.setattr("segue.core.background.start_detached", lambda *_, **__: None)
    ClaudeFile(project).turn("Count the herons")
    rename("store")
    git(home, "init", "-q", "--bare", "remote.git")
    segue.archive_init(str(home / "remote.git"))
    segue.archive_auto_on()
    assert segue.moved(project).warnings == []
    segue.archive_auto_on(confirm=True)
    [warning] = segue.moved(project).warnings
    assert "will be pushed" in warning
