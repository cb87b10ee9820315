"""Reading Qwen Code's files, and adding one."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

import segue
from segue.conversation.model import ToolResult
from segue.tools.qwen.store import QwenStore
from segue.tools.qwen.writer import project_folder
from segue.tools.registry import tool_named
from tests.rig.scenarios.gemini import SNAPSHOT
from tests.support import outline, recorded, rich_conversation, texts

ID = "0a1b2c3d-0000-4000-8000-000000000001"
THANKS = "Got it. Thanks for the additional context!"


def turn(role, *words):
    return {"role": role, "parts": [{"text": text} for text in words]}


def user(*words, **fields):
    return {"type": "user", "message": turn("user", *words)} | fields


def reply(text, **fields):
    return {"type": "assistant", "message": turn("model", text)} | fields


def system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


def read(*records, folder="chats"):
    """Each record's id is its number, and its parent the one before, unless it says otherwise."""
    path = Path.home() / ".qwen/projects/-p" / folder / f"{ID}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    common = {"sessionId": ID, "cwd": "/p", "timestamp": "2026-12-31T10:00:00.000Z"}
    links = [{"uuid": str(number), "parentUuid": str(number - 1) if number else None} for number in range(len(records))]
    path.write_text("".join(json.dumps(common | link | body) + "\n" for link, body in zip(links, records, strict=True)))
    return segue.read(ID)


def read_recorded(scenario, home):
    recorded("qwen", scenario, home)
    return segue.read(segue.list_conversations(tool="qwen").conversations[0].id)


def results(conversation):
    return [part for message in conversation.messages for part in message.parts if isinstance(part, ToolResult)]


def contents(conversation):
    return [content for _, _, content in outline(conversation.messages)]


