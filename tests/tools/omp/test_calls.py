"""The extension that keeps a turn of Oh My Pi to its listed tools and to files. Node runs it; no call is made."""

import json
import subprocess
from pathlib import Path

import pytest

from segue.tools import omp
from tests.rig.machine import bin_folder, why_unable

ASK_ABOUT_EACH_CALL = """
import extension from "./calls.mjs";
const calls = JSON.parse(process.argv[1]);
function printRefusals(_event, handler) {
  const refusals = calls.map(([toolName, input]) => Boolean(handler({ toolName, input })));
  console.log(JSON.stringify(refusals));
}
extension({ on: printRefusals });
"""
ALLOWED = [
    ("read", {"path": "src/www.py:10-20"}),
    ("read", {"path": "C:/project/a.py"}),
    ("read", {"path": "skill://review"}),
    ("grep", {"pattern": "https://example.test", "path": "src; tests"}),
    ("grep", {"pattern": "herons"}),
    ("edit", {"input": "[a.md#1A2B]\nPUT 1.=1:\n+[docs](https://example.test)"}),
]
REFUSED = [
    ("task", {}),
    ("read", {"path": "https://example.test"}),
    ("read", {"path": "https:/example.test"}),
    ("read", {"path": "www.example.test"}),
    ("read", {"path": '"ssh://example.test/a"'}),
    ("grep", {"pattern": "herons", "path": "src; ssh://example.test/a"}),
    ("grep", {"pattern": "herons", "path": '["src", "https://example.test"]'}),
    ("edit", {"input": "[ssh://example.test/a#1A2B]\nPUT 1.=1:\n+herons"}),
]


@pytest.mark.real
def test_every_form_of_url_is_refused(tmp_path):
    if reason := why_unable("node"):
        pytest.skip(reason)
    template = Path(omp.__file__).with_name("calls.js").read_text()
    (tmp_path / "calls.mjs").write_text(template.replace("SEGUE_TOOLS", '["read", "grep", "edit"]'))
    calls = [*ALLOWED, *REFUSED]
    command = [bin_folder("node") / "node", "--input-type=module", "--eval", ASK_ABOUT_EACH_CALL, json.dumps(calls)]
    refusals = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert [call for call, is_refused in zip(calls, refusals, strict=True) if is_refused] == REFUSED
