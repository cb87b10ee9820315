import pytest

from segue.tracker.updating import tracker_mutate
from tests.rig.services.jira import GLOBAL, LINEAR
from tests.rig.services.server import DROP
from tests.tracker.support import refusal, states, sync

NAMINGS = pytest.mark.parametrize("names", [(21, "31"), ("start WORK", "Ask for review"), ("in progress", "In Review")])
WORKFLOWS = pytest.mark.parametrize("workflow", [LINEAR, GLOBAL], ids=["linear", "global"])


def move(key, milestone):
    return tracker_mutate(key, transition=milestone, apply=True)


@NAMINGS
@WORKFLOWS
def test_each_milestone_is_reached_once(jira, project, names, workflow):
    jira.configure(project, names)
    jira.workflow, key = workflow, jira.add_issue()
    for milestone, status in (("in_progress", "In Progress"), ("ready_for_review", "In Review")):
        assert states(move(key, milestone)) + states(move(key, milestone)) == ["done", "already"]
        assert jira.status(key) == status
    assert len(jira.writes()) == 2


@NAMINGS
@WORKFLOWS
def test_pr_sync_never_goes_back(jira, project, names, workflow):
    jira.configure(project, names)
    jira.workflow = workflow
    for status in ("In Review", "QA", "Done"):
        key = jira.add_issue(status=status)
        assert sync(key, is_draft=True).status == sync(key).status == status
    assert jira.seen("POST", "transitions") == []


@NAMINGS
@pytest.mark.parametrize(("workflow", "moves"), [(LINEAR, 2), (GLOBAL, 1)])
def test_a_new_issue_gets_to_review_by_the_shortest_way(jira, project, names, workflow, moves):
    jira.configure(project, names)
    jira.workflow, key = workflow, jira.add_issue()
    assert states(sync(key, apply=False)) == ["planned"] * (1 + moves)
    assert states(sync(key)) == ["done"] * (1 + moves)
    assert states(sync(key)) == ["already"] * 2
    assert (jira.status(key), len(jira.seen("POST", "transitions"))) == ("In Review", moves)


def test_a_transition_done_elsewhere_is_skipped_and_does_not_hold_up_the_next(jira, project):
    jira.configure(project, ("21", "31"))
    key = jira.add_issue(status="In Progress")
    assert states(move(key, "in_progress")) == ["skipped"]
    assert sync(key).status == "In Review"


def test_mutate_takes_an_issue_back_for_rework_but_never_reopens_it(jira):
    jira.workflow = GLOBAL
    assert move(jira.add_issue(status="In Review"), "in_progress").status == "In Progress"
    assert refusal(move, jira.add_issue(status="Done"), "in_progress").code == "transition_unavailable"


@pytest.mark.parametrize(("status", "milestone"), [("To Do", "in_progress"), ("In Progress", "ready_for_review")])
def test_a_misspelt_transition_lists_those_on_offer_and_stops_the_claim(jira, project, status, milestone):
    jira.configure(project, ("Doing" if status == "To Do" else "In Progress", "99"))
    error = refusal(tracker_mutate, jira.add_issue(status=status), claim=True, transition=milestone, apply=True)
    assert error.code == "transition_unavailable"
    assert ('21 "Start work" (to In Progress)' if status == "To Do" else '31 "Ask for review"') in error.hint
    assert jira.writes() == []


def test_a_name_with_two_targets_is_ambiguous(jira, project):
    jira.configure(project, ("Start work", None))
    jira.workflow = LINEAR | {"51": ("Start work", None, "QA")}
    assert refusal(move, jira.add_issue(), "in_progress").code == "ambiguous"


def test_only_configured_milestones_are_used(jira, project):
    jira.configure(project, ("21", None))
    key = jira.add_issue()
    assert refusal(move, key, "ready_for_review").code == "invalid_settings"
    assert states(sync(key)) == ["done", "skipped"]
    assert jira.status(key) == "To Do"


@NAMINGS
@WORKFLOWS
@pytest.mark.parametrize(("moved_to", "reply"), [("QA", None), ("Done", None), ("QA", DROP)])
def test_a_transition_is_done_although_an_automation_moves_the_issue_on(
    jira, project, names, workflow, moved_to, reply
):
    jira.configure(project, names)
    jira.workflow = workflow
    key = jira.add_issue(status="In Progress")

    def automation(_request):
        jira.issues[key].status = moved_to
        return reply

    jira.fail("POST", "transitions$", automation, after=True)
    assert states(move(key, "ready_for_review")) + states(move(key, "ready_for_review")) == ["done", "already"]
    assert (jira.status(key), len(jira.writes())) == (moved_to, 1)
