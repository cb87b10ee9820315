"""A task's diff hides every secret that the whole file would hide, even where a hunk has only a part of the secret."""

import base64
import random

import pytest

from segue.core.workcopy import WorkCopy
from segue.work.plan import Task
from segue.work.running import state
from segue.work.running.task_diff import task_diff
from tests.support import git

RANDOM = random.Random(1)
KEY_LINES = ["M" + base64.b64encode(RANDOM.randbytes(48)).decode()[1:] for _ in range(51)]
TOKEN = "ghp_" + "k7Qx2LmP9vTz4RbN8cWy3HdF6jSa1GeU5oXi"
FILLER = [f"    step({number})" for number in range(8)]


def key_file(lines):
    return ["-----BEGIN " + "PRIVATE KEY-----", *lines, "-----END " + "PRIVATE KEY-----"]


def diff_between(project, old_lines, new_lines):
    """Save a run whose one task changed a file from `old_lines` to `new_lines`, and return that task's diff."""
    for lines in (old_lines, new_lines):
        (project / "settings").write_text("\n".join(lines) + "\n")
        git(project, "add", ".")
        git(project, "commit", "-qm", "Change the settings")
    base, head = git(project, "rev-parse", "HEAD~", "HEAD").split()
    progress = state.TaskProgress(Task("task", "Change"), wave=1, stage="done", base=base, head=head)
    run = state.RunState(state.VERSION, "run-1", None, "main", base, head, state.Options(), [progress], "done")
    state.make_latest(WorkCopy.at(project), run)
    return task_diff("run-1", "task", cwd=project)


@pytest.mark.parametrize(
    "new_key",
    [[*KEY_LINES[:25], KEY_LINES[50], *KEY_LINES[26:50]], KEY_LINES[:0:-1]],
    ids=["one line in the middle", "every line"],
)
def test_no_line_of_a_changed_private_key_is_shown(project, new_key):
    patch = diff_between(project, [*key_file(KEY_LINES[:50]), *FILLER, "old"], [*key_file(new_key), *FILLER, "new"])
    assert [line for line in KEY_LINES if line[:20] in patch] == []
    assert patch.endswith("\n-old\n+new")


def test_a_value_is_hidden_when_the_line_above_names_it_a_password(project):
    name = "  - name: DB_PASSWORD"
    patch = diff_between(project, [name, "    value: hunter2xyz9"], [name, "    value: hunter3xyz8"])
    assert patch.endswith("\n-    value: <REDACTED:password>\n+    value: <REDACTED:password>")


def test_a_hunks_heading_does_not_quote_half_a_token(project):
    long_line = f"def connect(host, port, user, database, timeout, retries, a='{TOKEN}'):"
    patch = diff_between(project, [long_line, *FILLER, "    old"], [long_line, *FILLER, "    new"])
    assert TOKEN[:12] not in patch
    assert patch.endswith("\n     step(7)\n-    old\n+    new")


def test_an_added_secret_is_hidden_and_the_other_lines_stay(project):
    git(project, "config", "diff.suppressBlankEmpty", "true")
    patch = diff_between(project, ["-- a\r", "", "b\f"], ["", "b\f", f"token = {TOKEN}", "++ c"])
    rows = patch.partition("\n@@")[2].split("\n")[1:]
    assert rows == ["--- a\r", " ", " b\f", "+token = <REDACTED:gh_tok>", "+++ c"]
