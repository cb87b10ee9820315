"""A packet in a run, a review and a pull request."""

import pytest

import segue
from segue.context import packets
from segue.context.attaching import context_attach
from segue.context.connecting import context_connect, context_disconnect
from segue.context.delivering import context_deliver, context_feedback
from segue.context.preparing import context_prepare
from tests.context.planted import ALIAS, EXCERPT, WORK_ITEM, assert_discreet
from tests.support import ClaudeFile, git, run, snapshot


@pytest.fixture
def informed(team, lead, project):
    def start(allow=("claude", "pi"), required=False, prepare=True):
        team.settle(more=f'[context]\nconnection = "{ALIAS}"\nrequired = {str(required).lower()}')
        context_connect("history", allow=list(allow))
        ClaudeFile(project).turn(f"What did we decide for {WORK_ITEM}?", f"{EXCERPT}.")
        lead(work_item=WORK_ITEM)
        team.plan(a="")
        if prepare:
            context_prepare()

    return start


def expire(monkeypatch):
    monkeypatch.setattr(packets.Packet, "is_expired", lambda packet: True)


def test_builder_and_reviewers_share_the_packet_and_none_of_it_gets_out(team, hub, informed, project, monkeypatch):
    informed()
    team.plan(a="", b='depends_on = "a"')
    team.builds("echo $TURN > $TASK.txt", answer="The quokka rule is in")
    team.reviews(
        "block",
        "It breaks the numbat rule",
        script="[ $(grep -c review ~/calls) = 1 ] || sed -i s/block/pass/ ~/verdict",
    )
    shown = [run("go"), run("close", "--apply"), run("review", "--pr", 1, "--apply"), run("merge-check", "--pr", 1)]
    assert [each.returncode for each in shown] == [0, 0, 0, 0], shown

    built = team.told("claude", "build")
    assert (built.count(EXCERPT), "numbat rule" in built, "quokka rule" in built) == (3, True, True)
    assert team.told("pi", "review").count(EXCERPT) == len(team.calls()) - 3 == 4
    files = (each for path, each in snapshot(project).items() if "objects" not in path.parts)
    assert_discreet(str([shown, hub.requests, list(files), git(project, "log", "--all", "-p")]))


def test_a_new_packet_or_head_needs_a_new_review_and_an_outage_passes_only_if_optional(team, hub, informed, project):
    informed()
    git(project, "switch", "-qc", "topic")
    team.commit("x.txt", "work", "feat: work\n\nBuilt-by: claude")
    git(project, "push", "-q", "origin", "topic")
    number = hub.add_pull("topic")
    team.reviews("pass", "Mind the numbat rule")

    def reviewed():
        before = segue.merge_check(number).state
        segue.review_pull(number, apply=True)
        return before, segue.merge_check(number).state

    context_attach(number, apply=True)
    assert reviewed() == ("pending", "success")
    assert "numbat rule" in context_feedback("pi").text
    context_prepare(refresh=True)
    assert "new packet" in segue.merge_check(number).reason
    context_attach(number, apply=True)
    assert reviewed() == ("pending", "success")
    team.commit("x.txt", "more")
    git(project, "push", "-q", "origin", "topic")
    with pytest.raises(segue.SegueError, match="earlier head"):
        reviewed()
    context_attach(number, unavailable=True, apply=True)
    assert (reviewed(), team.told("pi", "review").count(EXCERPT)) == (("pending", "success"), 2)
    git(project, "switch", "-q", "main")
    team.settle(more=f'[context]\nconnection = "{ALIAS}"\nrequired = true')
    assert segue.merge_check(number).state == "pending"


def test_a_reviewer_that_is_not_allowed_sees_only_the_code(team, informed):
    informed(allow=["claude"])
    assert segue.go().tasks[0].verdict.reviewer == "pi"
    assert (EXCERPT in team.told("claude", "build"), EXCERPT in team.told("pi", "review")) == (True, False)


