"""What is recorded of Cline."""

import json
from contextlib import suppress

from tests.rig import scenarios as shared
from tests.rig.clis import CliError
from tests.rig.machine import wait_until
from tests.rig.model import Call, Failure, Reply
from tests.rig.pictures import png
from tests.rig.terminal import Terminal

LONG_ANSWER = "Herons wade. " * 8000  # enough for Cline to compact


def tools(agent):
    """A run in Cline's default headless mode, which goes on until the model submits an answer."""
    picture, code = agent.workspace / "red.png", agent.workspace / "total.py"
    picture.write_bytes(png())
    look = Call("read_files", {"files": [{"path": str(picture)}, {"path": str(agent.workspace / "README.md")}]})
    edit = Call("editor", {"path": str(code), "old_text": "return 0", "new_text": "return sum(xs)"})
    answer = Call("submit_and_exit", {"summary": "I added total, but its test fails.", "verified": False})
    agent.model.script(
        Reply("I will look first.", "The picture will show it.", [look]),
        Reply(calls=[agent.write(code, "def total(xs):\n    return 0\n")]),
        Reply(calls=[edit]),
        Reply(calls=[Call("run_commands", {"commands": ["echo built", shared.FAILING_COMMAND]})]),
        Reply(calls=[answer]),
    )
    agent.turn("Add a total function", "--yolo")


def subagent(agent):
    task = Call("spawn_agent", {"systemPrompt": "You count.", "task": shared.TASK})
    agent.model.script(Reply(calls=[task]), Reply("README.md has 1 line."), Reply("The sub-agent found one line."))
    agent.run("Delegate the counting")


def compaction(agent):
    agent.model.side_reply = Reply(shared.SUMMARY)
    agent.model.script(Reply(LONG_ANSWER), Reply("Second answer."), Reply("Third answer."))
    id = agent.run("First question")
    agent.resume(id, "Second question")
    with Terminal(agent.resume_argv(id), agent.env, agent.workspace) as screen:
        screen.wait_for("Second answer.")
        screen.submit("/compact ")
        wait_until(lambda: list(agent.home.glob(".cline/data/sessions/*/*.compaction.json")), screen.screen)
    agent.resume(id, "Third question")


def rate_limited(agent):
    agent.model.script(Reply("Looking.", calls=[agent.shell("ls")]))
    agent.model.default = Failure(402, "You exceeded your current quota.", "insufficient_quota")
    with suppress(CliError):
        agent.turn("List the files", "--plan")


SCENARIOS = [tools, subagent, compaction, rate_limited]
STORE = [".cline/data/sessions/*/*.json", ".cline/data/db/sessions.db"]
TABLES = ["sessions"]


def trim(files):
    return {path: _trim(text) if path.endswith(".json") else text for path, text in files.items()}


def _trim(text):
    document = json.loads(text.replace(LONG_ANSWER, "First answer."))
    document.pop("system_prompt", None)
    return json.dumps(document, ensure_ascii=False) + "\n"
