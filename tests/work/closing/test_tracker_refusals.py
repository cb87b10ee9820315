"""A tracker that will never take an update must not keep the session open."""

import segue


def test_with_issues_turned_off_closing_warns_and_finishes(team, hub, lead):
    solved = hub.add_issue("Export")
    hub.has_issues = False
    lead()
    team.plan(a=f"issue = {solved}", b="")
    team.builds("[ $TASK = b ] || echo built > a.txt")
    segue.go()
    closed = segue.close(apply=True)
    assert "Issues are turned off" in str(closed.warnings)
    assert "No issue holds what is left of b" in str(closed.warnings)
    assert (closed.solved, len(hub.pulls), segue.lease_show().state) == ([], 1, "absent")


def test_a_jira_transition_with_a_required_field_is_a_warning(team, github, jira, lead):
    key = jira.add_issue("Export", status="In Progress")
    jira.required_fields = {"31": "resolution"}
    lead()
    team.plan(a=f'issue = "{key}"')
    segue.go()
    closed = segue.close(apply=True)
    assert "Resolution is required" in str(closed.warnings)
    assert (closed.solved, jira.status(key), segue.lease_show().state) == ([], "In Progress", "absent")
    assert jira.links(key) == [closed.pull_request.url]
