import json

import pytest

import segue
from segue.conversation.model import Context, Image, ToolResult
from segue.tools.gemini import log as replay
from segue.tools.gemini import reader
from segue.tools.reader import Reading, StartOver
from segue.tools.registry import tool_named
from tests.rig.scenarios.gemini import SNAPSHOT
from tests.support import PICTURE, outline, recorded, texts
from tests.tools.gemini.logs import ID, NAME, log, reply, response, save, shell, user, whole_json

TURN = (user("u1", "One"), reply("r1", "First.", model="m"))
THANKS = "Got it. Thanks for the additional context!"


def read(*records):
    log(*records)
    return segue.read(ID)


def read_recorded(scenario, home):
    recorded("gemini", scenario, home)
    return segue.read(segue.list_conversations(tool="gemini").conversations[0].id)


def parts(conversation, kind):
    return [part for message in conversation.messages for part in message.parts if isinstance(part, kind)]


def test_what_is_stored_several_times_is_read_once(home):
    conversation = read_recorded("tools", home)
    steps = ["tool_call", "tool_call", "tool_result", "tool_result", *["tool_call", "tool_result"] * 3]
    assert [kind for _, kind, _ in outline(conversation.messages)] == [
        "text",
        "reasoning",
        "text",
        *steps,
        *["text"] * 3,
    ]
    results = parts(conversation, ToolResult)
    assert [(result.is_error, len(result.images)) for result in results] == [(0, 0), (0, 1), (0, 0), (0, 0), (1, 0)]
    assert results[-1].output.startswith("Output: FAILED test_total")
    assert (conversation.title, conversation.ending.kind) == ("Add a total function", "finished")


def test_usage_is_counted_once_a_reply_with_its_thoughts():
    step = reply("r1", "Hm.", tokens={"input": 100, "output": 7, "thoughts": 3, "cached": 60}, model="m")
    conversation = read(user("u1", "One"), step, step)
    assert (conversation.usage.input_tokens, conversation.usage.output_tokens) == (100, 10)
    assert (conversation.usage.cached_tokens, conversation.messages[1].model) == (60, "m")


@pytest.mark.parametrize("scenario", ["killed", "rate-limited"])
def test_a_log_that_just_stops_was_interrupted(scenario, home):
    assert read_recorded(scenario, home).ending.kind == "interrupted"


def test_a_quota_error_is_a_usage_limit_unless_the_turn_had_finished():
    error = {"id": "e", "type": "error", "content": "[API Error: You have exhausted your daily quota.]"}
    assert read(*TURN, user("u2", "Two"), error).ending.kind == "usage_limit"
    assert read(*TURN, error).ending.kind == "finished"


def test_a_subagent_names_its_parent(home):
    parent = read_recorded("subagent", home)
    (child,) = [row for row in segue.list_conversations(tool="gemini", subagents=True).conversations if row.parent]
    assert (child.parent, child.title, child.ending.kind) == (parent.id, "Count the lines of README.md", "finished")


def test_a_compaction_keeps_the_earlier_turns_and_the_kept_ones_once(home):
    conversation = read_recorded("compaction", home)
    said = [content[:14] for _, kind, content in outline(conversation.messages) if kind in ("text", "summary")]
    assert said[:4] == ["First question", "First answer. ", SNAPSHOT[:14], "Second questio"]
    assert said[4:] == ["Second answer.", "Third question", "Third answer."]
    assert len(parts(conversation, ToolResult)) == 1
    assert all(message.model for message in conversation.messages if message.role == "assistant")


def test_a_compaction_may_replace_all_the_messages_and_be_rewound_into():
    kept = [user("s", SNAPSHOT), reply("t", THANKS), user("k1", "Two"), reply("k2", "Second.")]
    records = [*TURN, user("u2", "Two"), reply("r2", "Second."), {"$set": {"messages": kept}}]
    assert [said for _, _, said in outline(read(*records).messages)] == ["One", "First.", SNAPSHOT, "Two", "Second."]
    assert [said for _, _, said in outline(read(*records, {"$rewindTo": "k1"}).messages)] == ["One", "First.", SNAPSHOT]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"$rewindTo": "u2"}, ["One", "First."]),
        ({"$rewindTo": "unknown"}, []),
        ({"$patch": {"removeIds": ["u2"]}}, ["One", "First."]),
        ({"$patch": {"orderIds": ["u1", "r1"]}}, ["Two", "One", "First."]),
        ({"$patch": {"id": "u2", "content": "Edited"}}, ["One", "First.", "Edited"]),
        ({"$set": {"messages": [user("u3", "Three")]}}, ["Three"]),
        (reply("r1", "Again."), ["One", "Again.", "Two"]),
    ],
)
@pytest.mark.parametrize("held", [0, replay.HELD])
def test_later_records_change_earlier_ones(record, expected, held, monkeypatch):
    monkeypatch.setattr(replay, "HELD", held)
    assert texts(read(*TURN, user("u2", "Two"), record).messages) == expected


def test_a_prompt_that_resuming_dropped_keeps_its_place():
    dropped = {"$patch": {"removeIds": ["u2"], "orderIds": ["u1", "r1", "r2"]}}
    conversation = read(*TURN, user("u2", "/etc/hosts is wrong"), reply("r2", "Second."), dropped)
    assert texts(conversation.messages) == ["One", "First.", "/etc/hosts is wrong", "Second."]


