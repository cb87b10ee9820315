"""`segue selftest` with the real CLIs. The route tests already run the other tools' drivers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import segue
from segue.commands.self_test.passes import has_passed

# Each fault is code to append to one of the modules for Pi.
LOSES_THE_LAST_REPLY = """
_write = WRITER.write
WRITER.write = lambda self, draft: _write(self, draft._replace(messages=[
    message for message in draft.messages if "many otters" not in str(message) or message.role == "user"
]))
"""
# Segue's reader finds nothing wrong with this copy. Only the real tool shows that its results are lost.
UNLINKS_THE_RESULTS = """
_linked_result = _result
def _result(call, result):
    return _linked_result(call, result) | {"toolCallId": "unknown"}
"""
READS_NO_MESSAGES = """
READER.read = lambda *arguments, **options: iter(())
"""


def selftest(*tools, env=None):
    done = subprocess.run([sys.executable, "-m", "segue", "selftest", *tools, "--json"], capture_output=True, env=env)
    return done.returncode, json.loads(done.stdout)["data"]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_tool_passes_and_the_real_home_is_untouched(name, cli, model, home):
    cli(name)  # the "real" settings and variables, which point to the "real" model
    before = files_in(home)
    status, result = selftest()

    (test,) = (test for test in result["tools"] if test["status"] != "skipped")
    assert (status, test["tool"], test["status"]) == (0, name, "passed"), result["report"]
    assert test["version"] in test["tested"]
    assert has_passed(name, test["version"])
    assert model.requests == []
    after = {path: content for path, content in files_in(home).items() if path.suffix != ".passed"}
    assert after == before


@pytest.mark.parametrize(
    ("part", "fault", "step", "reason"),
    [
        ("writer", LOSES_THE_LAST_REPLY, "check", 'the reply "That many otters." is missing'),
        ("writer", UNLINKS_THE_RESULTS, "resume", "a provider would refuse the request"),
        ("reader", READS_NO_MESSAGES, "read", 'the prompt "Count the herons" is missing'),
    ],
    ids=["lost reply", "unlinked results", "empty reader"],
)
def test_a_broken_part_fails(part, fault, step, reason, cli, tmp_path):
    cli("pi")
    broken = tmp_path / "broken"
    shutil.copytree(Path(segue.__file__).parent, broken / "segue")
    with (broken / f"segue/tools/pi/{part}.py").open("a") as module:
        module.write(fault)

    status, result = selftest("pi", env=os.environ | {"PYTHONPATH": str(broken)})
    (test,) = result["tools"]
    assert (status, test["status"], test["step"]) == (1, "failed", step), result["report"]
    assert reason in test["reason"]
    assert f"failed at the {step} step" in result["report"]
    assert not has_passed("pi", test["version"])
