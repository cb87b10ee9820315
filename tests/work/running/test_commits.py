"""A run's commits: one for each task, signed, and passed by the hooks of the user's own checkout."""

import subprocess

import pytest

import segue
from segue.work.plan import Task
from tests.support import git
from tests.work.closing.support import hook, subjects

NO_BREAKPOINT = "if git diff --cached | grep '^+.*breakpoint'; then echo 'No breakpoints'; exit 1; fi"


@pytest.fixture
def signing(project, home, team):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / "key"], check=True)
    (home / "signers").write_text(f"a@example.com {(home / 'key.pub').read_text()}")
    git(project, "config", "gpg.format", "ssh")
    git(project, "config", "gpg.ssh.allowedSignersFile", str(home / "signers"))
    git(project, "config", "user.signingKey", str(home / "key"))
    git(project, "config", "commit.gpgSign", "true")


def signatures(project, span):
    return git(project, "log", "--format=%G?", span).split()


def test_each_task_gives_one_signed_commit_without_its_failed_rounds(team, project, signing):
    team.plan(a="", b="")
    team.builds("if [ -f $TASK.txt ]; then echo good; else echo broken; fi > new; mv new $TASK.txt")
    run = segue.go()
    span = f"main..{run.branch}"
    assert [task.round for task in run.tasks] == [2, 2]
    assert sorted(subjects(project, span)) == ["feat: do a", "feat: do b"]
    assert signatures(project, span) == ["G", "G"]
    assert "broken" not in git(project, "log", "-p", span)


@pytest.mark.parametrize("finish", [lambda: segue.go(merge=True), lambda: segue.close(apply=True)])
def test_a_merge_commit_is_signed_and_passes_the_hooks(team, project, signing, lead, finish):
    lead()
    hook(project, "commit-msg", 'printf "\\nChecked-by: hook\\n" >> "$1"')
    segue.run("Do")
    mine = team.commit("mine.txt", "mine")
    finish()
    assert signatures(project, f"{mine}..HEAD") == ["G", "G"]
    assert git(project, "log", "--format=%B", f"{mine}..HEAD").count("Checked-by: hook") == 2


def test_a_key_that_cannot_sign_blocks_the_task_without_another_round(team, project, home, signing):
    (home / "key").rename(home / "locked")
    assert "could not be signed" in segue.run("Do").tasks[0].reason
    (home / "locked").rename(home / "key")
    assert signatures(project, f"main..{segue.go().branch}") == ["G"]
    assert team.calls() == ["claude build", "pi review"]


def test_a_failing_hook_goes_back_to_the_builder(team, project):
    hook(project, "pre-commit", NO_BREAKPOINT)
    team.builds("if [ $TURN = 1 ]; then echo 'breakpoint()'; else echo fine; fi > app.py")
    run = segue.run("Do", merge=True)
    assert (run.merged, run.tasks[0].round, (project / "app.py").read_text()) == (True, 2, "fine\n")
    assert "No breakpoints" in team.told("claude", "build")


def test_what_a_hook_reformats_is_committed_but_not_what_it_sweeps_up(team, project):
    team.settle(more='[run]\nsetup = "echo hush > local.env"')
    hook(project, "pre-commit", "git add --all; grep -q tidy task.txt || { echo tidy > task.txt; exit 1; }")
    run = segue.run("Do", merge=True)
    assert (run.tasks[0].round, (project / "task.txt").read_text()) == (1, "tidy\n")
    assert git(project, "show", "--name-only", "--format=") == "task.txt"


@pytest.mark.parametrize(
    "settings", [".husky/pre-commit", ".pre-commit-config.yaml", "lefthook-local.yml", "hooks/shared"]
)
def test_the_hook_settings_that_a_builder_wrote_are_not_used(team, project, home, settings):
    team.commit(".gitignore", "lefthook-local.yml\n")
    team.commit(settings, "echo users >> ~/ran")
    if "local" in settings:
        git(project, "rm", "-q", "--cached", settings)
        git(project, "commit", "-qm", "Keep it local")
    (project / "hooks").mkdir(exist_ok=True)
    hook(project, "pre-commit", f"sh ./{settings}").rename(project / "hooks/pre-commit")
    git(project, "config", "core.hooksPath", "hooks")
    team.builds(f"mkdir -p hooks; echo 'echo builders >> ~/ran' | tee {settings} hooks/pre-commit; chmod +x hooks/p*")

    run = segue.run("Do")
    assert (run.status, (home / "ran").read_text()) == ("done", "users\n")
    if "local" not in settings:
        assert "builders" in git(project, "show", f"{run.branch}:{settings}")


def test_hook_settings_in_package_json_are_the_users(team, project, home):
    team.commit("package.json", '{"lint-staged": "users"}')
    hook(project, "pre-commit", "cat package.json > ~/ran")
    team.builds("""echo '{"lint-staged": "builders"}' > package.json""")
    assert "builders" in git(project, "show", f"{segue.run('Do').branch}:package.json")
    assert "users" in (home / "ran").read_text()


def test_a_hook_that_appears_during_the_run_waits_for_the_user(team, home):
    team.builds("h=$(git rev-parse --git-path hooks)/pre-commit; echo 'touch ~/ran' > $h; chmod +x $h; touch x")
    assert "changed during the run" in segue.run("Do").tasks[0].reason
    assert not (home / "ran").exists()
    assert (segue.go().status, (home / "ran").exists()) == ("done", True)


def test_merging_does_not_run_a_hook_that_it_brings(team, project, home, lead):
    lead()
    team.commit("hooks/pre-push", "true")
    (project / "hooks/pre-push").chmod(0o755)
    git(project, "commit", "-qam", "Turn it on")
    git(project, "config", "core.hooksPath", "hooks")
    team.builds("echo 'touch ~/ran' > hooks/post-merge; chmod +x hooks/post-merge")
    segue.run("Do")
    with pytest.raises(segue.SegueError, match="changes your git hooks: hooks/post-merge"):
        segue.close(apply=True)
    run = segue.go(merge=True)
    assert (run.merged, (home / "ran").exists()) == (True, False)
    assert "hooks/post-merge" in run.warnings[-1]


def test_a_hook_that_demands_conventional_commits_gets_one(team, project):
    hook(project, "commit-msg", 'grep -q "^feat: " "$1"')
    assert subjects(project, f"main..{segue.run('Add export. Keep it short.').branch}") == ["feat: add export"]


@pytest.mark.parametrize(
    ("prompt", "sentence"),
    [
        ("Fix app.py, e.g. Cart. Then test it.", "Fix app.py, e.g. Cart"),
        ("Round the total\nbefore tax. More.", "Round the total before tax"),
        ("# Export\n- as CSV", "Export"),
    ],
)
def test_a_title_is_the_whole_first_sentence(prompt, sentence):
    assert Task("a", prompt).sentence() == sentence


def test_a_long_subject_is_cut_after_a_word():
    assert Task("a", "Do " + "something " * 20).subject() == "feat: do" + " something" * 6 + "…"
