"""What a push would carry is scanned first."""

import os

import pytest

import segue
from tests.support import git, run, run_json
from tests.work.closing.support import TOKEN, code_of, head


def test_a_secret_stops_it_even_from_an_earlier_commit(team, github, lead, project):
    lead()
    team.commit("config.py", f'TOKEN = "{TOKEN}"\npassword = settings.password')
    (project / "config.py").write_text("password = settings.password")
    done = run("close", "--apply")
    assert ("config.py (gh_tok)" in done.stderr, TOKEN in done.stderr, list(github.branches())) == (
        True,
        False,
        ["main"],
    )
    assert segue.close(apply=True, allow_secrets=True).pushed


@pytest.mark.parametrize("place", ["older commit", "binary attribute", "merge", "message"])
def test_a_secret_is_found_wherever_the_push_would_carry_it(place, team, github, lead, project):
    if place == "older commit":
        team.commit("old.py", TOKEN)
    lead()
    if place == "merge":
        side = git(project, "commit-tree", "-p", "HEAD", "-m", "Side", "HEAD^{tree}")
        git(project, "merge", "-q", "--no-ff", "--no-commit", side)
        team.commit("merged.py", TOKEN)
    (project / ".gitattributes").write_text("* binary")
    (project / "x.txt").write_text(TOKEN if place == "binary attribute" else "work")
    assert code_of(message=f"feat: use {TOKEN if place == 'message' else 'it'}") == "secret_found"


def test_a_single_branch_clone_knows_what_an_earlier_session_pushed(team, github, lead, project):
    git(project, "remote", "set-branches", "origin", "main")
    git(project, "switch", "-qc", "wip")
    lead()
    (project / "x.txt").write_text(TOKEN)
    segue.close(apply=True, allow_secrets=True)
    lead()
    (project / "y.txt").write_text("more")
    assert (segue.close(apply=True).warnings, github.branches()["wip"]) == ([], head(project))
    assert git(project, "config", "--get-all", "remote.origin.fetch") == "+refs/heads/main:refs/remotes/origin/main"


@pytest.mark.parametrize("file", [".git/info/attributes", "~/.config/git/attributes"])
def test_no_attribute_hides_text_and_a_binary_file_is_not_read(file, team, github, lead, project):
    path = project / os.path.expanduser(file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("*.json -diff\n")
    team.commit("gone.json", "{}")
    lead()
    (project / "gone.json").unlink()
    (project / "a b.json").write_text(TOKEN)
    (project / "x.png").write_text(f"\0 {TOKEN}")
    assert run_json("close", "--apply", status=1)["message"].endswith("committed: a b.json (gh_tok).")


def test_the_user_s_settings_for_git_log_hide_nothing(team, github, lead, project):
    git(project, "checkout", "-q", "--orphan", "pages")
    (project / "order").write_text("*.py\n")
    team.commit("old.json", TOKEN)
    git(project, "config", "log.showRoot", "false")
    git(project, "config", "diff.orderFile", "order")
    lead()
    (project / "x.txt").write_text("work")
    assert code_of() == "secret_found"


def test_a_line_that_the_origin_has_stops_nothing(team, github, lead, project):
    team.commit(".gitattributes", "*.lock -diff")
    team.commit("deps.lock", f"{TOKEN}\nv1")
    git(project, "push", "-q", "origin", "main")
    lead()
    (project / "deps.lock").write_text(f"{TOKEN}\nv2")
    assert segue.close(apply=True).pushed
