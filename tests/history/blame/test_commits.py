"""Which conversations are behind a commit, with and without recorded links."""

import json

import pytest

import segue
from tests.history.blame.scene import SHIPPING, TOTAL, Agent, behind, commit, runs
from tests.support import git

ULID = "01KX37KN6NXDTV10FKNCBPTP2Y"
BY_HAND = "".join(f"TYPED_BY_HAND_{number} = {number}\n" for number in range(30))


def test_the_command_that_printed_the_id_is_the_fallback(repository):
    commit_id = commit(repository, "Add the total", {"cart.py": TOTAL})
    Agent(repository).shell("git log", f"[main {commit_id[:7]}] Add the total")
    assert behind() == []
    agent = Agent(repository).shell("git commit -F message", f"[main {commit_id[:9]}] Add the total\n 1 file changed")
    assert (behind(), runs()) == ([(agent.id, 0, "commit-id")], [(1, 3, agent.id, "commit-id")])
    assert segue.agent_trace(segue.blame("cart.py"))["files"] == []


def test_a_quiet_or_rebased_commit_is_found_by_its_subject_and_time(repository):
    agent = Agent(repository).shell("git add . && git commit -qm 'Add the total'", "")
    assert behind(commit(repository, "Add the total", at=agent.at)) == [(agent.id, 0, "commit-message")]
    assert behind(commit(repository, "Add the total", hours_ago=1)) == []


def test_the_writer_comes_before_the_committer(repository):
    writer = Agent(repository).write("cart.py", TOTAL)
    commit_id = commit(repository, "Add", {"cart.py": TOTAL})
    committer = Agent(repository).shell("git commit -m Add", f"[main {commit_id[:7]}] Add")
    assert behind() == [(writer.id, 3, "edit"), (committer.id, 0, "commit-id")]


def test_a_commit_that_only_removes_lines(repository):
    commit(repository, files={"cart.py": TOTAL + SHIPPING}, hours_ago=9)
    agent = Agent(repository).edit("cart.py", SHIPPING, "")
    commit(repository, files={"cart.py": TOTAL})
    assert behind() == [(agent.id, 0, "removal")]


def test_a_chance_line_names_nobody_but_a_whole_edit_does(repository):
    Agent(repository).write("cart.py", SHIPPING + "TYPED_BY_HAND_12 = 12\n")
    assert behind(commit(repository, files={"cart.py": BY_HAND})) == []
    agent = Agent(repository).write("total.py", TOTAL)
    assert behind(commit(repository, files={"total.py": TOTAL, "more.py": BY_HAND})) == [(agent.id, 3, "edit")]


def test_a_first_commit_and_a_repository_without_commits(workspace):
    agent = Agent(workspace).write("cart.py", TOTAL)
    (workspace / "cart.py").write_text(TOTAL)
    git(workspace, "add", ".")
    assert runs(cwd=workspace) == [(1, 3, agent.id, "edit")]
    commit(workspace)
    assert behind(cwd=workspace) == [(agent.id, 3, "edit")]


def add_note(repository, listing, **metadata):
    note = f"{listing}\n---\n{json.dumps({'schema_version': 'authorship/3.0.0', **metadata})}"
    git(repository, "notes", "--ref=ai", "add", "-f", "-m", note)


def test_a_git_ai_note_wins_and_its_numbers_are_those_of_its_commit(repository):
    local = Agent(repository).write("my cart.py", TOTAL + SHIPPING)
    commit(repository, files={"my cart.py": TOTAL + SHIPPING})
    add_note(
        repository,
        '"my cart.py"\n  s_0123456789abcd::t_00112233445566 1-2\n  abcd1234abcd1234 3,4\n  h_31dce776f88375 5',
        sessions={"s_0123456789abcd": {"agent_id": {"tool": "claude", "id": local.id}}},
        prompts={"abcd1234abcd1234": {"agent_id": {"tool": "windsurf", "id": "far-away"}}},
    )
    (repository / "my cart.py").write_text(f"import math\n{TOTAL}{SHIPPING}")

    noted = [(2, 3, local.id, "git-ai"), (4, 5, "far-away", "git-ai"), (6, 6, None, None)]
    assert runs("my cart.py") == [(1, 1, None, None), *noted, (7, 7, local.id, "edit")]
    here, far = (run.conversation for run in segue.blame("my cart.py", lines=(2, 5)).runs)
    assert (here.message, here.prompt, far.tool, far.show) == (1, "Add the total", "windsurf", None)
    assert runs("my cart.py", links=False) == [(1, 1, None, None), (2, 7, local.id, "edit")]


