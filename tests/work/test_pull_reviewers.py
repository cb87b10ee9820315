"""Who else may pass a pull request: two of its builders, a person, or a review service."""

from datetime import UTC, datetime, timedelta

import pytest

import segue
from segue.history.usage.limits import forget_limit, record_limit
from tests.work.test_pulls import github, propose, push  # noqa: F401


@pytest.mark.parametrize("rules", ["", '[forge]\nrequired_reviewers = ["claude", "pi"]'])
def test_two_builders_pass_each_others_work_once_the_limit_is_over(team, github, rules):  # noqa: F811
    team.settle(more=rules)
    _, number = propose(team, github, built_by="claude\nBuilt-by: pi")
    record_limit("claude", datetime.now(UTC) + timedelta(hours=1))
    assert any("by claude, which is limited until" in each for each in segue.review_pull(number, apply=True).warnings)
    assert segue.merge_check(number).state == "pending"

    forget_limit("claude")
    assert [verdict.counts for verdict in segue.review_pull(number, apply=True).verdicts] == [True, True]
    assert (segue.merge_check(number).state, team.calls()) == ("success", ["pi review", "claude review"])


def test_a_persons_approval_counts_by_a_setting_and_only_for_its_head(team, hub):
    team.settle(more="[forge]\ncount_approvals = true")
    _, number = propose(team, hub)
    hub.writers.add("lead")
    hub.add_review(number, "stranger")
    hub.add_review(number, hub.login)
    assert segue.merge_check(number).state == "pending"
    hub.add_review(number, "lead")
    assert segue.merge_check(number).reason == "Approved by lead."
    push(team, content="more")
    assert segue.merge_check(number).state == "pending"


def test_a_review_service_only_advises_and_approvals_do_not_count_by_default(team, github):  # noqa: F811
    team.commit("segue.toml", 'participants = ["claude", "greptile"]')
    push(team)
    _, number = propose(team, github, content="more")
    github.writers.add("lead")
    github.add_review(number, "lead")
    github.add_review(number, "greptile-apps[bot]", "COMMENTED", "1 file reviewed, no comments")
    check = segue.merge_check(number)
    assert (check.state, check.advice) == ("pending", {"greptile": "pass"})
    (verdict,) = segue.review_pull(number, participants=["greptile"]).verdicts
    assert (verdict.reviewer, verdict.counts, team.calls()) == ("greptile", False, [])


def test_a_required_review_service_counts_when_it_is_clear_about_this_head(team, github):  # noqa: F811
    team.settle(more='[forge]\nrequired_reviewers = ["cursor-bugbot"]')
    _, number = propose(team, github)
    github.add_review(number, "cursor[bot]", "COMMENTED", "You are out of credits.")
    github.add_review(number, "cursor", "COMMENTED", "Bugbot reviewed your changes and found no bugs!")
    assert segue.merge_check(number).state == "pending"
    github.add_line_comment(number, "cursor[bot]", "Off by one")
    assert segue.merge_check(number).state == "failure"
    push(team, content="fixed")
    github.add_review(number, "cursor[bot]", "COMMENTED", "Bugbot reviewed your changes and found no bugs!")
    assert segue.merge_check(number).reason == "Passed by cursor-bugbot."
