"""Closing a session, against a loopback forge and a bare remote."""

import errno
import os
import subprocess

import pytest

import segue
from segue.work import worktree
from tests.support import git, run_json
from tests.work.closing.support import code_of, head, subjects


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
    assert (f"Closes #{solved}" in pull.body, f"Closes #{open_}" in pull.body) == (True, False)
    assert {each.title: (each.state, each.labels) for each in hub.issues.values()} == {
        "Export": ("open", ["status:in-progress"]),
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


def test_a_task_keeps_one_carry_over_issue_until_a_later_session_does_it(team, github, lead):
    team.builds("echo broken > a.txt")
    team.plan(a="")
    for script in ("echo broken > a.txt", "echo broken again > a.txt", "echo mended > a.txt"):
        assert [each.state for each in github.issues.values()] in ([], ["open"])
        lead()
        team.builds(script)
        segue.go()
        segue.close(apply=True)
    (carryover,) = github.issues.values()
    assert (carryover.state, any(f"Closes #{carryover.number}" in pull.body for pull in github.pulls.values())) == (
        "open",
        True,
    )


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


def test_a_branch_that_follows_another_is_not_guessed_at(team, github, lead, project):
    git(project, "push", "-q", "origin", "main:theirs")
    git(project, "switch", "-qc", "mine", "origin/theirs")
    lead()
    (project / "x.txt").write_text("work")
    assert code_of() == "ambiguous"
    git(project, "branch", "-m", "theirs")
    assert segue.close(apply=True).branch == "theirs"


def test_older_commits_are_named_on_a_branch_that_the_session_switched_to(team, github, lead, project):
    old = {"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}
    git(project, "branch", "wip", git(project, "commit-tree", "-pHEAD", "-m", "Not ready", "HEAD^{tree}", env=old))
    lead()
    git(project, "switch", "-q", "wip")
    team.commit("x.txt", "work")
    assert [each.partition(". ")[2] for each in segue.close().warnings] == ["They go with it: Not ready"]


def test_an_origin_with_no_branch_gets_a_trunk_first(team, github, lead, project):
    github.git("update-ref", "-d", "refs/heads/main")
    lead()
    (project / "x.txt").write_text("work")
    error = run_json("close", "--apply", status=1)
    assert (error["code"], github.branches(), git(project, "status", "-s")) == ("blocked", {}, "?? x.txt")
    subprocess.run(["sh", "-ec", error["hint"].partition(": ")[2]], check=True)
    assert segue.close(apply=True).pull_request.number == 1


def test_next_tells_of_a_review_that_blocked(team, github, lead, project):
    lead()
    (project / "x.txt").write_text("work")
    pull = segue.close(apply=True).pull_request
    team.reviews("block", "It is wrong")
    segue.review_pull(pull.number, apply=True)
    assert segue.next_step().reason.endswith(f"blocked the last one's pull request: {pull.url}")


def test_a_trunk_takes_no_self_reviewed_work_of_a_task_that_left_the_plan(team, lead, project):
    lead()
    team.plan(a="")
    first = segue.go(participants=["claude"])
    team.plan(a="", b='builder = "pi"')
    segue.go(first.id, participants=["pi", "claude"])
    team.plan(b='builder = "pi"')
    (team.home / "pi").unlink()  # or Pi would review the work of Claude Code now
    merged = segue.go(first.id, merge=True).merged
    assert (merged, code_of(), (project / "a.txt").exists()) == (False, "blocked", False)
