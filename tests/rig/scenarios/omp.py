"""What is recorded of Oh My Pi."""

from tests.rig import scenarios as shared
from tests.rig.model import Call, Reply
from tests.rig.pictures import png


def tools(agent):
    picture = agent.workspace / "red.png"
    picture.write_bytes(png())
    write = agent.write("total.py", "def total(xs):\n    return 0\n")
    agent.model.script(
        Reply("I will look first.", "The picture will show it.", [Call("read", {"path": "red.png"}), write]),
        Reply(calls=[agent.shell(shared.FAILING_COMMAND)]),
        Reply("I added total, but its test fails."),
    )
    agent.run("Add a total function", picture)


def subagent(agent):
    task = Call("task", {"context": "A small project", "tasks": [{"name": "Counter", "task": shared.TASK}]})
    answer = Call("yield", {"data": "It has 1 line."})
    agent.model.script(Reply(calls=[task]), Reply(calls=[answer], when=shared.TASK))
    agent.run("Delegate the counting")


SCENARIOS = [tools, subagent, shared.rate_limited]
STORE = [".omp/agent/sessions/**/*.jsonl"]


def trim(files):
    return {path: shared.edit_records(text, _trim) for path, text in files.items()}


def _trim(entry):
    return shared.without_prose(entry) if entry["type"] == "session_init" else entry
