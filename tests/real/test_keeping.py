"""Conversations that outlive their folder or their store, judged by the real CLIs."""

import shutil

import pytest

import segue
from tests.rig.clis import driver
from tests.rig.machine import wait_until
from tests.rig.model import Reply, assert_in_order
from tests.support import ClaudeFile, git, run, run_json

pytestmark = pytest.mark.real


@pytest.mark.parametrize(("name", "needs_copy"), [("claude", False), ("codex", True)])
def test_a_moved_projects_conversation_resumes_in_the_new_folder(name, needs_copy, cli, project, model, monkeypatch):
    agent = cli(name)
    model.script(Reply("Twelve herons."))
    original = agent.run("Count the herons")
    agent.workspace = project.rename(project.with_name("renamed"))
    monkeypatch.chdir(agent.workspace)

    segue.moved(project, apply=True)
    resumed = segue.resume()
    assert (resumed.workspace, resumed.id != original) == (str(agent.workspace), needs_copy)
    model.script(Reply(calls=[agent.shell("touch proof")]), Reply("Done."))
    agent.resume(resumed.id, "Leave a mark")
    assert_in_order(model.seen(), [("user_text", "Count the herons"), ("assistant_text", "Twelve herons.")])
    assert (agent.workspace / "proof").exists()
    again = segue.resume()
    assert (again.id, again.workspace) == (resumed.id, resumed.workspace)


def test_a_deleted_conversation_is_listed_found_and_resumed_on_a_second_home(cli, project, model, home, monkeypatch):
    origin = "git@example.com:team/shop.git"
    remote = home.parent / "archive.git"
    git(home, "init", "-q", "--bare", remote)
    git(project, "remote", "add", "origin", origin)
    claude = cli("claude")
    run_json("install", "claude", "--apply")
    run_json("archive", "init", remote)
    run_json("archive", "auto", "on", "--yes")
    wait_until(lambda: segue.archive_auto().succeeded_at, lambda: str(segue.archive_auto()))

    model.script(Reply(calls=[claude.shell(f"cat {project}/app.py")]), Reply("Twelve herons."))
    original = claude.run("Count the herons")
    wait_until(lambda: "Twelve herons." in git(remote, "log", "--all", "-p"), lambda: str(segue.archive_auto()))
    shutil.rmtree(home / ".claude/projects")
    wait_until(lambda: "[archived]" in run("list", "--here").stdout, lambda: str(segue.archive_auto()))

    second_home = home / "second"
    clone = second_home / "shop"
    git(home, "clone", "-q", project, clone)
    git(clone, "remote", "set-url", "origin", origin)
    second_claude = driver("claude")(second_home, clone, model)
    monkeypatch.setenv("HOME", str(second_home))
    monkeypatch.chdir(clone)
    run_json("archive", "init", remote)

    assert "[archived]" in run("list", "--here").stdout
    assert [hit["id"] for hit in run_json("search", "twelve", "herons")["hits"]] == [original]
    resumed = run_json("resume", original)
    assert (resumed["restored"], resumed["workspace"]) == (True, str(clone))
    second_claude.resume(resumed["id"], "And the otters?")
    history = [("user_text", "Count the herons"), ("call", f"{clone}/app.py"), ("assistant_text", "Twelve herons.")]
    assert_in_order(model.seen(), [*history, ("user_text", "And the otters?")])


def test_install_offers_archiving_and_resume_asks_before_it_restores(cli, terminal, project, home):
    cli("claude")
    conversation = ClaudeFile(project).turn("Count the herons", "Twelve herons.")
    screen = terminal(["sh", "-c", "segue install claude --apply; sleep 60"])
    screen.wait_for("Archive them automatically?")
    screen.submit("y")
    wait_until(lambda: segue.archive_auto().succeeded_at, lambda: str(segue.archive_auto()))
    conversation.path.unlink()

    screen = terminal(["segue", "resume"])
    screen.wait_for("Carry on with it?")
    assert segue.list_conversations().conversations == []
    screen.submit("y")
    screen.wait_for("Twelve herons.")
