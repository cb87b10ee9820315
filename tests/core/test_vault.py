import os

import pytest

from segue.core.errors import SegueError
from segue.core.vault import Vault
from segue.core.workcopy import WorkCopy
from tests.support import git


def code_of(function, *args):
    with pytest.raises(SegueError) as failure:
        function(*args)
    return failure.value.code


@pytest.fixture
def vault(home):
    vault = Vault(home / "outer/records")
    with vault.locked("one"):
        vault.write("one", {"count": 1})
    return vault


def test_reading_makes_nothing(home):
    vault = Vault.own("records")
    assert (vault.read("one", dict), vault.names(), list(home.iterdir())) == (None, [], [])


def test_records_are_replaced_listed_and_deleted(vault):
    vault.write("one", {"count": 2})
    vault.inner("more").write("two", {})
    assert (vault.read("one", dict), vault.names()) == ({"count": 2}, ["one"])
    vault.delete("one")
    assert vault.read("one", dict) is None


def test_everything_is_owner_only_whatever_the_umask(home):
    before = os.umask(0)
    try:
        with (vault := Vault(home / "outer/records")).locked("one"):
            vault.write("one", {})
    finally:
        os.umask(before)
    assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in home.rglob("*")} == {(True, 0o700), (False, 0o600)}


def test_a_record_is_synced_and_then_its_name(vault, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    vault.write("one", {})
    assert synced == [(vault.folder / "one.json").stat().st_ino, vault.folder.stat().st_ino]


def test_a_folder_that_is_open_linked_or_in_a_repository_is_refused(vault, home, workspace):
    (home / "link").symlink_to(vault.folder.parent)
    (home / "file").touch(mode=0o600)
    (home / "loop").symlink_to("loop")
    for name in ("link", "link/records", "loop/records", "file", workspace, workspace / "deep/records"):
        assert code_of(Vault, home / name) == "unsafe_path"
    vault.folder.chmod(0o750)
    assert code_of(Vault, vault.folder) == "unsafe_path"


def test_a_home_that_is_a_repository_or_has_a_linked_data_folder_will_do(home):
    git(home, "init", "-q")
    (home / "elsewhere").mkdir()
    (home / ".local").symlink_to(home / "elsewhere")
    (vault := Vault.own("records")).write("one", {})
    assert (vault.folder / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path, other: path.chmod(0o604),
        lambda path, other: other.hardlink_to(path),
        lambda path, other: path.symlink_to(path.rename(other)),
        lambda path, other: os.mkfifo(path.rename(other) and path, 0o600),
    ],
    ids=["open", "hard link", "link", "pipe"],
)
def test_a_spoilt_record_or_lock_is_refused(vault, home, spoil):
    spoil(vault.folder / "one.json", home / "record")
    spoil(vault.folder / "one.lock", home / "lock")
    assert code_of(vault.read, "one", dict) == code_of(vault.write, "one", {}) == "unsafe_path"
    assert code_of(vault.locked, "one") == "unsafe_path"


@pytest.mark.parametrize("content", [b"", b"\xff", b"{}", b"[2, {}]", b"[1, []]"])
def test_a_damaged_or_newer_record_is_not_taken_for_a_missing_one(vault, content):
    (vault.folder / "one.json").write_bytes(content)
    assert code_of(vault.read, "one", dict) == "unreadable"


def test_each_name_has_its_own_lock(vault):
    with vault.locked("one"), vault.locked("two", 0):
        assert code_of(vault.locked("one", 0).__enter__) == "busy"


def test_the_empty_git_folder_that_a_sandbox_leaves_is_no_repository(home):
    (home.parent / ".git").mkdir()
    assert (Vault.own("jobs").names(), WorkCopy.at().is_git) == ([], False)
