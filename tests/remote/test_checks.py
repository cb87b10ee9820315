from segue.core.paths import config_dir
from segue.remote.checks import devin_checks
from tests.remote.jobs import assert_discreet


def not_ok(online):
    checks = devin_checks(online)
    assert_discreet(checks)
    assert all((status == "ok") == (fix is None) for _, status, _, fix in checks)
    return {name: status for name, status, _, _ in checks if status != "ok"}


def test_only_online_calls_devin_and_only_to_list_one(devin):
    assert (not_ok(False), devin.requests) == ({"permissions": "warn"}, [])
    assert not_ok(True) == {"permissions": "warn"}
    assert [(each.method, each.query) for each in devin.requests] == [("GET", {"first": ["1"]})]


def test_it_names_the_permissions_and_the_gaps():
    details = {name: detail for name, _, detail, _ in devin_checks(False)}
    assert "ViewOrgSessions and ManageOrgSessions" in details["permissions"]
    assert details["gaps"].startswith("cannot: coordinate; only by handoff: review, take_context")


def test_each_fault_is_named(devin, monkeypatch):
    monkeypatch.setenv("DEVIN_API_KEY", "cog_planted_wrong")
    assert not_ok(True)["access"] == "fail"
    monkeypatch.delenv("DEVIN_ORG_ID")
    monkeypatch.delenv("SEGUE_DEVIN_REPOSITORIES")
    (config_dir() / "config.toml").write_text('devin.api = "planted"')
    assert not_ok(True) == {"transport": "fail", "credentials": "fail", "repositories": "fail", "permissions": "warn"}
