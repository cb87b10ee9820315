import pytest

import segue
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