def test_masking_hides_no_output_and_a_patched_result_is_told_from_its_neighbour():
    def patched(*results):
        step = reply("r1", "", toolCalls=[shell("a", "one"), shell("b", "two")])
        patch = {"$patch": {"updates": [{"id": "r1", "toolCalls": [{"id": "b", "result": results}]}]}}
        return [result.output for result in parts(read(TURN[0], step, patch), ToolResult)]

    assert patched(response("b", "<tool_output_masked>t</tool_output_masked>")) == ["one", "two"]
    assert patched(response("a", "one"), response("b", "three")) == ["one", "three"]


def test_an_image_beside_a_result_belongs_to_it():
    image = {"inlineData": {"mimeType": "image/png", "data": PICTURE}}
    conversation = read(
        TURN[0], reply("r", "", toolCalls=[shell("a", "x", image)]), user("u", response("a", "x"), image)
    )
    assert [len(result.images) for result in parts(conversation, ToolResult)] == [1]
    assert not parts(conversation, Image)


def test_injected_text_is_context():
    conversation = read(
        user("c", "<session_context>\nFolders\n</session_context>"),
        user("u1", "<hook_context>Rules</hook_context>\n\nOne", "<hook_context>More</hook_context>"),
        reply("r1", "", toolCalls=[shell("a", "out\n\n<hook_context>Later</hook_context>")]),
        reply("r2", [{"text": "[The previous response was interrupted before it completed.]"}]),
        user("u2", "See @a.py\n--- Content from referenced files ---\nprint()", "--- End of content ---"),
        user("u3", "A long template", displayContent=[{"text": "/review a.py"}]),
    )
    assert (conversation.title, texts(conversation.messages)) == ("One", ["One", "See @a.py", "/review a.py"])
    assert (len(parts(conversation, Context)), parts(conversation, ToolResult)[0].output) == (6, "out")


def test_spilled_output_is_read_whole(home):
    (result,) = parts(read_recorded("huge-output", home), ToolResult)
    assert result.output.count("of a long build log") == 1800


@pytest.mark.parametrize("named", ["{home}/private.txt", "/x/tmp/a/../../../private.txt", "/x/tmp/link/private.txt"])
def test_spilled_output_is_read_only_from_the_store(named, home):
    (home / "private.txt").write_text("private")
    notice = f"Output too large. For full output see: {named.format(home=home)}\nstart"
    log(TURN[0], reply("r", "", toolCalls=[shell("a", notice)]))
    (home / ".gemini/tmp/link").symlink_to(home)
    assert parts(segue.read(ID), ToolResult)[0].output == notice


def test_the_older_format_is_read():
    whole_json("/p", user("u") | {"content": "One"}, reply("r", "First.", toolCalls=[shell("a", "x")]), summary="Name")
    conversation = segue.read(ID)
    assert [said for _, _, said in outline(conversation.messages)] == ["One", "First.", {"command": "ls"}, "x"]
    assert conversation.title == "Name"


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_damaged_file_is_unreadable_and_still_found(suffix):
    save('{"sess', name=f"{NAME}.{suffix}")
    assert tool_named("gemini").store.locate(ID).id == ID
    with pytest.raises(segue.SegueError) as failure:
        segue.read(ID[:8])
    assert failure.value.code == "unreadable"


def test_the_unknown_is_counted():
    pdf = {"inlineData": {"mimeType": "application/pdf", "data": "AA=="}}
    conversation = read({"$new": 1}, {"id": "x", "type": "novel"}, user("u", "One", pdf))
    assert texts(conversation.messages) == ["One"]
    assert set(conversation.skipped) == {"unknown record: $new", "unknown record: novel", "document (application/pdf)"}


@pytest.mark.parametrize("odd", [None, 7, "x", [[7], {"id": [], "result": 7, "functionResponse": 7}], {"id": {}}])
def test_fields_of_the_wrong_type_are_survived(odd):
    fields = dict.fromkeys("content displayContent thoughts toolCalls tokens model timestamp".split(), odd)
    patch = dict.fromkeys(["updates", "removeIds", "orderIds"], odd)
    records = [user("a") | fields, reply("b", "") | fields, {"id": "c", "type": odd}, {"$patch": patch}, {"$set": odd}]
    assert texts(read(*records, *TURN).messages)[-2:] == ["One", "First."]


def test_a_glance_at_a_large_log_takes_its_two_ends(monkeypatch):
    monkeypatch.setattr(reader, "WINDOW", 600)
    conversation = read(*TURN, user("u2", "x" * 2000), reply("r2", "Second."), user("u3", "Three"), {"$rewindTo": "u3"})
    assert (conversation.title, conversation.ending.kind) == ("One", "finished")


def test_reading_goes_on_from_a_prompt_until_an_earlier_message_changes():
    path, tool, reading = log(*TURN, user("u2", "Two")), tool_named("gemini"), Reading()
    ref = tool.store.locate(ID)
    list(tool.reader.read(ref, reading))
    for record, expected in [(reply("r2", "Second."), ["Two", "Second."]), ({"$rewindTo": "u1"}, None)]:
        path.write_text(path.read_text() + json.dumps(record) + "\n")
        try:
            said = texts(tool.reader.read(ref, Reading(reading.position)))
        except StartOver:
            said = None
        assert said == expected


@pytest.mark.parametrize("prompt", ["System: Please continue. And fix", "Why --- Content from referenced files ---?"])
def test_a_prompt_that_quotes_a_notice_is_whole(prompt):
    assert texts(read(user("u", prompt), user("n", "System: Please continue.")).messages) == [prompt]
