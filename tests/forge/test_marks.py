import pytest
from msgspec.structs import replace

from segue.forge import text
from segue.forge.marks import InputMark, Marks, VerdictMark, base_settings, marks_of
from tests.forge.support import failure, only
from tests.rig.services.server import Answer
from tests.support import git

PASS = VerdictMark(1, "a" * 40, "codex", "pass", False, ["claude"], None, "main")
BLOCK = replace(PASS, verdict="block")
INPUT = InputMark(1, "a" * 40, "r1", "available")


@pytest.fixture
def pull(hub, forge, push):
    push("topic")
    return forge.pull(hub.add_pull("topic"))


@pytest.fixture
def post(hub, pull):
    def post(mark, **how):
        kind = "input" if isinstance(mark, InputMark) else "verdict"
        hub.add_comment(pull.number, text.marked(kind, mark, "Words."), **how)

    return post


def commit_settings(project, content, branch="main"):
    (project / "segue.toml").write_bytes(content)
    git(project, "commit", "-qam", "Set rules")
    git(project, "push", "-qf", "origin", f"HEAD:{branch}")


def marks(forge, pull):
    return marks_of(forge, pull, base_settings(forge, pull))


def test_only_whole_marks_of_those_who_may_push_count(hub, forge, pull, post):
    post(BLOCK)
    post(PASS, author="visitor")
    post(PASS, author=None)
    post(PASS, edited=True)
    post(replace(PASS, version=2))
    hub.add_comment(pull.number, f"Quoting:\n{text.marked('verdict', PASS, '')}")
    post(INPUT)
    assert marks(forge, pull) == Marks([BLOCK], [INPUT], False)
    assert len(hub.seen("GET", "/permission|/users")) == 2


def test_listed_authors_replace_writers_and_come_from_the_base(forge, pull, post, project):
    commit_settings(project, b'\xef\xbb\xbf[forge]\r\ntrusted_authors = [" @Robot[bot]"]\r\n')
    commit_settings(project, b'[forge]\ntrusted_authors = ["visitor"]\n', "topic")
    post(BLOCK, author="robot[bot]")
    post(PASS, author="visitor")
    post(PASS)
    assert marks(forge, pull).verdicts == [BLOCK]


@only("github")
def test_an_edited_verdict_does_not_bring_an_older_pass_back(forge, pull, post):
    other = replace(PASS, reviewer="pi")
    post(PASS)
    post(other)
    post(BLOCK, edited=True)
    assert marks(forge, pull).verdicts == [other]
    post(PASS)
    assert marks(forge, pull).verdicts == [other, PASS]


@only("github")
def test_an_edited_input_spoils_until_a_new_one_comes(forge, pull, post):
    post(INPUT)
    post(INPUT, edited=True)
    assert marks(forge, pull).is_input_spoilt
    post(INPUT)
    post(INPUT, edited=True, author="visitor")
    assert marks(forge, pull) == Marks([], [INPUT, INPUT], False)


@only("github")
@pytest.mark.parametrize(
    "content",
    [
        b"[forge",
        b"\xff\xfe[\x00",
        b'[forge]\ntrusted_author = ["a"]',
        b'[Forge]\ntrusted_authors = ["a"]',
        b"a=" + b"[" * 9999,
    ],
    ids=["syntax", "encoding", "key", "section", "nesting"],
)
def test_broken_rules_are_an_error_and_not_the_defaults(forge, pull, project, content):
    commit_settings(project, content)
    error = failure(marks, forge, pull)
    assert (error.code, "main:segue.toml" in error.message) == ("invalid_settings", True)


@only("gitlab")
def test_a_thumbs_up_is_no_edit_and_does_not_hide_an_edit(hub, forge, pull, post):
    for mark in (PASS, INPUT, BLOCK):
        post(mark)
    assert marks(forge, pull) == Marks([PASS, BLOCK], [INPUT], False)
    assert hub.seen("GET", "graphql") == []
    notes = hub.comments[pull.number]
    for note in notes:
        hub.react(pull.number, note.id)
    assert marks(forge, pull) == Marks([PASS, BLOCK], [INPUT], False)

    hub.edit_comment(pull.number, notes[-1].id, text.marked("verdict", PASS, "Words."))
    hub.react(pull.number, notes[-1].id)
    assert marks(forge, pull).verdicts == []


@only("gitlab")
@pytest.mark.parametrize("body", [{"errors": [{"message": "Timeout"}]}, {"data": {"project": None}}])
def test_no_verdict_is_guessed_at_if_gitlab_does_not_say_what_was_edited(hub, forge, pull, post, body):
    post(BLOCK, edited=True)
    hub.fail("GET", "graphql", Answer(200, body))
    assert failure(marks, forge, pull).code == "service_unavailable"
