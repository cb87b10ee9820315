import json
import os

from segue.core.background import LOWEST_PRIORITY, start_detached
from tests.rig.windows import not_on_windows

REPORTER = """
import json, os, pathlib, sys, time

while not pathlib.Path("go").exists():
    time.sleep(0.01)
facts = {"nice": os.nice(0), "session": os.getsid(0), "arguments": sys.argv[1:], "output": os.fstat(1).st_rdev}
pathlib.Path("facts.json").write_text(json.dumps(facts))
"""


@not_on_windows("POSIX sessions")
def test_a_detached_process_has_low_priority_and_its_own_session_and_no_output(tmp_path, monkeypatch):
    (tmp_path / "reporter.py").write_text(REPORTER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    process = start_detached("reporter", "a b", cwd=tmp_path)
    (tmp_path / "go").touch()

    assert process.wait(60) == 0
    assert json.loads((tmp_path / "facts.json").read_text()) == {
        "nice": LOWEST_PRIORITY,
        "session": process.pid,
        "arguments": ["a b"],
        "output": os.stat(os.devnull).st_rdev,
    }
