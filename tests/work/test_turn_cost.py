"""A turn of a tool that prints no cost and no error code is priced and classified from the tool's store."""

import json
import os
import sys

import pytest

from segue.guard.scope import Bounds
from segue.tools.registry import tool_named
from segue.work.agents.turns import new_turn, take_turn
from tests.support import recorded

STAND_IN = """#!{python}
import datetime, json, sys
sys.stdin.read()
now = datetime.datetime.now(datetime.UTC).isoformat()
with open({rollout!r}, "a") as file:
    for kind, payload in json.loads({records!r}):
        print(json.dumps(dict(timestamp=now, type=kind, payload=payload)), file=file)
print(json.dumps(dict(type="thread.started", thread_id={thread!r})))
print(json.dumps(dict(type="turn.failed", error=dict(message="Words that nobody has seen."))))
sys.exit(1)
"""


def test_a_codex_turn_is_priced_and_its_limit_is_found(home, workspace, monkeypatch):
    recorded("codex", "plain", home)
    codex = tool_named("codex")
    (ref,) = codex.store.scan([])
    records = [
        ("token_usage_record", {"response_id": "new", "model": "gpt-5.4", "usage": {"input_tokens": 100_000}}),
        ("event_msg", {"type": "task_complete", "error": {"codex_error_info": "usage_limit_exceeded"}}),
    ]
    program = home / "codex"
    program.write_text(
        STAND_IN.format(python=sys.executable, rollout=ref.path, records=json.dumps(records), thread=ref.id)
    )
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(home), prepend=os.pathsep)

    report = take_turn(codex, new_turn("Go on", workspace), Bounds(str(workspace), (), [], []))
    assert (report.outcome, report.cost) == ("usage_limit", pytest.approx(0.25))
