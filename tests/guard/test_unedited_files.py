"""Restoring a file, or removing a lock file, is allowed only when git is sure to have all that the file holds."""

import pytest

from segue import check_command
from tests.support import git

HARMLESS_WITHOUT_EDITS = [
    "git restore app.py",
    "git restore --source HEAD~1 -SW app.py",
    "git checkout app.py",
    "git checkout -- app.py src/main.py",
    "git checkout HEAD~1 app.py",
    "git -C src restore ../app.py",
    "cd src && git status | head && git restore main.py ../app.py && make",
    "git restore src/main.py; git checkout -- app.py",
    "echo note > notes.txt; git diff 2>/dev/null; git restore app.py",
    "for f in app.py src/main.py; do git restore $f; done",
    "bash -lc 'git restore app.py'",
    "rm -rf node_modules package-lock.json && npm install",
    "rm -rf node_modules; rm -r package-lock.json",
]
NEVER_HARMLESS = [
    "git restore .",
    "git restore src",
    "git restore '*.py'",
    "git restore app.py src",
    "git restore untracked.py",
    "git restore missing.py",
    "git restore --pathspec-from-file=list app.py",
    "git checkout -f app.py",
    "git checkout src app.py",
    "git --work-tree=../other restore app.py",
    "GIT_WORK_TREE=../other git restore app.py",
    "export GIT_DIR=../other/.git; git restore app.py",
    "echo x >> app.py && git restore app.py",
    "cat > app.py <<EOF\nx\nEOF\ngit restore app.py",
    "echo x > $FILE; git restore app.py",
    "echo x > alias.py; git restore app.py",
    "sed -i s/a/b/ app.py; git checkout -- app.py",
    "make format && git restore app.py",
    "git stash pop && git restore app.py",
    "git diff --output=app.py; git restore app.py",
    "while true; do git restore app.py; make; done",
    "for n in $(seq 3); do git restore app.py; make; done",
    "for n in 1 2; do git restore app.py; make; done",
    "undo() { git restore app.py; }; make; undo",
    "trap 'git restore app.py' EXIT; make",
    "(sleep 9; git restore app.py) & make",
    "git submodule foreach git restore app.py",
    "ssh server git restore app.py",
    "cd missing; git restore app.py",
    "npm install && rm -rf package-lock.json",
    "rm -rf yarn.lock",
    "rm -rf app.py",
]


@pytest.fixture(autouse=True)
def lock_files(project):
    (project / "package-lock.json").write_text("{}")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Lock")
    (project / "yarn.lock").write_text("Not in git.")
    (project / "untracked.py").write_text("Not in git.")
    (project / "alias.py").symlink_to("app.py")


def test_a_file_without_edits_may_be_restored_or_removed():
    assert [command for command in HARMLESS_WITHOUT_EDITS if check_command(command)] == []


@pytest.mark.parametrize("hiding", [None, ["add"], ["update-index", "--assume-unchanged"]])
def test_a_file_with_edits_may_not(project, hiding):
    for name in ("app.py", "package-lock.json"):
        (project / name).write_text("An edit.")
        if hiding:
            git(project, *hiding, name)
    assert [command for command in HARMLESS_WITHOUT_EDITS if not check_command(command)] == []


def test_any_doubt_is_denied_even_in_a_clean_tree():
    assert [command for command in NEVER_HARMLESS if not check_command(command)] == []


def test_an_empty_folder_allows_no_more(tmp_path):
    empty = tmp_path / "empty"
    empty.mkdir()
    for command in ("git restore app.py", "git checkout -- app.py", "rm -rf package-lock.json", "rm -r .git"):
        assert check_command(command, cwd=empty), command
