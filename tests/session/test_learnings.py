import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy
from segue.guard.scope import VARIABLE, Bounds
from segue.session import learnings
from segue.session.learnings import best, learn_add, learn_confirm, learn_contradict, learn_list, relevant
from tests.support import git, run, run_json, snapshot

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def pass_days(monkeypatch):
    def advance(days):
        later = time.time() + days * 86_400
        monkeypatch.setattr(time, "time", lambda: later)

    return advance


def test_adding_again_confirms_and_updates():
    first = learn_add("fragile-file", "Cart total", "Rounds twice.", evidence="a red gate", files=["src"], days=9)
    again = learn_add(" Fragile_File", "cart  TOTAL", "Rounds\nonce.")
    assert (first.confidence, again.confidence, again.id) == (0.5, 0.65, first.id)
    assert (again.evidence, again.files, again.days) == ("a red gate", ["src/"], 9)
    assert again.text() == "cart TOTAL (fragile-file): Rounds once."
    assert learn_list() == [again]


def test_confidence_is_capped_and_none_forgets():
    id = learn_add("convention", "names", "Plain ones.").id
    assert [learn_confirm(id[:4]).confidence for _ in range(4)] == [0.65, 0.8, 0.95, 1]
    assert [learn_contradict(id[-4:]).confidence for _ in range(5)] == [0.8, 0.6, 0.4, 0.2, 0]
    assert learn_list() == []


def test_only_confirming_puts_off_the_expiry(pass_days):
    held, doubted = (learn_add("convention", name, "So.").id for name in ("held", "doubted"))
    pass_days(20)
    learn_confirm(held)
    learn_contradict(doubted)
    pass_days(20)
    assert [each.id for each in learn_list()] == [held]
    pass_days(11)
    assert learn_list() == []
    assert learn_add("convention", "held", "So.").confidence == 0.5


def test_the_best_are_the_surest_then_the_newest_and_never_the_doubtful():
    sure, older, newer, doubtful = (learn_add("convention", name, "So.").id for name in "abcd")
    learn_confirm(sure)
    learn_contradict(doubtful)
    assert [each.id for each in best(WorkCopy.at(), 9)] == [sure, newer, older]
    assert [each.id for each in best(WorkCopy.at(), 1)] == [sure]


def test_relevance_is_by_files_then_words_and_conventions_always_apply():
    learn_add("convention", "commits", "Short subjects.")
    learn_add("fragile-file", "src/cart/total.py", "Rounds twice.")
    learn_add("anti-pattern", "mocking", "Hides faults.", files=["tests/**/test_*.py"])
    learn_add("recurring-issue", "invoices", "They are slow.")
    learn_add("recurring-issue", "clock", "The scheduler drifts across a timezone.")

    def subjects(prompt, *scope, **options):
        return [each.subject for each in relevant(WorkCopy.at(), prompt, scope, **options)]

    assert subjects("Print the invoice", "src/cart/") == ["src/cart/total.py", "invoices", "commits"]
    assert subjects("They should make the change", "docs/") == ["commits"]
    assert subjects("Give the scheduler a timezone", "tests/unit/") == ["mocking", "clock", "commits"]
    assert subjects("Print the invoice", "**", limit=2) == ["invoices", "commits"]


def test_worktrees_share_them_and_reading_writes_nothing(project):
    git(project, "worktree", "add", "-q", other := project.parent / "other")
    assert (learn_list(cwd=other), (project / ".segue").exists()) == ([], False)
    added = learn_add("convention", "names", "Plain ones.", files=["main.py"], cwd=other / "src")
    before = snapshot(project.parent)
    assert (learn_list(), added.files) == ([added], ["src/main.py"])
    assert snapshot(project.parent) == before
    assert not (other / ".segue").exists()


def test_secrets_and_escapes_are_not_kept(project):
    token = "ghp_" + "aB3dE5gH7jK9" * 3
    added = learn_add("convention", token, f"Use {token}\x1b]0;x\x07", evidence=token)
    assert "\x1b" not in added.insight
    assert token.encode() not in (project / ".segue/learnings.db").read_bytes()


def test_the_weakest_makes_room(monkeypatch):
    monkeypatch.setattr(learnings, "MAX_KEPT", 2)
    for name in "aabcc":
        learn_add("convention", name, "So.")
    assert [each.subject for each in learn_list()] == ["c", "a"]


def test_racing_writers_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: learn_add("convention", "names", "So."), range(4)))
    assert [each.confidence for each in learn_list()] == [0.95]


def test_a_builder_may_only_read(project, monkeypatch):
    added = learn_add("convention", "names", "So.")
    monkeypatch.setenv(VARIABLE, Bounds(str(project), ["**"]).encoded())
    for change in (
        lambda: learn_add("a", "b", "c"),
        lambda: learn_confirm(added.id),
        lambda: learn_contradict(added.id),
    ):
        with pytest.raises(SegueError, match="builder may not"):
            change()
    assert learn_list() == [added]


@pytest.mark.parametrize(
    "wrong", [{"subject": " "}, {"insight": "x" * 1001}, {"days": 0}, {"files": ["../x"]}, {"files": ["x"] * 21}]
)
def test_bad_input_is_refused(wrong):
    with pytest.raises(SegueError) as caught:
        learn_add(**{"type": "convention", "subject": "names", "insight": "So."} | wrong)
    assert (caught.value.code, learn_list()) == ("usage", [])


def test_an_id_must_be_unique():
    starts = [learn_add("convention", str(number), "So.").id[0] for number in range(17)]
    for id, code in ((max(starts, key=starts.count), "ambiguous"), ("zz", "not_found"), ("", "not_found")):
        with pytest.raises(SegueError) as caught:
            learn_confirm(id)
        assert caught.value.code == code


def test_the_command():
    added = run_json("learn", "add", "convention", "names", "Plain ones.", "--file", "app.py", "--days", "5")
    assert (added["files"], added["days"]) == (["app.py"], 5)
    assert run_json("learn", "confirm", added["id"])["confidence"] == 0.65
    assert run_json("learn", "contradict", added["id"])["confidence"] == 0.45
    assert "names (convention): Plain ones." in run("learn", "list").stdout
