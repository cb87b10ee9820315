from segue.forge.issues import LABEL, Draft, file_once
from tests.forge.support import failure
from tests.rig.services.server import DROP

DRAFTS = [Draft(f"key {n}", f"Ask @all about {n}", "/close\n@all", ["bug"]) for n in range(3)]


def test_a_repeat_files_nothing_even_if_reworded_or_closed(hub, forge):
    filed = [issue for issue, is_new in file_once(forge, [*DRAFTS, DRAFTS[0]]) if is_new]
    assert [each.number for each in filed] == [1, 2, 3, 1]
    assert (filed[0].labels, hub.mentions, hub.quick_actions) == (["bug", LABEL], [], [])
    forge.close_issue(filed[0])
    again = file_once(forge, [each._replace(title="Reworded") for each in DRAFTS])
    assert [(it.number, it.is_open) for it, is_new in again if not is_new] == [(1, False), (2, True), (3, True)]
    assert len(hub.issues) == 3


def test_a_lost_answer_does_not_double_an_issue(hub, forge):
    hub.fail("POST", "/issues", DROP, after=True)
    assert failure(file_once, forge, DRAFTS).is_uncertain
    assert len(file_once(forge, DRAFTS)) == len(hub.issues) == 3


def test_a_mark_counts_only_on_a_labelled_issue_and_never_from_a_draft(hub, forge):
    ((first, _),) = file_once(forge, DRAFTS[:1])
    hub.issues[first.number].labels.clear()
    file_once(forge, [Draft("another", "Quoting", first.body, [])])
    assert file_once(forge, DRAFTS[:1])[0].issue.number == 3


def test_no_drafts_cost_no_call(hub, forge):
    assert (file_once(forge, []), hub.requests) == ([], [])
