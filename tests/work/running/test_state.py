"""What an earlier Segue stored still opens."""

from string import Template

import segue
from tests.support import FIXTURES, git


def test_a_run_from_before_claims_is_taken_up_and_closed(team, lead, project):
    start = git(project, "rev-parse", "HEAD")
    git(project, "switch", "-qc", "segue/plan-935e2d")
    tip = team.commit("a.txt", "built earlier")
    git(project, "switch", "-q", "main")
    lead()
    team.plan(a="", b='depends_on = "a"')
    stored = Template((FIXTURES / "run-before-claims.json").read_text())
    (project / ".segue/runs").mkdir()
    (project / ".segue/runs/plan-935e2d.json").write_text(stored.substitute(project=project, start=start, tip=tip))
    (project / ".segue/runs/latest").write_text("plan-935e2d")

    assert (segue.run_status().tokens, segue.go().status, team.calls()) == (47, "done", ["claude build", "pi review"])
    segue.close(apply=True)
    assert [(project / name).read_text() for name in ("a.txt", "b.txt")] == ["built earlier", "built\n"]
