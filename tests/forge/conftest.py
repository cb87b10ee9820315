import pytest

from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from tests.support import git


@pytest.fixture
def forge(hub):
    return forge_of(WorkCopy.at())


@pytest.fixture
def push(project):
    """Push a branch with these commits, and give its head."""

    def push(branch, *messages):
        head = git(project, "for-each-ref", "--format=%(objectname)", f"refs/remotes/origin/{branch}") or "HEAD"
        for message in messages or ["Change it"]:
            head = git(project, "commit-tree", "HEAD^{tree}", "-p", head, "-m", message)
        git(project, "push", "-q", "origin", f"{head}:refs/heads/{branch}")
        return head

    return push


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that a client would have slept."""
    taken = []
    monkeypatch.setattr("time.sleep", lambda seconds: seconds > 0.1 and taken.append(seconds))
    return taken
