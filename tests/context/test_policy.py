import pytest

import segue
from segue.context.policy import ContextPolicy, policy_of
from segue.core.workcopy import WorkCopy
from tests.context.planted import code_of
from tests.support import run, run_json


@pytest.mark.parametrize(
    ("text", "policy"),
    [
        ("", None),
        ("[context]\n", None),
        ('[context]\nconnection = "team"\n', ContextPolicy("team", False)),
        ('\ufeff[context]\r\nconnection = " Team "\r\nrequired = true\r\n', ContextPolicy("team", True)),
    ],
)
def test_a_policy_is_read(project, text, policy):
    (project / "segue.toml").write_text(text)
    assert policy_of(WorkCopy.at()) == policy


@pytest.mark.parametrize(
    "line", ['connection = "../up"', "required = true", 'connection = "a"\nrequired = "yes"', 'conection = "a"']
)
def test_a_wrong_one_is_refused(project, line):
    (project / "segue.toml").write_text(f"[context]\n{line}\n")
    assert code_of(policy_of, WorkCopy.at()) == "invalid_settings"


def test_init_changes_that_policy_alone(project):
    (file := project / "segue.toml").write_text(before := "# ours\nlease_hours = 3\n")
    (project / "go.mod").touch()
    shown = run("init", "--context-connection", "Team", "--context-required").stdout
    assert "segue init --context-connection Team --context-required --apply" in shown
    assert file.read_text() == before

    done = run_json("init", "--context-connection", "Team", "--context-required", "--apply")
    assert done["context"] == {"connection": "team", "required": True}
    assert file.read_text() == f'{before}\n[context]\nconnection = "team"\nrequired = true\n'
    assert segue.init(context_connection="other", apply=True).context == ContextPolicy("other", True)
    assert run_json("init", "--context-optional", "--apply")["context"] == {"connection": "other", "required": False}
    assert segue.init(["pi"]).context == ContextPolicy("other", False)
    segue.init(without_context=True, apply=True)
    assert file.read_text().strip() == before.strip()


def test_init_refuses_choices_that_make_no_policy(workspace):
    for choice in (
        {"context_required": True},
        {"context_connection": "planted-account@example.com"},
        {"context_connection": "team", "without_context": True},
    ):
        assert code_of(segue.init, cwd=workspace, apply=True, **choice) == "usage"
    assert not segue.init(without_context=True, apply=True, cwd=workspace).changed
    assert not (workspace / "segue.toml").exists()