def test_the_runtime_folder_wins_over_the_home_and_both_over_the_settings(home, monkeypatch):
    assert QwenStore("qwen", home / "set").environment() == {"QWEN_RUNTIME_DIR": str(home / "set")}
    for variable in ("QWEN_HOME", "QWEN_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(home / variable))
        store = QwenStore("qwen", home / "set")
        assert (store.root, store.environment()) == (home / variable, {})


def test_archived_conversations_are_found_and_the_files_beside_them_are_not(home):
    read(user("One"), folder="chats/archive")
    (home / f".qwen/projects/-p/chats/{ID}.ledger.jsonl").write_text("{}\n")
    assert [row.id for row in segue.list_conversations(tool="qwen", subagents=True).conversations] == [ID]


def test_a_conversation_with_tools_is_read_whole(home):
    conversation = read_recorded("tools", home)
    assert texts(conversation.messages)[:2] == ["Add a total function", "I will look first."]
    assert [kind for _, kind, _ in outline(conversation.messages)].count("reasoning") == 1
    outcomes = [(result.is_error, len(result.images)) for result in results(conversation)]
    assert outcomes == [(0, 0), (0, 1), (0, 0), (0, 0), (1, 0)]
    assert "Output: FAILED test_total" in results(conversation)[-1].output
    assert (conversation.ending.kind, conversation.git_at_start.branch) == ("finished", "main")
    assert conversation.messages[1].model == "qwen3.5-plus"


def test_spilled_output_is_read_whole(home):
    assert results(read_recorded("huge-output", home))[0].output.count("of a long build log\n") == 1800


def test_a_subagent_names_its_parent(home):
    parent = read_recorded("subagent", home)
    (child,) = [row for row in segue.list_conversations(tool="qwen", subagents=True).conversations if row.parent]
    assert (child.parent, child.title, child.ending.kind) == (parent.id, "Count the lines of README.md", "finished")


def test_a_usage_limit_is_found_in_the_telemetry(home):
    assert read_recorded("rate-limited", home).ending.kind == "usage_limit"
    refusal = system(
        "ui_telemetry", uiEvent={"status_code": 429, "error_message": "It will reset at 01-02 09:25:00 UTC."}
    )
    assert read(user("One"), refusal).ending == ("usage_limit", datetime(2027, 1, 2, 9, 25, tzinfo=UTC))
    assert read(user("One"), reply("First."), refusal).ending.kind == "finished"


@pytest.mark.parametrize("written", [10, 7])
def test_thoughts_are_counted_once_whether_or_not_the_reply_includes_them(written):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": written, "thoughtsTokenCount": 3, "totalTokenCount": 110}
    assert read(user("One"), reply("First.", usageMetadata=usage)).usage.output_tokens == 10


def test_a_rewound_branch_gives_neither_turns_nor_the_ending():
    conversation = read(user("One"), reply("First."), user("Two"), system("rewind") | {"parentUuid": "1"})
    assert (texts(conversation.messages), conversation.ending.kind) == (["One", "First."], "finished")


def test_a_broken_chain_loses_nothing_and_an_artifact_is_no_leaf():
    artifact = system("session_artifact_event") | {"parentUuid": "0"}
    conversation = read(user("One"), reply("First.", parentUuid="lost"), artifact)
    assert (texts(conversation.messages), sum(conversation.skipped.values())) == (["One", "First."], 1)


def test_a_repeated_id_adds_its_new_parts():
    conversation = read(user("One"), reply("First."), reply("First.", uuid="1"), reply("More.", uuid="1"))
    assert texts(conversation.messages) == ["One", "First.", "More."]


def test_a_summary_comes_without_its_instruction(home):
    assert contents(read_recorded("compaction", home))[2:] == [SNAPSHOT, "Second question", "Second answer."]


def test_a_summary_comes_once_and_before_the_kept_turns():
    history = [turn("user", "Summary"), turn("model", THANKS), turn("user", "Go"), turn("model", "Second.")]
    compaction = system("chat_compression", compressedHistory=history)
    conversation = read(user("Go"), reply("First."), user("Go"), reply("Second."), compaction, compaction)
    assert contents(conversation) == ["Go", "First.", "Summary", "Go", "Second."]


def test_clearing_old_output_makes_no_summary():
    cleared = system("chat_compression", compressedHistory=[turn("user", "One"), turn("model", "First.")])
    assert contents(read(user("One"), reply("First."), cleared)) == ["One", "First."]


def test_injected_text_is_context():
    conversation = read(
        user("A timer fired", subtype="cron"),
        user("One", "From a hook", systemPayload={"displayText": "One"}),
        user("See @a.py", "\n--- Content from referenced files ---", "print()", "\n--- End of content ---"),
        user("\n[User message received during tool execution]: Stop", subtype="mid_turn_user_message"),
    )
    assert (conversation.title, texts(conversation.messages)) == ("One", ["One", "See @a.py", "Stop"])


def test_the_last_title_counts():
    titles = (system("custom_title", customTitle=title) for title in ("Old", "New"))
    assert read(user("One"), *titles).title == "New"


@pytest.mark.parametrize("odd", [None, 7, "x", [[7], {"text": 7, "functionResponse": {"response": [7]}}], {"parts": 7}])
def test_unknown_records_and_fields_of_the_wrong_type_are_survived(odd):
    fields = dict.fromkeys("message systemPayload usageMetadata model timestamp cwd subtype provenance".split(), odd)
    records = [user() | fields, reply("") | fields, user(message={"parts": odd}), {"type": odd}]
    conversation = read(*records, system("chat_compression", compressedHistory=odd), user("One"), reply("First."))
    assert texts(conversation.messages)[-2:] == ["One", "First."]
    assert conversation.skipped[f"unknown record: {str(odd)[:60]}"] == 1


def test_a_folder_is_named_by_utf_16_units():
    assert project_folder("/my_app.v2/项😀") == "-my-app-v2----"


def test_a_copy_is_one_chain_of_compact_lines_and_rollback_takes_what_is_beside_it(home, workspace):
    (home / ".qwen").mkdir()
    made = segue.copy(rich_conversation(workspace).id, "qwen")
    path = Path(tool_named("qwen").store.locate(made.id).path)
    records = [json.loads(line) for line in path.read_text().splitlines()]  # which would cut at a raw U+2028
    assert [record["parentUuid"] for record in records] == [None, *(record["uuid"] for record in records[:-1])]
    assert {record["cwd"] for record in records} == {str(workspace)}
    assert '"subtype":"custom_title"' in path.read_text()

    path.with_suffix(".runtime.json").write_text("{}")
    (path.parents[1] / "subagents" / made.id).mkdir(parents=True)
    segue.rollback(made.id)
    assert not list(home.glob(f".qwen/**/{made.id}*"))
