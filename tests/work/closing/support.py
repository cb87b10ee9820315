import subprocess
import sys

import pytest

import segue
from tests.rig.services.server import Answer
from tests.support import git

TOKEN = "ghp_" + "aB3dE6gH9" * 4


def code_of(**options):
    with pytest.raises(segue.SegueError) as raised:
        segue.close(apply=True, **options)
    return raised.value.code


def head(project):
    return git(project, "rev-parse", "HEAD")


def subjects(project, span="main..HEAD"):
    return git(project, "log", "--no-merges", "--format=%s", span).splitlines()


def hook(project, name, script):
    (path := project / ".git/hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def fail_at_the_push(project, **options):
    refusing = hook(project, "pre-push", "exit 1")
    assert code_of(**options) == "push_failed"
    refusing.unlink()


def fail_at_the_tracker(hub, **options):
    hub.fail("GET", r"issues/\d+$", Answer(401))
    assert code_of(**options) == "unauthorized"


def kill_in_the_hook(project, name):
    killer = hook(project, name, "kill -9 $(cat ~/pid)")
    killed = subprocess.run(["sh", "-c", 'echo $$ > ~/pid; exec "$0" -m segue close --apply', sys.executable])
    assert killed.returncode == -9
    killer.unlink()
