"""The guard on Cline's `run_commands`, which takes its commands in several shapes."""

import json

import pytest

from segue.hooks.dispatch import handle


def reply_to(arguments, project):
    (project / "app.py").write_text("edited")
    payload = {"workspaceRoots": [str(project)], "tool_call": {"name": "run_commands", "input": arguments}}
    return handle("cline", "PreToolUse", json.dumps(payload).encode())


@pytest.mark.parametrize(
    "arguments",
    [
        {"commands": ["ls # first", "git reset --hard"]},
        {"commands": ["cd /", "git reset --hard"]},
        {"commands": "git reset --hard"},
        {"commands": [{"command": "git", "args": ["reset", "--hard"]}]},
        {"cmd": "git reset --hard"},
        ["git reset --hard"],
    ],
)
def test_a_reset_empties_the_call(arguments, project):
    reply = reply_to(arguments, project)
    assert (reply["overrideInput"], "guard stopped" in reply["context"]) == ({"commands": []}, True)


def test_harmless_commands_get_no_reply(project):
    assert reply_to({"commands": ["git status", "cat <<EOF\ngit reset --hard\nEOF"]}, project) is None
