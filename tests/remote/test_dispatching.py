import threading

import pytest

from segue.core import http
from segue.core.paths import config_dir, data_dir
from segue.remote import devin as client
from segue.remote.inputs import MAX_TEXT
from segue.remote.record import exists
from tests.remote.jobs import ALIAS, TASK, cancel, collect, dispatch, message, refusal, status
from tests.rig.services.devin import REPOSITORY, Devin, problem
from tests.rig.services.server import DROP, Answer
from tests.support import snapshot

CREATE = ("POST", "/sessions$")
LIST = ("GET", "/sessions$")


def test_a_job_is_created_once_with_a_budget_and_no_secrets(devin):
    assert not exists(ALIAS)
    assert dispatch().state == "starting"
    assert dispatch().state == dispatch(f" {ALIAS.upper()} ", repo=REPOSITORY.upper(), provider=None).state == "running"
    (create,) = devin.writes()
    assert exists(ALIAS) and create.body["prompt"].startswith(TASK)
    assert (create.body["repos"], create.body["max_acu_limit"]) == ([REPOSITORY], 10)
    assert create.body["secret_ids"] == create.body["knowledge_ids"] == []
    assert create.body["structured_output_schema"]["required"] == ["request", "summary", "branch", "head"]


def test_named_secrets_are_granted_in_any_order(devin):
    dispatch(secrets=["secret-b", "secret-a"], max_acu_limit=100)
    dispatch(secrets=["secret-a", " secret-b", "secret-a"], max_acu_limit=100)
    (create,) = devin.writes()
    assert (create.body["secret_ids"], create.body["max_acu_limit"]) == (["secret-a", "secret-b"], 100)


def test_a_preview_reads_and_writes_nothing(devin, home, monkeypatch, workspace):
    monkeypatch.delenv("DEVIN_API_KEY")
    (workspace / "segue.toml").write_text("not toml")
    before, unsafe = snapshot(home), {"state_dir": workspace / "jobs", "provider": "devin"}
    previews = [
        dispatch(input_file="missing", apply=False, cwd=workspace, **unsafe),
        message(text=None, input_file="missing", apply=False, cwd=workspace, **unsafe),
        cancel(apply=False, **unsafe),
        collect(apply=False, **unsafe),
        status(dry_run=True, **unsafe),
    ]
    assert {each.state for each in previews} == {"preview"}
    assert (snapshot(home), devin.requests) == (before, [])


@pytest.mark.parametrize(
    "change",
    [{"text": "Other."}, {"repo": "acme/other"}, {"max_acu_limit": 11}, {"secrets": ["s"]}, {"provider": "fake"}],
)
def test_changed_terms_are_refused(devin, change):
    dispatch()
    assert refusal(dispatch, **change) == "job_changed"
    assert len(devin.requests) == 1


@pytest.mark.parametrize("call", [dispatch, status, message, cancel, collect])
def test_a_job_is_never_sought_with_another_provider_organization_or_address(devin, monkeypatch, call):
    dispatch()
    assert refusal(call, provider="fake") == "job_changed"
    with monkeypatch.context() as patch:
        patch.setenv("DEVIN_ORG_ID", "org-other")
        assert refusal(call) == "job_changed"
    with Devin() as other:
        (config_dir() / "config.toml").write_text(f'devin.api = "{other.url}"')
        assert refusal(call) == "job_changed"
    assert (len(devin.requests), other.requests) == (1, [])


def test_the_role_is_decided_before_credentials_file_or_state(devin, workspace, monkeypatch):
    dispatch()
    (workspace / "segue.toml").write_text("[roles.devin]\nbuilder = false")
    assert refusal(message, cwd=workspace) == "role_ineligible"
    with monkeypatch.context() as patch:
        patch.delenv("DEVIN_API_KEY")
        broken = {"provider": "devin", "text": None, "input_file": "missing", "state_dir": workspace, "cwd": workspace}
        assert refusal(dispatch, **broken) == refusal(message, **broken) == "role_ineligible"
    monkeypatch.chdir(workspace)
    monkeypatch.delenv("SEGUE_DEVIN_REPOSITORIES")
    assert (status().state, collect().state, cancel().state) == ("running", "running", "terminated")


