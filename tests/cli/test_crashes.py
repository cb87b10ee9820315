import asyncio
import json
import stat

import pytest
from mcp import Client

from segue.cli.main import main
from segue.core.paths import state_dir
from segue.mcp_server.server import build

SECRET = "ghp_" + "aB3dE6gH9" * 4
LOCAL_VALUE = "a private " + "thought"


def crash(*arguments, local=LOCAL_VALUE, **keywords):
    raise ValueError(f"cannot use {SECRET}")


@pytest.fixture(autouse=True)
def broken_commands(home, monkeypatch):
    monkeypatch.setattr("segue.cli.list.list_conversations", crash)
    monkeypatch.setattr("segue.mcp_server.tools.list_conversations", crash)


def test_a_crash_gives_a_short_message_and_a_private_redacted_log(capsys):
    assert main(["list"]) == 1
    message, hint = capsys.readouterr().err.splitlines()
    log = state_dir() / "crash.log"
    assert "ValueError" in message
    assert str(log) in hint
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert "in crash" in log.read_text()
    assert "ValueError: cannot use" in log.read_text()
    for private in (SECRET, LOCAL_VALUE):
        assert private not in message + hint + log.read_text()


def test_a_crash_keeps_the_json_envelope_even_if_the_log_cannot_be_written(capsys):
    (state_dir() / "crash.log/in the way").mkdir(parents=True)
    assert main(["list", "--json"]) == 1
    error = json.loads(capsys.readouterr().out)["error"]
    assert error["code"] == "internal_error"
    assert "could not be saved" in error["hint"]


def test_a_crash_in_an_mcp_tool_is_reported_the_same_way():
    async def call():
        async with Client(build(None)) as client:
            return await client.call_tool("list", {})

    answer = asyncio.run(call())
    assert answer.is_error
    assert "internal_error" in answer.content[0].text
    assert SECRET not in answer.content[0].text
    assert "in crash" in (state_dir() / "crash.log").read_text()
