"""One home for all the board's tests of refusals. It holds secrets, private context, and text that looks like code."""

import base64
import shutil
import subprocess
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from segue.board.addresses import project_key
from segue.conversation.private import private
from segue.core.workcopy import WorkCopy
from segue.work.checking.gate import Check, Gate
from segue.work.plan import Task
from segue.work.running import state
from tests.rig.browser import running_board
from tests.support import ClaudeFile, answer, call, git, picture

SECRET = "ghp_" + "k7Qx2LmP9vTz4RbN8cWy3HdF6jSa1GeU5oXi"
VARIABLE_SECRET = "w8Zq-only-the-environment-knows-4471"
KEY_BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
PRIVATE_KEY = "\n".join(
    ["-----BEGIN " + "PRIVATE KEY-----", KEY_BODY, KEY_BODY[::-1], "-----END " + "PRIVATE KEY-----"]
)
PRIVATE_FACT = "zanzibar merger"
JOB_ALIAS = "a-private-alias"
JOB_SUMMARY = "what the hosted builder said"
UNTRACKED = "never committed"
MARKUP = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>window.ran=1</script></svg>'
MARKDOWN = f"""\
{MARKUP}

[script](javascript:window.ran=1) [spelled](JaVa&#83;cript:window.ran=1) [data](data:text/html,hello)
[file](file:///notes.txt) [board](/static/board.js) [local](http://127.0.0.1:1/x) [page](https://example.com/docs)

![a remote picture](https://example.com/pixel.png)

```"><script>window.ran=1</script>
{MARKUP}
```
"""


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """The board of a home with one project, one conversation of each kind, and one run."""
    home = tmp_path_factory.mktemp("board").resolve()
    project = _project(home)
    leaks = f"token {SECRET} and {VARIABLE_SECRET}\n{private(f'The {PRIVATE_FACT} is in May.', 'a packet', ['claude'])}"
    conversations = SimpleNamespace(
        secrets=_with_secrets(home, project, leaks),
        markup=_with_markup(home, project),
        long=_long(home, project),
    )
    _save_run(project, leaks)
    with running_board(home, "--no-open", variables={"DEPLOY_TOKEN": VARIABLE_SECRET}) as board:
        yield SimpleNamespace(
            **board._asdict(),
            **vars(conversations),
            home=home,
            project=project,
            key=project_key(project),
            stranger_key=project_key(home / "stranger"),
            hidden=[SECRET, VARIABLE_SECRET, KEY_BODY, PRIVATE_FACT, JOB_ALIAS, JOB_SUMMARY, UNTRACKED],
            markup_text=MARKUP,
        )


def _project(home):
    project = home / "project"
    (project / "docs").mkdir(parents=True)
    subprocess.run(["git", "init", "-q", "-b", "main", project], check=True)
    (project / "docs/guide.md").write_text("A guide\n")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")

    (project / "settings.py").write_text(f'TOKEN = "{SECRET}"\nKEY = """\n{PRIVATE_KEY}\n"""\nLAST = 8\n')
    (project / "page.html").write_text(f"{MARKUP}\n")
    (project / "café #1?.txt").write_bytes(b"\xef\xbb\xbfone\r\ncaf\xe9\r\n")
    (project / "deleted.txt").write_text("gone\n")
    (project / " spaced ").mkdir()
    (project / " spaced /inside.txt").write_text("inside\n")
    (project / "to-untracked").symlink_to("untracked.txt")
    (project / "to-outside").symlink_to(home / "stranger/notes.txt")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add settings")
    (project / "deleted.txt").unlink()
    (project / "untracked.txt").write_text(UNTRACKED)

    stranger = home / "stranger"  # a repository that no conversation ran in
    subprocess.run(["git", "init", "-q", stranger], check=True)
    for name in ("notes.txt", "guide.md"):
        (stranger / name).write_text(UNTRACKED)
    git(stranger, "add", ".")
    shutil.rmtree(project / "docs")
    (project / "docs").symlink_to(stranger)  # the tracked docs/guide.md now leads there
    return project


def _with_secrets(home, project, leaks):
    file = ClaudeFile(project, root=home / ".claude").turn(f"Deploy with {leaks}", f"I used {leaks}")
    file.shell(f"echo {SECRET}", "padding\n" * 3000 + leaks)
    write = call("w1", "Write", file_path=str(project / "key.pem"), content=PRIVATE_KEY)
    return file.assistant(write).user([answer("w1", leaks)])


def _with_markup(home, project):
    svg = base64.b64encode(SVG.encode()).decode()
    honest_svg = {"type": "image", "source": {"type": "base64", "media_type": "image/svg+xml", "data": svg}}
    file = ClaudeFile(project, root=home / ".claude")
    file.user([{"type": "text", "text": f"{MARKUP} pictures"}, picture(), honest_svg, picture(svg)])
    file.assistant(MARKDOWN).shell(MARKUP, MARKUP)
    edit = call("e1", "Edit", file_path=f"{MARKUP}.html", old_string=MARKUP, new_string=f"{MARKUP}!")
    return file.assistant(edit, call("e2", MARKUP, text=MARKUP)).user([answer("e1", MARKUP), answer("e2", MARKUP)])


def _long(home, project):
    file = ClaudeFile(project, root=home / ".claude")
    for turn in range(1250):
        file.user(f"Question {turn}.").shell(f"echo {turn}", f"printed{turn}").assistant(f"Answer {turn}.")
    return file


def _save_run(project, leaks):
    base, head = git(project, "rev-parse", "HEAD~", "HEAD").split()
    progress = state.TaskProgress(
        Task("deploy", f"Deploy with {SECRET} today"), wave=1, stage="blocked", base=base, head=head
    )
    progress.reason = f"{MARKUP} {leaks}"
    progress.answer = JOB_SUMMARY
    progress.job = JOB_ALIAS
    progress.steps = [state.Step("builder", "devin", datetime.now(UTC), conversation=JOB_ALIAS)]
    progress.gate = Gate("failed", "", [Check("test", MARKUP, False, 1, leaks)])
    run = state.RunState(
        state.VERSION, "run-1", None, "main", base, base, state.Options(), [progress], "blocked", leaks
    )
    run.pull_request = state.Pull(1, "javascript:window.ran=1")
    run.published = base
    run.reason = f"The job {JOB_ALIAS} is waiting for user. {leaks}"
    run.warnings = [progress.job_warning()]
    state.make_latest(WorkCopy.at(project), run)
