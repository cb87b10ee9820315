"""With only two tools, each reviews the other's work."""

from datetime import UTC, datetime, timedelta

import pytest

import segue
from segue.core.paths import state_dir
from segue.core.workcopy import WorkCopy
from segue.history.usage.limits import forget_limit, record_limit
from segue.work.checking.verdicts import Verdict
from segue.work.running import state
from tests.support import git, run_json

# Claude Code writes a file and dies, and Pi finishes the task.
FAILOVER = "echo $TURN > part$TURN.txt; [ $TURN != 1 ] || kill -9 $PPID"


@pytest.fixture
def reset():
    return (datetime.now(UTC) + timedelta(hours=2)).replace(microsecond=0)


def test_after_a_failover_both_builders_review_and_the_run_is_merged(team):
    team.builds(FAILOVER)
    assert segue.run("Do", merge=True).merged
    assert team.calls() == ["claude build", "pi build", "claude review", "pi review"]


def test_the_second_reviewers_block_goes_back_to_the_builder(team, home):
    team.builds(FAILOVER)
    team.reviews("block", "Wrong total")
    (home / "verdict").rename(home / "block")
    choose = "if [ $(grep -c review ~/calls) = 2 ]; then cp ~/block ~/verdict; else cp ~/pass ~/verdict; fi"
    team.reviews("pass", script=choose)
    (home / "verdict").rename(home / "pass")
    run = segue.run("Do", merge=True)
    assert (run.merged, run.tasks[0].round) == (True, 2)
    assert team.calls()[-3:] == ["pi build", "claude review", "pi review"]


def test_a_limited_reviewer_is_named_with_its_reset_and_reviews_later(team, reset):
    def limit_claude_once_it_has_built(run):
        if team.calls():
            record_limit("claude", reset)

    team.builds(f"[ $TURN = 1 ] || until test -f {state_dir()}/limits/claude.json; do sleep 0.05; done; {FAILOVER}")
    run = segue.run("Do", merge=True, on_progress=limit_claude_once_it_has_built, max_minutes=0.5)
    assert (run.status, run.merged, run.resume_at) == ("done", False, reset)
    assert f"a review by claude, which is limited until {reset.astimezone():%Y-%m-%d %H:%M}" in run.reason
    forget_limit("claude")
    assert segue.go(merge=True).merged
    assert team.calls()[2:] == ["pi review", "claude review"]


def test_what_a_late_review_blocks_is_fixed_by_a_note_and_then_merged(team, project):
    team.builds(FAILOVER)
    segue.run("Add export", review=False)
    saved = state.latest(WorkCopy.at(project))
    saved.options.review = True
    saved.tasks[0].verdict = Verdict("pass", saved.tip, saved.start, "pi", None, False, False, "", [])
    state.save(WorkCopy.at(project), saved)  # as if Claude Code had been limited when its review was due

    team.reviews("block", "Wrong total")
    assert segue.go(merge=True).reason.endswith(f'segue go {saved.id} --note "Fix what the review found"')
    team.reviews("pass")
    assert segue.go(note="Fix what the review found").merged
    assert "Wrong total" in team.told("claude", "build")
    assert git(project, "log", "-2", "--format=%s").splitlines() == ["Fix what the review found", "Add export"]
    with pytest.raises(segue.SegueError, match="is done"):
        segue.go(note="More")


def test_a_sole_builders_own_review_still_does_not_count(team):
    run = segue.run("Do", merge=True, participants=["claude"])
    assert (run.merged, team.calls()) == (False, ["claude build", "claude review"])


@pytest.mark.parametrize(
    ("settings", "stuck"),
    [
        ('participants = ["claude", "pi"]', None),
        ('participants = ["claude", "greptile"]', "claude"),
        ('participants = ["claude", "pi"]\nmerge_authority = ["pi"]', "pi"),
    ],
)
def test_plan_check_and_doctor_warn_where_no_review_could_count(team, settings, stuck):
    team.commit("segue.toml", settings)
    team.plan(a="")
    warnings = run_json("plan", "check")["warnings"]
    (roles,) = (check for check in segue.doctor().checks if check[:2] == ("repository", "roles"))
    assert [f"for work by {stuck}," in warning for warning in warnings] == ([True] if stuck else [])
    assert roles.status == ("warn" if stuck else "ok")
