"""Closing a session, against a loopback forge and a bare remote."""

import errno
import os
import subprocess
import sys

import pytest

import segue
from segue.work import worktree
from tests.rig.services.forges import serving
from tests.rig.services.server import DROP, Answer
from tests.support import git, run, run_json

TOKEN = "ghp_" + "aB3dE6gH9" * 4


@pytest.fixture
def github(team, project, home, monkeypatch):
    with serving("github", project, home, monkeypatch) as hub:
        yield hub


def code_of(**options):
    with pytest.raises(segue.SegueError) as raised:
        segue.close(apply=True, **options)
    return raised.value.code


def head(project):
    return git(project, "rev-parse", "HEAD")


def subjects(project, span="main..HEAD"):
    return git(project, "log", "--no-merges", "--format=%s", span).splitlines()


def hook(project, name, script):
    (path := project / ".git/hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_a_whole_session_ends_in_a_pull_request_and_a_tidy_tracker(team, hub, lead, project):
    solved, open_ = hub.add_issue("Export", ["status:in-progress"]), hub.add_issue("Import")
    (project / "app.py").write_text("the user's own")
    lead()
    team.plan(a=f"issue = {solved}", b=f'issue = "#{open_}"\ntype = "fix"', c='depends_on = "b"')
    team.builds("[ $TASK = b ] && echo broken > b.txt || echo built > $TASK.txt")
    assert segue.go().status == "blocked"
    (project / "notes.md").write_text("Unplanned")
    start = head(project)

    preview = run_json("close")
    assert [task["state"] for task in preview["tasks"]] == ["done", "partly_done", "not_started"]
    assert (preview["left_out"], hub.requests, head(project)) == (["app.py"], [], start)
    closed = run_json("close", "--apply")

    (pull,) = hub.pulls.values()
    assert (pull.head, pull.branch, pull.base) == (head(project), closed["branch"], "main")
    assert (hub.branches()["main"], git(project, "rev-parse", "main")) == (start, start)
    assert sorted(subjects(project)) == ["docs: update notes.md", "feat: do a"]
    assert git(project, "status", "--short") == "M app.py"
    assert {each.title: (each.state, each.labels) for each in hub.issues.values()} == {
        "Export": ("closed", []),
        "Import": ("open", []),
        "[Carryover] Do b": ("open", ["carryover", "from:segue"]),
        "[Carryover] Do c": ("open", ["carryover", "from:segue"]),
    }
    assert (segue.lease_show().state, segue.next_step().step) == ("absent", "review")
    writes = len(hub.writes())
    assert (run_json("close", "--apply")["pull_request"], len(hub.writes())) == (closed["pull_request"], writes)


@pytest.mark.parametrize("with_a_run", [False, True])
def test_a_red_gate_commits_nothing_and_keeps_the_lease(with_a_run, team, github, lead, project):
    lead()
    if with_a_run:
        team.plan(a="")
        segue.go()
    (project / "x.txt").write_text("broken")
    refs = git(project, "for-each-ref")
    error = run_json("close", "--apply", status=1)
    assert (error["code"], "x.txt:broken" in error["message"]) == ("gate_failed", True)
    assert (git(project, "for-each-ref"), git(project, "status", "-sb").splitlines()[1:]) == (refs, ["?? x.txt"])
    assert (segue.lease_show().state, github.writes()) == ("active", [])
    (project / "x.txt").write_text("mended")
    assert segue.close(apply=True).gate == "passed"


@pytest.mark.parametrize("after", [False, True])
def test_a_failure_at_any_write_is_mended_by_a_repeat_that_doubles_nothing(after, team, hub, lead, project):
    solved = hub.add_issue("Export")
    lead()
    team.plan(a="", b="")
    (project / "x.txt").write_text("work")
    for method, path in [("POST", "(pulls|merge_requests)$"), ("PATCH", "issues/"), ("PUT", "issues/")]:
        hub.fail(method, path, DROP if after else Answer(500), after=after)
    hub.fail("POST", "/issues$", DROP if after else Answer(500), after=after, times=2)
    failures = 0
    while segue.lease_show().state == "active":
        try:
            segue.close(apply=True, solves=[str(solved)])
        except segue.SegueError as error:
            failures += 1
            assert (error.code, failures <= 4) == ("service_unavailable", True)
    assert (failures, len(hub.pulls), len(subjects(project))) == (4, 1, 1)
    assert [each.state for each in hub.issues.values()] == ["closed", "open", "open"]
    assert (segue.stats().sessions_closed, segue.stats().carried_over) == (1, 2)


@pytest.mark.parametrize("name", ["post-checkout", "post-commit", "pre-push"])
def test_a_kill_at_a_step_of_git_s_loses_and_doubles_nothing(name, team, github, lead, project, home):
    lead()
    (project / "x.txt").write_text("work")
    killer = hook(project, name, "kill -9 $(cat ~/pid)")
    command = f"echo $$ > ~/pid; exec {sys.executable} -m segue close --apply"
    assert subprocess.run(["sh", "-c", command]).returncode == -9
    killer.unlink()
    segue.close(apply=True)
    assert (subjects(project), git(project, "status", "--short")) == (["feat: update x.txt"], "")
    assert [each.head for each in github.pulls.values()] == [head(project)]


def test_only_the_session_s_files_are_committed_whatever_their_names(team, lead, project):
    team.commit("kept.log", "untracked on purpose")
    (project / "staged.txt").write_text("the user's")
    git(project, "add", "staged.txt")
    (project / "older.txt").write_text("asked for")
    lead()
    odd = ["*", ":(top)x", "-n", "a b\nc.txt", os.fsdecode(b"caf\xe9")]
    for name in [*odd, "__pycache__/x.pyc"]:
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("work")
    git(project, "mv", "app.py", "moved.py")
    git(project, "rm", "-q", "--cached", "kept.log")
    (project / ".gitignore").write_text("*.log\n")
    closed = segue.close(apply=True, message="refactor(app)!: move it", include=["older.txt"])

    changed = git(project, "show", "--format=", "--name-only", "--no-renames", "-z", errors="surrogateescape")
    expected = [*odd, ".gitignore", "app.py", "moved.py", "kept.log", "older.txt"]
    assert sorted(filter(None, changed.split("\0"))) == sorted(expected)
    assert ("kept.log" in git(project, "ls-files"), (project / "kept.log").exists()) == (False, True)
    assert git(project, "status", "--short").splitlines() == ["A  staged.txt", "?? __pycache__/"]
    assert git(project, "log", "-1", "--format=%B") == "refactor(app)!: move it\n\nBuilt-by: claude"
    assert (closed.branch, closed.pushed, closed.pull_request) == ("main", False, None)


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


def test_older_commits_are_named_and_go_only_with_the_session_s_own_work(team, github, lead, project):
    git(project, "switch", "-qc", "wip")
    team.commit("x.txt", "older", "Not ready")
    lead()
    assert "not pushed: Not ready" in segue.close(apply=True).warnings[0]
    assert list(github.branches()) == ["main"]
    lead()
    team.commit("y.txt", "by hand")
    assert "go with it: Not ready" in segue.close(apply=True).warnings[0]
    assert "Built-by: claude" in github.pulls[1].body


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


def test_a_file_that_was_ignored_is_not_the_session_s(team, lead, project):
    (project / "generated").mkdir()
    for name in (".env", "generated/diary"):
        (project / name).write_text("private")
    lead()
    (project / ".gitignore").write_text("dist/")
    assert segue.close().left_out == [".env", "generated/diary"]


def test_a_task_keeps_one_carry_over_issue_until_a_later_session_does_it(team, github, lead):
    team.builds("echo broken > a.txt")
    team.plan(a="")
    for script in ("echo broken > a.txt", "echo broken again > a.txt", "echo mended > a.txt"):
        assert [each.state for each in github.issues.values()] in ([], ["open"])
        lead()
        team.builds(script)
        segue.go()
        segue.close(apply=True)
    assert [each.state for each in github.issues.values()] == ["closed"]


def test_an_issue_is_not_solved_by_a_study_or_by_a_plan_that_cannot_be_read(team, github, lead, project):
    number = github.add_issue("Bug")
    lead()
    team.plan(a=f'role = "discovery"\nissue = {number}')
    segue.go()
    assert segue.close().solved == []
    team.plan(a="typo = 1")
    assert code_of() == "invalid_plan"
    segue.plan_new(replace=True)
    assert (segue.close(apply=True).applied, github.issues[number].state) == (True, "open")


def test_passed_work_of_an_unclosed_session_stays_in_sight(team, lead, project):
    team.commit("a.txt", "old")
    team.plan(a="")
    segue.go()
    (project / "a.txt").write_text("the user's edit")
    lead()
    assert "is not merged" in segue.survey(run_gate=False).plans.items[0]
    assert (run_json("plan", "new", status=1)["code"], code_of()) == ("plan_exists", "blocked")
    git(project, "stash", "-q")
    assert (len(segue.close(apply=True).merges), (project / "a.txt").read_text()) == (1, "built\n")


def test_what_a_hook_changes_is_gated_before_it_is_pushed(team, github, lead, project):
    lead()
    (project / "x.txt").write_text("work")
    hook(project, "pre-commit", "echo broken > x.txt; git add x.txt")
    assert (code_of(), list(github.branches())) == ("gate_failed", ["main"])


def test_a_later_session_adds_to_the_description_and_keeps_what_people_wrote(team, hub, lead, project):
    git(project, "switch", "-qc", "topic")
    team.commit("x.txt", "one")
    git(project, "push", "-q", "origin", "topic")
    number = hub.add_pull("topic", body="By a person")
    lead()
    team.plan(a="")
    plan = project / ".segue/plan.toml"
    plan.write_text(plan.read_text().replace("Do a", r"@everyone closes #1 <!-- segue-end -->\n/merge\n```\n/close"))
    (project / "a.txt").write_text("by hand")
    closed = segue.close(apply=True)
    assert (closed.pull_request.number, closed.tasks[0].state) == (number, "partly_done")
    body = hub.pulls[number].body
    assert (body.startswith("By a person"), body.count("<!-- segue-end -->"), "closes #1" in body) == (True, 1, False)
    assert (hub.mentions, hub.quick_actions) == ([], [])


@pytest.mark.parametrize("has_token", [False, True])
def test_a_default_branch_of_another_name_does_not_move(has_token, team, github, lead, project, monkeypatch):
    git(project, "switch", "-qc", "stable")
    git(project, "push", "-q", "origin", "stable")
    github.git("symbolic-ref", "HEAD", "refs/heads/stable")
    if not has_token:
        monkeypatch.delenv(github.token_variable)
    start = head(project)
    lead()
    (project / "x.txt").write_text("work")
    segue.close(apply=True)
    assert (github.branches()["stable"], git(project, "rev-parse", "stable")) == (start, start)
    assert [each.base for each in github.pulls.values()] == ["stable"] * has_token


def test_a_refused_push_keeps_the_commit_and_the_lease(team, github, lead, project):
    lead()
    (project / "x.txt").write_text("work")
    refusing = hook(project, "pre-push", "exit 1")
    assert (code_of(), segue.lease_show().state, len(subjects(project))) == ("push_failed", "active", 1)
    refusing.unlink()
    assert (segue.close(apply=True).pull_request.number, len(subjects(project))) == (1, 1)


def test_a_read_only_git_folder_is_refused_at_once_unless_nothing_needs_it(team, lead, project, monkeypatch):
    def refuse(dir):
        raise OSError(errno.EROFS, "Read-only file system")

    team.commit("y.txt", "to review")
    lead()
    team.plan(a="")
    (project / "x.txt").write_text("work")
    monkeypatch.setattr(worktree, "TemporaryFile", refuse)  # permissions would not stop root
    for step in (segue.go, lambda: segue.task_claim("a"), segue.review, lambda: segue.close(apply=True)):
        with pytest.raises(segue.SegueError, match=r"Cannot write in .*\.git: Read-only") as raised:
            step()
        assert (raised.value.code, "MCP tools" in raised.value.hint) == ("write_failed", True)
    assert (segue.run_status(), team.calls()) == (None, [])
    (project / "x.txt").unlink()
    assert segue.close(apply=True).applied


def test_a_session_that_did_nothing_only_lets_go(team, github, lead, project):
    lead()
    closed = segue.close(apply=True)
    assert (closed.branch, github.writes(), git(project, "branch", "--show-current")) == (None, [], "main")
    assert segue.next_step().step == "start"


def test_without_a_forge_the_current_branch_is_pushed_and_the_plan_is_kept(team, lead, project, home):
    git(home, "clone", "-q", "--bare", project, "remote.git")
    git(project, "remote", "add", "origin", home / "remote.git")
    lead()
    team.plan(a="", b='depends_on = "a"')
    segue.task_claim("a")
    (project / "x.txt").write_text("work")
    closed = segue.close(apply=True)
    assert (git(home / "remote.git", "rev-parse", "main"), closed.pull_request) == (head(project), None)
    assert "No issue holds what is left of a, b" in closed.warnings[-1]
    lead()
    old = segue.run_status().id
    team.plan(c="")
    assert [task.id for task in segue.go().tasks] == ["c"]
    assert [task.id for task in segue.go(old, dry_run=True).tasks] == ["a", "b"]


def test_a_trunk_takes_no_work_that_only_its_builder_reviewed(team, lead, project):
    lead()
    team.plan(a="")
    branch = segue.go(participants=["claude"]).branch
    assert code_of() == "blocked"
    git(project, "branch", "-D", branch)
    assert (segue.close(apply=True).tasks[0].state, (project / "a.txt").exists()) == ("partly_done", False)


def test_a_conflict_with_the_run_changes_nothing(team, lead, project):
    lead()
    team.plan(a="")
    segue.go()
    (project / "a.txt").write_text("mine")
    assert (code_of(), git(project, "status", "--short")) == ("blocked", "?? a.txt")


def test_only_the_holder_closes_and_only_with_a_conventional_message(team, lead, monkeypatch):
    assert code_of() == "no_lease"
    session_id = lead()
    monkeypatch.delenv("SEGUE_SESSION")
    assert (code_of(), code_of(session_id=session_id, message="Stuff")) == ("not_holder", "usage")
    assert run_json("close", "--session-id", session_id[:8], "--apply")["applied"]


def test_a_session_from_before_journals_leaves_older_files_alone(team, lead, project):
    (project / "older.txt").write_text("the user's")
    os.utime(project / "older.txt", (0, 0))
    (project / f".segue/journals/{lead()}.json").unlink()
    (project / "x.txt").write_text("work")
    closed = segue.close()
    assert (closed.commits[0].files, closed.left_out) == (["x.txt"], ["older.txt"])


def test_with_jira_solved_work_goes_to_review_and_the_rest_is_a_comment(team, github, jira, lead, project):
    solved, left = jira.add_issue("Export"), jira.add_issue("Import")
    lead()
    assert [item.split()[0] for item in sorted(segue.survey(run_gate=False).issues.items)] == [solved, left]
    team.plan(a=f'issue = "{solved.lower()}"', b=f'issue = "{left}"')
    team.builds("[ $TASK = b ] || echo built > a.txt")
    segue.go()
    url = segue.close(apply=True).pull_request.url
    assert [(jira.status(key), jira.links(key)) for key in (solved, left)] == [
        ("In Review", [url]),
        ("In Progress", [url]),
    ]
    assert (len(jira.comments(left)), jira.comments(solved), github.issues) == (1, [], {})


def test_a_key_that_jira_cannot_have_is_refused_first_and_a_missing_one_is_a_warning(team, github, jira, lead, project):
    lead()
    (project / "x.txt").write_text("work")
    for issue, code in (("12", "usage"), ("XYZ-1", "wrong_project")):
        team.plan(a=f'issue = "{issue}"')
        assert (code_of(), github.requests) == (code, [])
    team.plan(a='issue = "ABC-99"')
    assert "ABC-99 was not updated" in str(segue.close(apply=True).warnings)


def test_a_repeat_on_another_branch_pushes_nothing(team, github, lead, project):
    git(project, "branch", "private")
    lead()
    (project / "x.txt").write_text("work")
    refusing = hook(project, "pre-push", "exit 1")
    assert code_of() == "push_failed"
    refusing.unlink()
    git(project, "switch", "-q", "private")
    assert (code_of(), list(github.branches())) == ("blocked", ["main"])
    git(project, "switch", "-q", "-")
    assert segue.close(apply=True).pull_request.number == 1


def test_a_repeat_after_the_merge_only_finishes_the_tracker(team, github, lead, project):
    number = github.add_issue("Bug")
    lead()
    (project / "x.txt").write_text("work")
    github.fail("PATCH", "issues/", Answer(500))
    assert code_of(solves=[str(number)]) == "service_unavailable"
    github.pulls[2].state = "merged"
    segue.close(apply=True, solves=[str(number)])
    assert (len(github.pulls), github.issues[number].state) == (1, "closed")


def test_a_branch_that_follows_another_is_not_guessed_at(team, github, lead, project):
    git(project, "push", "-q", "origin", "main:theirs")
    git(project, "switch", "-qc", "mine", "origin/theirs")
    lead()
    (project / "x.txt").write_text("work")
    assert code_of() == "ambiguous"
    git(project, "branch", "-m", "theirs")
    assert segue.close(apply=True).branch == "theirs"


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
