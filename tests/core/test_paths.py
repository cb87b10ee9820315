import pytest

from segue.core.paths import Place, workspace_key
from tests.rig.windows import not_on_windows
from tests.support import git


@not_on_windows("symbolic links")
def test_two_spellings_are_one_workspace(workspace, monkeypatch):
    (link := workspace.with_name("link")).symlink_to(workspace)
    assert workspace_key(f"{link}/") == workspace_key(str(workspace))
    assert workspace_key("c:\\Work\\App\\") == workspace_key("C:/work/app")
    assert workspace_key("/Work/App") != workspace_key("/work/app")
    monkeypatch.setattr("sys.platform", "darwin")
    assert workspace_key("/Work/App") == workspace_key("/work/app")


@pytest.mark.parametrize(
    ("here", "other", "holds"),
    [("src/deep", ".", True), (".", ".", True), (".", "..", False), (".", "src", False), ("nested", ".", False)],
)
def test_here_reaches_up_to_the_working_copy_s_root(workspace, here, other, holds):
    (workspace / "src/deep").mkdir(parents=True)
    git(workspace, "init", "-q", "nested")
    assert Place(workspace / here).holds(str(workspace / other)) is holds


def test_a_repository_of_dotfiles_is_not_a_project(home):
    (home / ".git").mkdir()
    (home / ".git/HEAD").touch()
    assert not Place(home / "notes").holds(str(home))
