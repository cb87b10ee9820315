import pytest

from tests.history.blame.scene import commit


@pytest.fixture
def repository(workspace, monkeypatch):
    """The workspace as the current folder, with one commit from long ago."""
    (workspace / "README.md").write_text("A shop\n")
    commit(workspace, "Start", hours_ago=2000)
    monkeypatch.chdir(workspace)
    return workspace
