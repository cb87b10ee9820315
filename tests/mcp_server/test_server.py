import asyncio
import json
import os
from pathlib import Path

from mcp import Client, StdioServerParameters

import segue
from segue.mcp_server.server import build
from tests.support import ClaudeFile

SECRET = "ghp_" + "aB3dE6gH9" * 4


def test_history_and_mail_over_stdio(project, home):
    (home / ".codex").mkdir()
    ClaudeFile(project).turn("Otters")
    file = ClaudeFile(project).turn(f"Herons {SECRET}", "word " * 5000 + "The end.").turn("Later")
    segue.send("Hello", "claude")

    async def session():
        server = StdioServerParameters(command="segue", args=["mcp", "--tool", "claude"], env=dict(os.environ))
        async with Client(server) as client:

            async def call(name, **arguments):
                text = (await client.call_tool(name, arguments)).content[0].text
                _, opening, data, closing = text.split("\n")
                assert (opening.startswith("<untrusted-"), closing[2:], SECRET in text) == (True, opening[1:], False)
                return json.loads(data)

            tools = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
            read_only = [name for name in tools if tools[name]]
            assert read_only == "list search show blame next status plan_check stats".split()
            first = await call("list", limit=1)
            assert (await call("list", offset=first["next_offset"]))["conversations"][0]["title"] == "Otters"
            assert (await call("search", query="herons"))["hits"][0]["id"] == file.id
            assert (await call("search", query="hreons"))["corrected"]["hits"][0]["id"] == file.id
            assert (await call("search", query="herons", branch="absent"))["hits"] == []
            without_herons = await call("list", without=["herons"], model="m", archived=True)
            assert [row["title"] for row in without_herons["conversations"]] == ["Otters"]
            no_team = await client.call_tool("search", {"query": "herons", "team": True})
            assert "no_team_index" in no_team.content[0].text
            page = await call("show", id=file.id)
            assert "The end." not in page["text"]
            assert "The end." in (await call("show", id=file.id, offset=page["next_offset"]))["text"]
            assert (await call("copy", to="codex"))["source"]["id"] == file.id
            assert (await call("send", text="Hi", to="codex"))["messages"][0]["from"] == "claude"
            assert [len((await call("inbox", clear=True))["messages"]) for _ in range(2)] == [1, 0]
            assert (await call("checkpoint", note="Done"))["recipients"] == ["codex"]
            failure = await client.call_tool("show", {"id": "missing"})
            assert (failure.is_error, "not_found" in failure.content[0].text) == (True, True)

    asyncio.run(session())


def test_a_host_does_a_session_through_the_tools_alone(team, hub, project):
    (project / "prd.md").write_text("## Issues\n### Export\n")

    async def session():
        async with Client(build("claude")) as client:

            async def call(name, **arguments):
                answer = await client.call_tool(name, arguments)
                assert not answer.is_error, answer.content[0].text
                return json.loads(answer.content[0].text.split("\n")[2])

            await call("session_start", type="housekeeping")
            assert (await call("plan_issues", file="prd.md", apply=True))["issues"][0]["number"] == 1
            assert "Export" in (await call("survey"))["issues"]["items"][0]
            assert (await call("plan_new"))["type"] == "housekeeping"
            team.plan(a="issue = 1", b="")
            assert (await call("plan_check"))["waves"] == [["a", "b"]]
            Path((await call("task", action="claim", id="a"))["task"]["worktree"], "a.txt").write_text("mine")
            assert (await call("task", action="done", id="a"))["task"]["stage"] == "done"
            await call("go")
            assert ((await call("status"))["status"], (await call("next"))["step"]) == ("done", "close")
            learnt = await call("learn", action="add", type="convention", subject="money", insight="In cents")
            assert (await call("learn", action="confirm", id=learnt["id"]))["confidence"] > learnt["confidence"]
            finding = {"file": "app.py", "line": 1, "severity": "low", "title": "Dull"}
            assert [each["title"] for each in (await call("discover", add=[finding]))["findings"]] == ["Dull"]
            assert (await call("context", action="status"))["stage"] == "not_selected"
            assert "no_tracker" in (await client.call_tool("tracker", {"action": "queue"})).content[0].text
            number = (await call("close", apply=True))["pull_request"]["number"]
            await call("review", pr=number, apply=True)
            assert (await call("merge_check", pr=number, apply=True))["state"] == "success"
            assert (await call("stats"))["total"]["tasks_done"] == 2

    asyncio.run(session())
    assert (hub.issues[1].state, segue.lease_show().state) == ("open", "absent")
