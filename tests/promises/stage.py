"""The place where a release's files are recorded, and where the tests open them again.

Some stored names are hashes of a path or an address. So the folder and the ports are fixed, and a lock lets only one
test use them at a time.
"""

import contextlib
import fcntl
import io
import json
import os
import shlex
import shutil
from pathlib import Path

from segue.cli.main import main
from tests.rig.services.github import GitHub
from tests.rig.services.jira import EMAIL, GLOBAL, TOKEN, Jira

RELEASES = Path(__file__).with_name("releases")
STAGE = Path("/tmp/segue-release")
HOME = STAGE / "home"
PROJECT = STAGE / "project"
JIRA_PROJECT = STAGE / "jira-project"
ORIGIN = STAGE / "github-remote.git"
CONVERSATION = "11111111-1111-4111-8111-111111111111"
KILLED_CONVERSATION = "22222222-2222-4222-8222-222222222222"
COWORKER_MCP_PORT = 18103
COWORKER_OAUTH_PORT = 18104


class StagedGitHub(GitHub):
    port = 18101


class StagedJira(Jira):
    port = 18102


@contextlib.contextmanager
def empty_stage(monkeypatch):
    """Make the stage's home the home folder, and start a GitHub and a Jira on loopback. Yield both servers."""
    with STAGE.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(STAGE, ignore_errors=True)
        HOME.mkdir(parents=True)
        with StagedGitHub(ORIGIN) as github, StagedJira() as jira:
            jira.workflow = GLOBAL
            variables = {
                "HOME": str(HOME),
                "PATH": f"{HOME}:{os.environ['PATH']}",  # the scripts that stand in for agents are in the home folder
                github.token_variable: github.token,
                "JIRA_SITE": jira.url,
                "JIRA_API_EMAIL": EMAIL,
                "JIRA_API_TOKEN": TOKEN,
            }
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            yield github, jira


def answer_to(command_line):
    """Run a command in this process, where the clock can be set. Return the `data` of its JSON."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main([*shlex.split(command_line), "--json"])
    envelope = json.loads(printed.getvalue())
    assert "data" in envelope, f"segue {command_line}: {envelope}"
    return envelope["data"]
