import pytest

from segue.core.paths import config_dir
from segue.tracker.queue import tracker_queue
from segue.tracker.updating import tracker_mutate
from tests.rig.services.jira import CLOUD_ID, LOGIN, TOKEN, Jira, problem
from tests.rig.services.server import Answer
from tests.support import run
from tests.tracker.support import refusal


def user_config(text):
    config_dir().mkdir(parents=True, exist_ok=True)
    (config_dir() / "config.toml").write_text(f"[jira]\n{text}\n")


def test_a_site_that_only_the_repository_names_is_not_called(jira, project):
    with Jira() as stranger:
        stranger.configure(project)
        assert refusal(tracker_queue).code == "site_not_allowed"
        assert refusal(tracker_mutate, "ABC-1", claim=True, apply=True).code == "site_not_allowed"
        assert stranger.requests == jira.requests == []


def test_the_user_names_sites_in_any_spelling(jira, monkeypatch):
    monkeypatch.delenv("JIRA_SITE")
    assert refusal(tracker_queue).code == "site_not_allowed"
    user_config(f'sites = ["{jira.url.upper()}/jira/"]')
    assert tracker_queue().items == []
    user_config('sites = ["not a site"]')
    assert refusal(tracker_queue).code == "invalid_settings"


def test_a_repository_cannot_name_a_gateway(jira, project):
    jira.configure(project, gateway=f'"{jira.url}"')
    assert refusal(tracker_queue).code == "invalid_settings"


def test_a_redirect_to_another_origin_is_not_followed(jira):
    with Jira() as stranger:
        jira.fail("GET", "myself", Answer(302, None, {"Location": f"{stranger.url}/rest/api/3/myself"}))
        assert refusal(tracker_queue).code == "service_refused"
        assert stranger.requests == []


@pytest.mark.parametrize("is_variable", [False, True])
def test_a_scoped_token_goes_to_the_gateway_alone(jira, monkeypatch, is_variable):
    with Jira() as gateway:
        jira.is_scoped = gateway.is_scoped = True
        key = gateway.add_issue()
        assert "gateway" in refusal(tracker_queue).hint
        jira.requests.clear()
        monkeypatch.setenv("JIRA_GATEWAY", gateway.url) if is_variable else user_config(f'gateway = "{gateway.url}/"')
        assert tracker_queue().items[0].url == f"{jira.url}/browse/{key}"
        assert [(each.path, "authorization" in each.headers) for each in jira.requests] == [
            ("/_edge/tenant_info", False)
        ]
        assert all(each.path.startswith(f"/ex/jira/{CLOUD_ID}/rest/") for each in gateway.requests)
        jira.fail("GET", "tenant_info", Answer(200, {"cloudId": "../../elsewhere"}))
        assert refusal(tracker_queue).code == "malformed_reply"


def test_credentials_are_trimmed_and_missed(jira, monkeypatch):
    monkeypatch.setenv("JIRA_API_TOKEN", f" {TOKEN}\r\n")
    assert tracker_queue().items == []
    monkeypatch.delenv("JIRA_API_EMAIL")
    error = refusal(tracker_queue)
    assert (error.code, error.message) == ("no_credentials", "Jira needs JIRA_API_EMAIL.")


@pytest.mark.parametrize("status", [200, 400, 401, 403, 500])
def test_no_error_repeats_the_token(jira, status):
    jira.fail("GET", "search", problem(status, f"Got {TOKEN} as {LOGIN}"), times=9)
    error = refusal(tracker_queue)
    assert TOKEN not in repr(error)
    assert LOGIN not in repr(error)


def test_the_token_reaches_no_output_comment_or_file(jira, home):
    key = jira.add_issue(f"Leaked {TOKEN} and {LOGIN}")
    done = [run("tracker", "queue"), run("tracker", "mutate", key, "--comment", f"Was {TOKEN}, {LOGIN}", "--apply")]
    assert [each.returncode for each in done] == [0, 0]
    kept = [path.read_text() for path in home.rglob("*") if path.is_file()]
    everything = "".join([*(each.stdout + each.stderr for each in done), *jira.comments(key), *kept])
    assert "Leaked <REDACTED" in everything
    assert TOKEN not in everything
    assert LOGIN not in everything
