"""What is recorded of Kimi Code."""

from segue.tools.windows import setting_at
from tests.rig import scenarios as shared
from tests.rig.machine import wait_until
from tests.rig.model import Call, Reply, UsageLimit
from tests.rig.pictures import png
from tests.rig.terminal import Terminal

PROSE_RECORDS = ("profile.bind", "llm.tools_snapshot", "agent.message.appended")


def tools(agent):
    (agent.workspace / "red.png").write_bytes(png())
    look = Call("ReadMediaFile", {"path": "red.png"})
    write = agent.write("total.py", "def total(xs):\n    return 0\n")
    edit = Call("Edit", {"path": "total.py", "old_string": "return 0", "new_string": "return sum(xs)"})
    todos = [{"title": "Add total", "status": "done"}, {"title": "Fix its test", "status": "pending"}]
    delegate = Call("Agent", {"description": "Count", "prompt": shared.TASK, "subagent_type": "coder"})
    agent.model.script(
        Reply("I will look first.", "The picture will show it.", [look, write]),
        Reply(calls=[edit, Call("TodoList", {"todos": todos})]),
        Reply(calls=[agent.shell(shared.FAILING_COMMAND)]),
        Reply(calls=[delegate]),
        Reply("README.md has 1 line. " * 12),  # Kimi Code asks again after a short answer
        Reply("I added total, but its test fails."),
    )
    agent.run("Add a total function")


def rewind(agent):
    """Take back a turn, compact, and go on."""
    agent.model.script(Reply("First answer."), Reply("Abandoned answer."), Reply("Second answer."))
    agent.model.default = agent.model.side_reply = Reply(shared.SUMMARY)
    id = agent.run("First question")
    agent.resume(id, "Abandoned question")
    with Terminal(agent.resume_argv(id), agent.env, agent.workspace) as screen:
        screen.wait_for("Abandoned answer.")
        screen.submit("/undo 1")
        wait_until(lambda: "Abandoned answer." not in screen.visible(), screen.screen)
        screen.send("C-u")
        screen.submit("Second question")
        screen.wait_for("Second answer.")
        screen.submit("/compact")
        screen.wait_for("Compaction complete")
    agent.model.script(Reply("Third answer."))
    agent.resume(id, "Third question")


def fork(agent):
    agent.model.script(Reply("First answer."), Reply("Forked answer."))
    original = agent.run("First question")
    agent.execute("kimi", "fork", "--yes", original)
    (forked,) = [path.name for path in agent.home.glob(".kimi-code/sessions/wd_*/*") if path.name != original]
    agent.resume(forked, "Forked question")


def rate_limited(agent):
    agent.model.default = UsageLimit()
    shared.rate_limited(agent)


SCENARIOS = [tools, rewind, fork, rate_limited]
STORE = [".kimi-code/sessions/wd_*/*/state.json", ".kimi-code/sessions/wd_*/*/agents/*/wire.jsonl"]


def trim(files):
    return {path: shared.edit_records(text, _trim) for path, text in files.items()}


def _trim(record):
    is_injected = setting_at(record, "message", "origin", "kind") == "injection"
    if record.get("type") == "context.apply_compaction":
        return record | {"contextSummary": "[cut]"}
    return shared.without_prose(record) if is_injected or record.get("type") in PROSE_RECORDS else record
