"""What is recorded of Grok Build."""

import json

from tests.rig import scenarios as shared
from tests.rig.model import Call, Reply
from tests.rig.pictures import png
from tests.rig.terminal import Terminal

# Grok Build refuses a short summary.
LONG_SUMMARY = f"<summary>{shared.SUMMARY}{' Nothing is left to do.' * 30}</summary>"


def tools(agent):
    picture = agent.workspace / "red.png"
    picture.write_bytes(png())
    look = Call("read_file", {"target_file": "red.png"})
    edit = Call("search_replace", {"file_path": "total.py", "old_string": "return 0", "new_string": "return sum(xs)"})
    searches = [Call("grep", {"pattern": "Project"}), Call("list_dir", {"target_directory": "."})]
    agent.model.script(
        Reply("I will look first.", "The picture will show it.", [look]),
        Reply(calls=[agent.write("total.py", "def total(xs):\n    return 0\n")]),
        Reply(calls=[edit, *searches, agent.shell(shared.FAILING_COMMAND)]),
        Reply("I added total, but its test fails."),
    )
    agent.run("Add a total function", picture)


def compaction(agent):
    id = shared.two_turns(agent)
    agent.model.script(Reply(LONG_SUMMARY), Reply("Third answer."))
    agent.resume(id, "/compact")
    agent.resume(id, "Third question")


def rewind(agent):
    agent.model.script(Reply("First answer."), Reply("Abandoned answer."), Reply("Second answer."))
    id = agent.run("First question")
    agent.resume(id, "Abandoned question")
    with Terminal(agent.resume_argv(id), agent.env, agent.workspace) as screen:
        screen.wait_for("Abandoned answer.")
        screen.submit("/rewind")
        screen.wait_for("Rewind to which turn?")
        screen.send("Enter")
        screen.wait_for("ask again")
        screen.send("Enter")
        screen.wait_for("Reverted")
    agent.resume(id, "Second question")


def fork(agent):
    agent.model.script(Reply("First answer."), Reply("Forked answer."))
    agent.turn("--single=Forked question", "--resume", agent.run("First question"), "--fork-session")


def subagent(agent):
    task = {"description": "Count lines", "prompt": shared.TASK, "background": False}
    agent.model.script(Reply(calls=[Call("spawn_subagent", task)]), Reply("It has 1 line."), Reply("One line."))
    agent.run("Delegate the counting")


SCENARIOS = [tools, compaction, rewind, fork, subagent, shared.rate_limited, shared.killed]
KEPT = ["summary.json", "updates.jsonl", "compaction_checkpoints/*", "subagents/*/meta.json"]
STORE = [f".grok/sessions/*/*/{name}" for name in KEPT]


def trim(files):
    return {path: _trim_checkpoint(text) if "checkpoints" in path else text for path, text in files.items()}


def _trim_checkpoint(text):
    checkpoint = json.loads(text)
    history = checkpoint["compacted_history"]
    trimmed = [item if shared.SUMMARY in json.dumps(item) else shared.without_prose(item) for item in history]
    return json.dumps(shared.without_prose(checkpoint) | {"compacted_history": trimmed})
