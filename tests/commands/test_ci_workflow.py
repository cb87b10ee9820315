"""`segue init --ci`."""

import pytest

import segue
from tests.support import git


@pytest.mark.parametrize(
    ("forge", "file"), [("github", ".github/workflows/segue.yml"), ("gitlab", ".gitlab/segue.yml")]
)
def test_the_job_is_previewed_then_written_and_an_edited_one_is_kept(project, forge, file):
    git(project, "config", "remote.origin.url", f"git@{forge}.example.test:acme/shop.git")
    path = project / file
    assert (segue.init_ci().forge, path.exists()) == (forge, False)
    assert [segue.init_ci(apply=True).changed for _ in range(2)] == [True, False]
    assert "segue merge-check --pr" in path.read_text()

    path.write_text("mine")
    with pytest.raises(segue.SegueError, match="has other content"):
        segue.init_ci(apply=True)
    assert path.read_text() == "mine"
