"""What the person and the model really said in Codex and its apps."""

import json

import pytest

from segue.conversation.model import Context, Text
from tests.support import outline, texts
from tests.tools.codex.test_reader import ID, event, item, reply, rollout, user

FILES = "# Files mentioned by the user:\n\n## a (1).csv: /data/a (1).csv\n\n"
EDITOR = "# Context from my IDE setup:\n\n## Active file: b.py\n\n"
COMMENT = "# Diff comments:\n\nFile: b.py\nComment:\nToo slow"
ANSWERS = json.dumps([{"question": "Which port?", "answer": "8080"}])
ATTACHED = Context("Attached: /data/a (1).csv", is_output=True)


def goal(objective, status="active"):
    return event("thread_goal_updated", goal={"objective": objective, "status": status})


@pytest.mark.parametrize(
    ("stored", "copied"),
    [
        (f"{EDITOR}## My request:\nGo\n", [Text("Go")]),
        (f"\n{FILES}## My request for Codex:\nGo", [ATTACHED, Text("Go")]),
        (f"{EDITOR}{FILES}## My request:\nGo", [ATTACHED, Text("Go")]),
        ('# Files pasted by the user:\n\n## "E: 7": /p.txt\n\n## My request:\n', [Text("Attached: /p.txt")]),
        (f"{COMMENT}\n\n## My request:\nGo", [Context(COMMENT, is_output=True), Text("Go")]),
        (f"{COMMENT}\n\n## My request:\n", [Text(COMMENT)]),
        ('<in-app-browser-context source="ui">\nurl\n</in-app-browser-context>\n## My request:\nGo', [Text("Go")]),
        (
            f"<send_user_message_question_reply>\n{ANSWERS}\n</send_user_message_question_reply>",
            [Context("Question: Which port?", is_output=True), Text("8080")],
        ),
        ("# Notes\n## My request:\nGo", [Text("# Notes\n## My request:\nGo")]),
    ],
)
def test_a_prompt_is_the_request_and_what_the_person_chose(home, stored, copied):
    conversation = rollout(home, user(stored), reply("Done."))
    assert [part for part in conversation.messages[0].parts if isinstance(part, Text) or part.is_output] == copied
    assert conversation.title == " ".join(copied[-1].text.split())


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("Done.\n<oai-mem-citation>\nMEMORY.md:1\n</oai-mem-citation>\n", "Done."),
        ("Done. \ue200cite\ue202turn0search1\ue201", "Done."),
        ('Done.:codex-annotation{index="1"}', "Done."),
        ('Done.\n\n::git-stage{cwd="/p"}\n::git-commit{cwd="/p"}', "Done."),
        ('Done.\n::git-create-pr{cwd="/p" url="https://example.com/1"}', "Done.\nhttps://example.com/1"),
        ("It ends with <oai-mem-citation>.", None),
        ('```\n::git-stage{cwd="/p"}\n```', None),
        ('::code-comment{title="Slow" body="Use a set"}', None),
    ],
)
def test_a_reply_has_no_markup_for_the_app(home, stored, shown):
    assert texts(rollout(home, user("Go"), reply(stored)).messages) == ["Go", shown or stored]


def test_each_goal_is_one_prompt(home):
    reminder = item("function_call_output", name="goal_objective", output="Be fast")
    records = [goal("Be fast"), reminder, reply("One."), goal("Be fast", "complete"), goal("Be small"), reply("Two.")]
    conversation = rollout(home, *records)
    assert [said for _, _, said in outline(conversation.messages)] == [
        "/goal Be fast",
        "One.",
        "/goal Be small",
        "Two.",
    ]
    assert conversation.title == "/goal Be fast"


@pytest.mark.parametrize("records", [[goal("Be fast"), user("Be fast")], [user("Be fast"), goal("Be fast")]])
def test_a_goal_that_is_also_a_prompt_is_read_once(home, records):
    assert texts(rollout(home, *records).messages) == ["Be fast"]


def test_the_models_own_goal_is_no_prompt(home):
    create = item("function_call", name="create_goal", call_id="c1", arguments="{}")
    assert texts(rollout(home, user("Go"), create, goal("Be fast"), goal("Be fast", "complete")).messages) == ["Go"]


@pytest.mark.parametrize(("about", "workspace"), [({}, "/moved"), ({"forked_from_id": "parent"}, "/started")])
def test_the_workspace_is_that_of_the_threads_own_last_turn(home, about, workspace):
    header = {"type": "session_meta", "payload": {"id": ID, "cwd": "/started", **about}}
    turn = {"type": "turn_context", "payload": {"cwd": "/moved", "turn_id": "00"}}
    assert rollout(home, turn, user("Go"), header=header).workspace == workspace


def test_bookkeeping_is_not_reported(home):
    records = [{"type": kind, "payload": {}} for kind in ("dynamic_tools_updated", "security_risk_score", "novel")]
    assert rollout(home, user("Go"), *records).skipped == {"unknown record: novel": 1}