def test_only_the_user_allows_a_repository(devin, workspace, monkeypatch):
    monkeypatch.setenv("SEGUE_DEVIN_REPOSITORIES", f"{REPOSITORY}-2, acme/other")
    assert refusal(dispatch) == "repository_not_allowed"
    (workspace / "segue.toml").write_text(f'[devin]\nrepositories = ["{REPOSITORY}"]')
    assert refusal(dispatch, cwd=workspace) == "invalid_settings"
    assert not devin.requests and not exists(ALIAS)
    settings = config_dir() / "config.toml"
    plain = settings.read_text()
    settings.write_text(f'{plain}repositories = ["acme/*"]')
    assert refusal(dispatch) == "invalid_settings"
    settings.write_text(f'{plain}repositories = [" {REPOSITORY.upper()}"]')
    assert dispatch().state == "starting"
    settings.write_text(plain)
    assert refusal(message) == "repository_not_allowed"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DEVIN_API_KEY", " "),
        ("DEVIN_API_KEY", "cog_planted_wrong"),
        ("DEVIN_API_KEY", "cog_planted\nkey"),
        ("DEVIN_ORG_ID", ""),
        ("DEVIN_ORG_ID", "org-planted/../x"),
        ("DEVIN_ORG_ID", "org-planted-other"),
    ],
)
def test_bad_credentials_leave_the_alias_free(devin, monkeypatch, name, value):
    with monkeypatch.context() as patch:
        patch.setenv(name, value)
        assert refusal(dispatch) == "unauthorized"
    assert (dispatch().state, len(devin.sessions)) == ("starting", 1)


@pytest.mark.parametrize(("code", "error"), [(400, "service_refused"), (422, "service_refused"), (429, "rate_limited")])
def test_a_plain_refusal_is_not_retried_and_leaves_the_alias_free(devin, code, error):
    devin.fail(*CREATE, problem(code, TASK, **{"Retry-After": "0"}))
    assert (refusal(dispatch), len(devin.requests)) == (error, 1)
    assert (dispatch(text="Mended.").state, len(devin.sessions)) == ("starting", 1)


def test_a_refused_connection_leaves_the_alias_free(devin):
    with Devin() as stopped:
        (config_dir() / "config.toml").write_text(f'devin.api = "{stopped.url}"')
    assert (refusal(dispatch), exists(ALIAS)) == ("service_unavailable", False)


DOUBTFUL = [
    DROP,
    problem(500),
    problem(503),
    problem(408),
    problem(409),
    Answer(303, None, {"Location": "/elsewhere"}),
    Answer(200, b"<html>"),
    Answer(200, {"status": "new"}),
    Answer(200, {"session_id": "../other"}),
]


@pytest.mark.parametrize("answer", DOUBTFUL)
@pytest.mark.parametrize(("happened", "reason"), [(True, "working"), (False, "no_match")])
def test_a_doubtful_create_is_only_ever_looked_for(devin, answer, happened, reason):
    devin.fail(*CREATE, answer, after=happened)
    assert dispatch()[2:5] == ("uncertain", "reply_lost", "status")
    assert (dispatch().reason, status().reason, len(devin.writes())) == (reason, reason, 1)


def test_a_create_that_times_out_is_recovered(devin, monkeypatch):
    given_up, created = threading.Event(), threading.Event()
    devin.fail(*CREATE, lambda _: (created.set(), given_up.wait(), DROP)[-1], after=True)
    with monkeypatch.context() as patch:
        patch.setattr(http, "SECONDS", 0.3)
        assert dispatch().reason == "reply_lost"
    given_up.set()
    created.wait()
    assert (status().state, len(devin.writes())) == ("running", 1)


@pytest.fixture
def lost(devin):
    devin.fail(*CREATE, DROP, after=True)
    dispatch()
    yield devin.sessions[0]
    assert len(devin.writes()) == 1


def test_a_job_that_is_listed_late_is_found_then(devin, lost):
    lost.is_listed = False
    assert status()[2:5] == ("uncertain", "no_match", "inspect_provider")
    assert refusal(message) == refusal(cancel) == "job_uncertain"
    assert collect().counters.collected == 0
    lost.is_listed = True
    assert status().state == "running"


@pytest.mark.parametrize("prefix", ["", "devin-"])
def test_an_ignored_filter_is_paged_through(devin, lost, prefix):
    devin.filters_tags, devin.page_size, devin.id_prefix = False, 2, prefix
    for number in range(6):
        devin.add(f"{lost.tags[0]}-{number}").set("error")
    devin.sessions.insert(4, lost)  # it moved between pages, so it is listed twice
    assert (status().state, len(devin.seen(*LIST))) == ("running", 4)


