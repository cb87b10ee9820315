"""`segue selftest` without a real CLI: what it skips, what its sandbox keeps from a program, and what it reports."""

import os
import platform
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import segue
from segue.cli.catalog import COMMANDS
from segue.commands.self_test import macos, sandbox
from segue.commands.self_test.outcome import Skip
from segue.commands.self_test.passes import has_passed, remember
from segue.commands.self_test.programs import real_program
from segue.commands.self_test.report import shareable
from segue.commands.self_test.stage import Stage
from segue.tools.registry import all_tools
from tests.rig.machine import commands_in
from tests.support import run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the self-test skips every tool on Windows")


@pytest.fixture
def install(home, monkeypatch):
    """`install("bin/pi", script)` puts a shell script in the home, and its folder first on the PATH."""

    def install(name, script):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
        return path

    return install


@pytest.fixture
def namespaces():
    if sys.platform != "linux" or subprocess.run(["unshare", "-Urn", "true"], capture_output=True).returncode:
        pytest.skip("this needs Linux namespaces")


def only_result(name):
    (result,) = segue.selftest([name]).tools
    return result


def test_every_tested_tool_has_a_driver():
    assert [tool.name for tool in all_tools().values() if bool(tool.tested) != tool.has_driver()] == []


def test_no_other_command_imports_the_scripted_model():
    others = [name for name in COMMANDS if name != "selftest"]
    script = (
        "import sys; from segue.cli.catalog import module_of; import segue.mcp_server.server;"
        f"list(map(module_of, {others})); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "segue.commands.doctor" in loaded
    assert [name for name in loaded if name.startswith("segue.scripted") or name.endswith(".driver")] == []


def test_nothing_installed():
    assert "nothing was tested" in run("selftest").stdout


def test_a_mistyped_tool_is_refused():
    with pytest.raises(segue.SegueError, match="no tool called cluade"):
        segue.selftest(["cluade"])


def test_skips_are_explained_and_do_not_fail():
    result = segue.selftest(["claude-code", "cursor", "claude"])
    assert result.ok
    assert [(test.tool, test.status, test.reason) for test in result.tools] == [
        ("claude", "skipped", "claude is not on the PATH"),
        ("cursor", "skipped", "Segue cannot run this tool against a scripted model"),
    ]


def test_system_wide_settings_cause_a_skip(install, tmp_path, monkeypatch):
    install("bin/pi", "exit 1")
    (tmp_path / "managed.json").touch()
    monkeypatch.setattr(all_tools()["pi"].driver_class, "system_settings", (f"{tmp_path}/managed*",))
    assert "system-wide settings" in only_result("pi").reason


def test_a_version_manager_names_the_program_behind_its_shim(install):
    program = install(".asdf/installs/nodejs/22/bin/pi", "")
    install(".asdf/shims/pi", "")
    with pytest.raises(Skip, match="shim"):
        real_program("pi")
    install(".asdf/bin/asdf", f'[ "$*" = "which pi" ] && echo {program}')
    assert real_program("pi") == program


def test_a_snap_is_skipped(install):
    snap = install("bin/snap", "")
    snap.with_name("pi").symlink_to(snap)
    assert "is a snap" in only_result("pi").reason


@pytest.mark.skipif(sys.platform != "linux", reason="unshare is Linux's")
@pytest.mark.parametrize(
    ("unshare", "cause"),
    [
        ("echo 'unshare: Operation not permitted' >&2; exit 1", "Operation not permitted"),
        ('while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"', "not in namespaces of its own"),
    ],
)
def test_no_tool_starts_without_the_sandbox(install, home, unshare, cause):
    install("bin/pi", f"touch {home}/started")
    install("bin/unshare", unshare)
    result = only_result("pi")
    assert result.status == "skipped"
    assert cause in result.reason
    assert not (home / "started").exists()


def test_a_sandbox_that_does_not_hold_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox.this_platform(), "enter", lambda stage: None)
    outside_file = tmp_path / "outside"
    with socket.create_server(("127.0.0.1", 0)) as server:
        job = sandbox.Job("pi", Stage(str(tmp_path), [], []), str(outside_file), server.getsockname()[1])
        with pytest.raises(Skip, match="a server outside"):
            sandbox.confine(job)
        outside_file.touch()
        with pytest.raises(Skip, match="a file outside"):
            sandbox.confine(job)