def test_required_context_keeps_the_work_from_those_who_may_not_have_it(team, informed):
    informed(allow=["claude"], required=True)
    assert segue.go(participants=["pi", "claude"]).status == "done"
    assert team.calls() == ["claude build", "claude review"]


@pytest.mark.parametrize("outage", [expire, lambda _: context_disconnect()])
def test_an_optional_outage_leaves_work_usable(outage, team, informed, monkeypatch):
    informed()
    outage(monkeypatch)
    assert (segue.go().status, EXCERPT in team.told("claude", "build")) == ("done", False)


def test_required_context_pauses_only_the_work_that_depends_on_it(team, informed, lead):
    informed(required=True, prepare=False)
    segue.survey(run_gate=False)
    assert segue.next_step().command.startswith("segue context prepare")
    with pytest.raises(segue.SegueError, match="requires context"):
        segue.go()
    lead(force_lease=True)
    assert segue.go().status == "done"


def test_losing_required_context_in_a_run_pauses_it_before_the_review(team, informed):
    informed(required=True)
    team.builds(f"echo built > a.txt; SEGUE_TASK= segue context disconnect --connection {ALIAS}")
    result = segue.go()
    assert (result.status, result.tasks[0].stage, team.calls()) == ("paused", "reviewing", ["claude build"])


def test_the_brief_says_only_that_a_work_item_was_selected(team, informed, project):
    informed(prepare=False)
    brief = segue.session_show()
    assert (brief["context"]["work_item_selected"], brief["context"]["readiness"]) == (True, "ready")
    assert [each.status for each in segue.doctor().checks if each.name == "context"] == ["ok"]
    assert_discreet(str([brief, snapshot(project / ".segue")]))
    done = run("session", "start", "--host", "claude", "--no-lease", "--work-item", WORK_ITEM)
    assert done.returncode == 2
    assert_discreet(done.stderr)


def test_a_run_that_had_required_context_does_not_go_on_without_its_session(team, informed):
    informed(required=True)
    segue.task_claim("a")
    assert EXCERPT in context_deliver(cwd=segue.run_status().tasks[0].worktree).text
    segue.task_release("a")
    segue.lease_release()
    with pytest.raises(segue.SegueError, match="requires the context"):
        segue.go()


def test_marked_text_gets_into_no_commit_and_no_other_tool_s_prompt(team, informed, project, home):
    informed(allow=["claude"])
    (home / "marked").write_text(marked := context_deliver().text)
    team.builds("[ $TURN = 1 ] && cp ~/marked a.txt || echo clean > a.txt")
    assert segue.run(f"Fix this: {marked}").tasks[0].round == 2
    assert_discreet(str([team.told("pi", "review"), snapshot(project / ".segue"), git(project, "log", "--all", "-p")]))
    team.commit("x.txt", "work", f"feat: work\n\n{marked}")
    with pytest.raises(segue.SegueError, match="private context"):
        segue.close(apply=True, allow_secrets=True)


@pytest.mark.parametrize("variables", [{"CLAUDECODE": "1", "CODEX_THREAD_ID": "1"}, {"SEGUE_TASK": '[".", []]'}])
def test_an_agent_that_cannot_be_told_gets_nothing(variables, team, informed, monkeypatch):
    informed(allow=["claude"])
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(segue.SegueError, match="cannot tell which"):
        context_deliver()


def test_an_optional_packet_that_goes_during_the_review_costs_no_verdict(team, informed):
    informed()
    team.reviews("pass", "The numbat rule", script=f"segue context disconnect --connection {ALIAS}")
    result = segue.go()
    assert result.status == "done"
    assert_discreet(str(result))


def test_a_pull_request_waits_for_context_that_only_the_session_requires(team, hub, informed, project):
    git(project, "switch", "-qc", "topic")
    informed(required=True)
    number = hub.add_pull("topic")
    with pytest.raises(segue.SegueError, match="requires its context"):
        segue.review_pull(number)