def test_a_second_match_on_a_later_page_is_uncertain(devin, lost):
    devin.page_size = 1
    devin.add(*lost.tags)
    assert status()[2:4] == dispatch()[2:4] == ("uncertain", "several_matches")


def test_an_archived_job_is_found(devin, lost):
    devin.lists_archived, lost.is_archived = False, True
    assert status().state == "archived"


def test_one_match_in_an_endless_listing_proves_nothing(devin, lost):
    devin.filters_tags, devin.page_size = False, 1
    for _ in range(client.MAX_PAGES):
        devin.add()
    assert (status().reason, len(devin.seen(*LIST))) == ("listing_incomplete", client.MAX_PAGES)


@pytest.mark.parametrize(
    "answer",
    [
        Answer(200, {"items": [], "has_next_page": True}),
        Answer(200, {"items": [], "end_cursor": "again"}),
        Answer(200, {"items": [{"session_id": "untagged"}]}),
        Answer(200, b"\xff"),
        problem(502),
        problem(429),
        DROP,
    ],
)
def test_a_broken_listing_is_uncertain_until_it_works(devin, lost, answer):
    devin.fail(*LIST, answer, times=99)
    assert status()[2:4] == ("uncertain", "listing_incomplete")
    devin._faults.clear()
    assert status().state == "running"


def test_a_key_that_cannot_list_is_named_as_the_cause(devin, lost):
    devin.fail(*LIST, problem(403))
    assert refusal(status) == "unauthorized"


def test_a_task_is_the_same_however_it_was_saved(devin, tmp_path):
    (tmp_path / "task.txt").write_bytes("\ufeffCafé,\r\nthen 项目.\r\n\r\n".encode())
    dispatch(input_file="task.txt", cwd=tmp_path)
    assert dispatch(text="Cafe\u0301, \nthen 项目.").state == "running"
    assert devin.sessions[0].texts[0].startswith("Café,\nthen 项目.\n\n---")


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b" \n", "usage"),
        (TASK.encode("utf-16"), "unreadable"),
        (TASK.encode("utf-16-le"), "unreadable"),
        (b"x" * (MAX_TEXT + 1), "too_large"),
    ],
    ids=["blank", "utf-16", "no mark", "large"],
)
def test_a_file_that_is_no_task_is_refused(devin, tmp_path, content, code):
    (tmp_path / "task.txt").write_bytes(content)
    assert (refusal(dispatch, input_file=tmp_path / "task.txt"), devin.requests) == (code, [])


@pytest.mark.parametrize(
    ("options", "code"),
    [
        *(({"max_acu_limit": each}, "usage") for each in (0, 101, True, 1.5)),
        *(({"alias": each}, "usage") for each in (" ", "planted\nalias", "planted" * 40, "planted\udcff")),
        *(({"repo": each}, "usage") for each in ("planted", "https://example.com/acme/planted", "acme/planted x")),
        ({"provider": "planted"}, "usage"),
        ({"secrets": ["planted=value"]}, "usage"),
        ({"text": None}, "usage"),
        ({"text": TASK, "input_file": "task.txt"}, "usage"),
        ({"text": "planted\udcff"}, "unreadable"),
        ({"input_file": TASK}, "unreadable"),
        ({"input_file": "."}, "unreadable"),
        ({"state_dir": "relative"}, "unsafe_path"),
    ],
)
def test_bad_input_is_refused_without_being_repeated(devin, options, code):
    assert (refusal(dispatch, **options), devin.requests) == (code, [])


def test_nothing_is_sent_unless_the_intent_can_be_kept_safely(devin, workspace):
    assert refusal(dispatch, state_dir=workspace / "jobs") == "unsafe_path"
    dispatch()
    (record,) = (data_dir() / "jobs").glob("*.json")
    record.chmod(0o640)
    assert refusal(dispatch) == refusal(status) == "unsafe_path"
    record.chmod(0o600)
    record.write_bytes(record.read_bytes().replace(b"starting", b"planted"))
    assert (refusal(dispatch), len(devin.requests)) == ("unreadable", 1)


@pytest.mark.parametrize("call", [status, message, cancel, collect])
def test_an_unknown_alias_leaves_no_file(home, call):
    assert (refusal(call), snapshot(home)) == ("not_found", {})