@pytest.mark.parametrize("sessions", [[], {"s_1": 5}, {"s_1": {"agent_id": {"tool": 1, "id": "$(reboot)"}}}])
def test_a_malformed_note_is_skipped(repository, sessions):
    commit(repository, files={"cart.py": TOTAL})
    add_note(repository, "cart.py\n  s_1::t_1 1-999999999999,-", sessions=sessions)
    assert runs() == [(1, 3, None, None)]


@pytest.mark.parametrize(
    ("checkpoint", "ref", "folder"),
    [
        (ULID, f"refs/entire/checkpoints/2Y/{ULID}", ""),
        ("a1b2c3d4e5f6", "refs/heads/entire/checkpoints/v1", "a1/b2c3d4e5f6/"),
        ("a1b2c3d4e5f6", "refs/remotes/origin/entire/checkpoints/v1", "a1/b2c3d4e5f6/"),
    ],
)
def test_entires_trailer_in_each_layout(repository, tmp_path, checkpoint, ref, folder):
    store = tmp_path / "checkpoints"
    git(tmp_path, "init", "-q", store)
    files = {
        f"{folder}metadata.json": json.dumps({"sessions": [{"metadata": "/0/metadata.json"}]}),
        f"{folder}0/metadata.json": json.dumps({"session_id": "far-away", "agent": "Claude Code"}),
    }
    commit(store, files=files)
    git(repository, "fetch", "-q", store, f"HEAD:{ref}")
    writer = Agent(repository).write("cart.py", TOTAL)
    commit(repository, f"Add\n\nEntire-Checkpoint: {checkpoint}", {"cart.py": TOTAL + SHIPPING})

    assert behind() == [("far-away", 0, "entire"), (writer.id, 3, "edit")]
    assert segue.blame_commit("HEAD").conversations[0].tool == "claude"
    assert runs() == [(1, 3, writer.id, "edit"), (4, 6, "far-away", "entire")]
    assert behind(links=False) == [(writer.id, 3, "edit")]


def test_a_trailer_whose_checkpoint_was_not_fetched_is_skipped(repository):
    assert behind(commit(repository, f"Add\n\nEntire-Checkpoint: {ULID}", {"cart.py": TOTAL})) == []


def test_the_users_git_settings_change_nothing(repository, monkeypatch):
    agent = Agent(repository).write("src/cart.py", f"{TOTAL}\n{SHIPPING}")
    commit(repository, files={"src/cart.py": f"{TOTAL}\n{SHIPPING}"})
    settings = {"color.ui": "always", "diff.mnemonicPrefix": "true", "diff.suppressBlankEmpty": "true"}
    for name, value in (settings | {"blame.showEmail": "true", "format.pretty": "oneline"}).items():
        git(repository, "config", name, value)
    monkeypatch.chdir(repository / "src")
    assert (runs(), behind()) == ([(1, 7, agent.id, "edit")], [(agent.id, 7, "edit")])


def test_a_list_of_commits_to_ignore_that_this_repository_lacks(repository):
    agent = Agent(repository).write("cart.py", TOTAL)
    commit(repository, files={"cart.py": TOTAL})
    git(repository, "config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")  # people set this for all repositories
    assert runs() == [(1, 3, agent.id, "edit")]


def test_a_commit_with_the_same_subject_in_another_project_is_not_this_commit(repository):
    other = repository.parent / "other"
    git(repository.parent, "init", "-q", other)
    commit(other)
    agent = Agent(other).shell("git commit -qm 'wip'", "")
    assert behind(commit(repository, "wip", at=agent.at)) == []


def test_a_shallow_clone_does_not_give_old_lines_to_its_first_commit(repository, monkeypatch):
    writer = Agent(repository).write("cart.py", TOTAL)
    commit(repository, files={"cart.py": TOTAL + "TYPED_BY_HAND = 'in an editor'\n"}, hours_ago=3)
    commit_id = commit(repository, "Fix a typo", {"README.md": "The shop\n"})
    Agent(repository).shell("git commit -m 'Fix a typo'", f"[main {commit_id[:7]}] Fix a typo")
    clone = repository.parent / "clone"
    git(repository.parent, "clone", "-q", "--depth=1", repository.as_uri(), clone)
    monkeypatch.chdir(clone)

    assert runs() == [(1, 3, writer.id, "edit"), (4, 4, None, None)]
    assert "--unshallow" in segue.blame("cart.py").failures[0].message
    with pytest.raises(segue.SegueError, match="shallow clone"):
        behind()
