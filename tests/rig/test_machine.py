"""The rig's guards."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from tests.rig import machine


@pytest.mark.skipif(sys.platform != "linux", reason="processes are found through /proc")
def test_only_the_processes_of_the_throwaway_home_are_ended(home):
    ours = subprocess.Popen(["sleep", "60"], start_new_session=True)
    other = subprocess.Popen(["sleep", "60"], env=os.environ | {"HOME": f"{home}-other"})
    # Popen can return before the new program's environment shows in /proc.
    machine.wait_until(
        lambda: any("sleep" in words for words in machine.commands_in(home)), lambda: "sleep did not start"
    )

    machine.end_processes(home)
    other.terminate()

    assert (ours.wait(), other.wait()) == (-signal.SIGKILL, -signal.SIGTERM)


def test_a_cli_runs_only_when_installed_and_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    assert "not installed" in machine.why_unable("codex")

    machine.bin_folder("codex").mkdir(parents=True)
    (machine.bin_folder("codex") / "codex").touch()
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    assert "scripts/sandbox" in machine.why_unable("codex")

    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo")])
    assert machine.why_unable("codex") is None
