import shutil
from datetime import UTC, datetime, timedelta

from segue.work.discovery import discover
from tests.support import git

TOKEN = "ghp_" + "aB3dE5gH7jK9" * 3


def test_stale_issues_and_failing_ci(hub, project):
    for title, days in (("Old", 40), ("Fresh", 2), ("Also fresh", 1)):
        hub.add_issue(title, updated_at=datetime.now(UTC) - timedelta(days))
    hub.set_ci(pushed := git(project, "rev-parse", "HEAD"), "failed", "unit")
    git(project, "commit", "-qm", "Not pushed", "--allow-empty")
    result = discover()
    assert [(each.probe, each.severity, each.file) for each in result.findings] == [
        ("ci", "high", None),
        ("stale-issue", "low", None),
    ]
    assert (pushed[:7] in result.findings[0].title, result.findings[1].title) == (True, "Issue 1 is stale: Old")
    assert (result.skipped, hub.writes(), discover(since="HEAD").findings) == ([], [], [])
    hub.set_ci(pushed, "passed", "unit")
    assert discover("ci").findings == []


def test_a_forge_that_refuses_is_noted_and_skipped(hub, project, monkeypatch):
    (project / "a.py").write_text("# TODO: x\n")
    monkeypatch.setenv(hub.token_variable, "a-wrong-one")
    result = discover()
    assert ([note.partition(":")[0] for note in result.skipped], len(result.findings)) == (["ci", "issues"], 1)


def test_confirmed_findings_are_filed_once_as_text(hub, project):
    (project / "a.py").write_text(f"x = '{TOKEN}'  # TODO: ask @someone about {TOKEN}\n")
    report = {"file": "app.py", "line": 1, "severity": "medium", "title": "/close", "detail": "```\n/close\n@all"}
    ids = [each.id for each in discover(add=[report]).findings]
    preview = discover(confirm=ids)
    assert (preview.applied, [each.number for each in preview.issues], hub.writes()) == (False, [None] * 3, [])
    assert [each.number for each in discover(confirm=ids, apply=True).issues] == [1, 2, 3]
    assert [(each.state, each.issue) for each in discover().findings] == [("filed", 1), ("filed", 2), ("filed", 3)]
    assert set(hub.issues[1].labels) == {"discovery", "priority::critical", "area:security", "from:segue"}
    assert "a.py:1" in hub.issues[1].body
    assert (TOKEN[4:12] in str(hub.issues), hub.mentions, hub.quick_actions) == (False, [], [])

    shutil.rmtree(project / ".segue")  # as in another clone
    hub.issues[1].state = "closed"
    assert (discover(confirm=ids[:1], apply=True).findings[0].issue, len(hub.issues)) == (1, 3)