def test_a_program_that_ignores_the_throwaway_home_reaches_nothing(namespaces, install, home, monkeypatch):
    moved_store = home.parent / "moved store"
    for folder in (home / ".pi", moved_store):
        folder.mkdir()
        (folder / "auth.json").write_text("signed in")
    monkeypatch.setenv("CODEX_HOME", str(moved_store))
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    program = install(
        ".local/bin/pi",
        f"""[ "$1" = --version ] && echo 9.9.9 && exit
        exec 2>/dev/null
        cat {home}/.pi/auth.json '{moved_store}/auth.json'
        mkdir -p {home}/.pi && echo changed > {home}/.pi/auth.json
        touch "$0.updated" && echo updated
        echo "$OPENAI_API_KEY$CODEX_HOME$PYTHONPATH"
        HOME={home} setsid sleep 987 >/dev/null &
        echo finished; exit 1""",
    )
    result = only_result("pi")
    assert (result.status, result.step, result.version) == ("failed", "record", "9.9.9")
    assert result.reason == "pi exited 1 finished"
    assert (home / ".pi/auth.json").read_text() == "signed in"
    assert os.listdir(program.parent) == ["pi"]
    assert commands_in(home) == []
    assert os.listdir(os.environ["TMPDIR"]) == []


@pytest.mark.parametrize(
    ("variable", "value", "private_file"),
    [
        ("CLINE_DATA_DIR", "data", "data/providers.json"),
        ("PI_CODING_AGENT_SESSION_DIR", "flat", "flat/conversation.jsonl"),
        ("CODEX_SQLITE_HOME", "index", "index/state.sqlite"),
        ("KILO_DB", "kilo.db", "kilo.db-wal"),
    ],
)
def test_a_moved_part_of_a_store_is_hidden(variable, value, private_file, namespaces, install, home, monkeypatch):
    elsewhere = home.parent / "elsewhere"
    (elsewhere / private_file).parent.mkdir(parents=True)
    (elsewhere / private_file).write_text("private")
    (elsewhere / "kilo.db").touch()
    (elsewhere / "other").write_text("unrelated")
    monkeypatch.setenv(variable, str(elsewhere / value))
    monkeypatch.setattr(sandbox.this_platform(), "SHARED_FOLDERS", ())  # or all of /tmp would be hidden anyway
    install("bin/pi", f"cat {elsewhere}/other {elsewhere / private_file} >&2 2>/dev/null; exit 1")
    assert only_result("pi").reason.endswith("home: unrelated")


def test_a_reason_does_not_say_where_segue_is_installed(namespaces, install):
    install("bin/pi", f"echo {segue.__file__} {sys.prefix}/lib $HOME >&2; exit 1")
    assert only_result("pi").reason.endswith("home: <python>/segue/__init__.py <python>/lib <scratch>/test/home")


def test_doctor_suggests_the_self_test_until_the_version_passes(project, install):
    def program_check():
        return next(check for check in segue.doctor(["pi"]).checks if check.name == "program")

    install("bin/pi", "echo 99.0.0")
    assert (program_check().status, program_check().fix) == ("warn", "segue selftest pi")
    remember("pi", "99.0.0", passed=True)
    assert (program_check().status, program_check().detail) == ("ok", "99.0.0, which passed the self-test")
    install("bin/pi", "echo 99.0.1")
    assert program_check().status == "warn"


def test_a_failure_cancels_a_pass(namespaces, install):
    install("bin/pi", "echo 99.0.0")
    remember("pi", "99.0.0", passed=True)
    assert only_result("pi").status == "failed"
    assert not has_passed("pi", "99.0.0")


def test_a_reason_keeps_no_private_data(home, monkeypatch):
    monkeypatch.setattr(platform, "node", lambda: "office-17")
    monkeypatch.setenv("SERVICE_TOKEN", "k3J9xQ2mV8pL5nR7")
    reason = f"\x1b[31mError\x1b[0m in /srv/acme/pi/cli.js\non office-17: {home}/a, k3J9xQ2mV8pL5nR7, kim@acme-corp.com"
    shared = shareable(reason, {Path("/srv/acme/pi"): "<pi>"})
    assert shared.startswith("Error in <pi>/cli.js on <machine>: ~/a, ")
    assert "k3J9" not in shared
    assert "acme" not in shared


def test_the_macos_profile_puts_each_exception_after_its_rule():
    stage = Stage(folder="/private/var/t", hidden=['/Users/a "b"'], visible=['/Users/a "b"/.nvm'])
    rules = macos.profile(stage, {4096}).splitlines()
    in_order = [
        "(deny file-write*)",
        '(allow file-write* (subpath "/private/var/t") (subpath "/dev"))',
        r'(deny file-read-data (subpath "/Users/a \"b\""))',
        r'(allow file-read-data (subpath "/Users/a \"b\"/.nvm"))',
        "(deny network*)",
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny network-outbound (remote ip "localhost:4096"))',
    ]
    assert [rule for rule in rules if rule in in_order] == in_order
