"""Which files are committed, and how."""

import os

import pytest

import segue
from tests.support import git, run
from tests.work.closing.support import code_of, hook


def test_a_file_that_was_ignored_is_not_the_session_s(team, lead, project):
    (project / "generated").mkdir()
    for name in (".env", "generated/diary"):
        (project / name).write_text("private")
    lead()
    (project / ".gitignore").write_text("dist/")
    assert segue.close().left_out == [".env", "generated/diary"]


def test_what_a_hook_changes_is_gated_before_it_is_pushed(team, github, lead, project):
    lead()
    (project / "x.txt").write_text("work")
    hook(project, "pre-commit", "echo broken > x.txt; git add x.txt")
    assert (code_of(), list(github.branches())) == ("gate_failed", ["main"])


def test_a_session_from_before_journals_leaves_older_files_alone(team, lead, project):
    (project / "older.txt").write_text("the user's")
    os.utime(project / "older.txt", (0, 0))
    (project / f".segue/journals/{lead()}.json").unlink()
    (project / "x.txt").write_text("work")
    closed = segue.close()
    assert (closed.commits[0].files, closed.left_out) == (["x.txt"], ["older.txt"])


def test_a_submodule_is_left_to_the_user(team, lead, project, home):
    git(home, "clone", "-q", project, "library")
    git(project, "-c", "protocol.file.allow=always", "submodule", "-q", "add", home / "library", "library")
    git(project, "commit", "-qm", "Add it")
    lead()
    git(project / "library", "checkout", "-q", "HEAD~")
    closed = segue.close(apply=True)
    assert (closed.commits, closed.left_out, "no submodule" in str(closed.warnings)) == ([], ["library"], True)


def test_a_commit_keeps_modes_and_line_ends_as_git_add_would(team, lead, project):
    team.commit("run.sh", "one\r\ntwo\r\n")
    git(project, "update-index", "--chmod=+x", "run.sh")
    git(project, "commit", "-qm", "Make it run")
    git(project, "config", "core.fileMode", "false")
    git(project, "config", "core.autocrlf", "input")
    lead()
    (project / "run.sh").write_text("one\r\nthree\r\n")
    segue.close(apply=True)
    assert git(project, "show", "--format=", "--numstat", "--summary") == "1\t1\trun.sh"


def test_what_a_hook_adds_is_in_the_index_and_older_edits_that_it_takes_stop_the_push(team, github, lead, project):
    (project / "app.py").write_text("the user's")
    lead()
    (project / "x.txt").write_text("work")
    hook(project, "pre-commit", "echo made > made.txt; git add -u; git add made.txt")
    assert (code_of(), git(project, "status", "--short"), list(github.branches())) == ("blocked", "", ["main"])


def test_what_a_check_leaves_behind_is_not_committed(team, lead, project):
    team.commit("segue.toml", '[gate]\ntest = "date +%N > .coverage; date +%N > $$.log; test -f x.txt"')
    lead()
    segue.survey()
    assert code_of() == "gate_failed"
    (project / "x.txt").write_text("work")
    assert [each.files for each in segue.close(apply=True).commits] == [["x.txt"]]


def changes(project):
    return git(project, "show", "--format=", "--name-status", "--no-renames").splitlines()


def test_a_staged_edit_outside_a_sparse_checkout_is_no_deletion(team, lead, project):
    team.commit("lib/a.txt", "old")
    lead()
    (project / "lib/a.txt").write_text("new")
    git(project, "add", "lib")
    git(project, "sparse-checkout", "set", "src")
    segue.close(apply=True)
    assert (changes(project), git(project, "show", "HEAD:lib/a.txt")) == (["M\tlib/a.txt"], "new")


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_git_is_told_not_to_see_is_hidden_from_hooks_too(flag, team, lead, project):
    team.commit("local.cfg", "default")
    git(project, "update-index", flag, "local.cfg")
    (project / "local.cfg").write_text("my own host")
    hook(project, "pre-commit", "git add -u")
    lead()
    (project / "x.txt").write_text("work")
    segue.close(apply=True)
    assert (changes(project), (project / "local.cfg").read_text()) == (["A\tx.txt"], "my own host")


def test_a_folder_may_become_a_link_and_a_file_a_folder(team, lead, project):
    lead()
    (project / "src").rename(project / "lib")
    (project / "src").symlink_to("lib")
    (project / "app.py").unlink()
    (project / "app.py").mkdir()
    (project / "app.py/x").write_text("work")
    segue.close(apply=True)
    assert ({"A\tsrc", "D\tapp.py", "A\tapp.py/x"} - set(changes(project)), git(project, "status", "-s")) == (set(), "")


def test_a_tracked_file_is_no_cache(team, lead, project):
    team.commit("fixtures/node_modules/a.js", "old")
    lead()
    for name in ("a.js", "staged.js", "untracked.js"):
        (project / "fixtures/node_modules" / name).write_text("new")
    git(project, "add", "fixtures/node_modules/staged.js")
    segue.close(apply=True)
    assert changes(project) == ["M\tfixtures/node_modules/a.js"]


def test_a_new_submodule_is_not_half_committed(team, lead, project, home):
    git(home, "clone", "-q", project, "library")
    lead()
    git(project, "-c", "protocol.file.allow=always", "submodule", "-q", "add", home / "library", "library")
    closed = segue.close(apply=True)
    assert (closed.commits, closed.left_out) == ([], [".gitmodules", "library"])


@pytest.mark.parametrize("by", ["survey", "close", "hook"])
def test_an_older_edit_stays_the_user_s_when_a_check_reformats_it(by, team, lead, project):
    check = "sed -i s/draft/Draft/ mine.txt; date > .coverage; false"
    team.commit("segue.toml", f'[gate]\ntest = "test -f ~/mended || ({check})"' * (by != "hook"))
    hook(project, "pre-commit", f"test -f ~/mended || ({check})")
    (project / "mine.txt").write_text("draft")
    lead()
    (project / "x.txt").write_text("work")
    run(*([by] if by == "survey" else ["close", "--apply"]))
    (team.home / "mended").touch()
    assert (segue.close(apply=True).left_out, changes(project)) == ([".coverage", "mine.txt"], ["A\tx.txt"])
    assert (project / "mine.txt").read_text() == "Draft"
