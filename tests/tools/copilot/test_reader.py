import json

import pytest

import segue
from segue.conversation.model import Summary, Usage
from segue.scripted.wire import INPUT_TOKENS
from segue.tools.reader import Reading, StartOver
from segue.tools.registry import tool_named
from tests.rig.scenarios import SUMMARY
from tests.support import PICTURE, outline, recorded, texts


def only(scenario, home):
    recorded("copilot", scenario, home)
    (row,) = segue.list_conversations(subagents=True).conversations
    return segue.read(row.id)


@pytest.fixture
def read(home):
    """Store events, each a type and its data, and read them."""

    def store_and_read(*events, name="heron/events.jsonl"):
        start = ("session.start", {"context": {"cwd": "/work"}, "selectedModel": "first"})
        rows = ({"type": kind, "data": data, "id": json.dumps(data)} for kind, data in (start, *events))
        path = home / ".copilot/session-state" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return segue.read("heron")

    return store_and_read


def user(content, **data):
    return "user.message", {"content": content, **data}


def reply(content, **data):
    return "assistant.message", {"content": content, **data}


def replay(position=None):
    """The stored conversation's messages, each with its position."""
    tool, reading = tool_named("copilot"), Reading(position)
    return [(reading.position, message) for message in tool.reader.read(tool.store.locate("heron"), reading)]


@pytest.mark.parametrize(
    ("scenario", "ending"), [("tools", "finished"), ("killed", "interrupted"), ("rate-limited", "usage_limit")]
)
def test_the_ending(scenario, ending, home):
    assert only(scenario, home).ending.kind == ending


@pytest.mark.parametrize(
    ("events", "ending"),
    [
        ([reply("Half"), ("abort", {})], "interrupted"),
        ([("session.error", {"errorType": "query", "statusCode": 402})], "usage_limit"),
        ([("session.error", {"errorType": "authentication"})], "interrupted"),
        ([("session.error", {"errorType": "rate_limit"}), user("Again"), reply("Done")], "finished"),
        ([reply("", toolRequests=[{"name": "task_complete"}]), ("session.task_complete", {})], "finished"),
    ],
)
def test_other_endings(read, events, ending):
    assert read(user("Hi"), *events).ending.kind == ending


def test_calls_results_and_images(home):
    conversation = only("tools", home)
    parts = [part for message in conversation.messages for part in message.parts]
    assert outline(conversation.messages)[:3] == [
        ("user", "text", "Add a total function"),
        ("user", "image", PICTURE),
        ("assistant", "reasoning", "The picture will show it."),
    ]
    assert [part.kind for part in parts if hasattr(part, "kind")] == ["read", "write", "edit", "shell"]
    results = [part for part in parts if hasattr(part, "output")]
    assert [image.data for result in results for image in result.images] == [PICTURE]
    assert [result.is_error for result in results] == [False, False, False, True]
    assert (conversation.messages[1].model, conversation.usage.input_tokens) == ("gpt-4.1", 4 * INPUT_TOKENS)
    assert conversation.git_at_start.branch == "main"


def test_a_subagent_speaks_only_through_its_result(home):
    conversation = only("subagent", home)
    assert texts(conversation.messages) == ["Delegate the counting", "The sub-agent found one line."]
    assert "README.md has 1 line." in segue.render(conversation)
    assert conversation.usage.input_tokens == 3 * INPUT_TOKENS


def test_an_older_subagent_is_known_by_its_call(read):
    conversation = read(user("Hi"), reply("Inner", parentToolCallId="c"))
    assert (texts(conversation.messages), conversation.ending.kind) == (["Hi"], "interrupted")


def test_a_summary_keeps_every_prompt(home):
    messages = only("compaction", home).messages
    assert (messages[4].parts, texts(messages[5:])) == ([Summary(SUMMARY, 2)], ["Third question", "Third answer."])


@pytest.mark.parametrize(
    ("end", "said"),
    [
        ([("session.compaction_complete", {"success": True, "summaryContent": "So far"})], ["One", "So far", "Two"]),
        ([("session.compaction_complete", {"success": False})], ["One", "Two"]),
        ([], ["One", "Two"]),
    ],
)
def test_what_was_said_during_a_compaction_comes_after_its_summary(read, end, said):
    conversation = read(user("One"), ("session.compaction_start", {}), reply("Two"), *end)
    assert [content for _, _, content in outline(conversation.messages)] == said


def test_injected_text_is_neither_prompt_nor_title(read):
    conversation = read(
        user("How to read a PDF", source="skill-pdf"),
        user("Keep going", isAutopilotContinuation=True),
        ("system.notification", {"content": "A shell has ended"}),
        ("tool.user_requested", {"toolCallId": "c", "arguments": {"command": "ls"}}),
        ("tool.execution_complete", {"toolCallId": "c", "isUserRequested": True, "result": {"content": "a.py"}}),
        user("Typed", transformedContent="<current_datetime>now</current_datetime> Typed"),
    )
    assert (conversation.title, outline(conversation.messages)) == ("Typed", [("user", "text", "Typed")])
    injected = [message.parts[0] for message in conversation.messages[:-1]]
    assert (len(injected), [part.text for part in injected if part.is_output]) == (5, ["$ ls", "a.py"])


def test_reasoning_that_is_stored_twice_is_read_once(read):
    conversation = read(reply("Hi", reasoningText="Hm"), ("assistant.reasoning", {"content": "Hm"}))
    assert [kind for _, kind, _ in outline(conversation.messages)] == ["reasoning", "text"]


def test_an_early_version_has_a_bare_file_and_only_totals(read):
    totals = {"modelMetrics": {"first": {"usage": {"inputTokens": 90, "outputTokens": 7, "cacheReadTokens": 50}}}}
    events = [
        reply("One", outputTokens=7),
        ("session.shutdown", totals),
        ("session.model_change", {"newModel": "next"}),
    ]
    conversation = read(*events, reply("Two", outputTokens=2), name="heron.jsonl")
    assert (conversation.workspace, conversation.usage) == ("/work", Usage(90, 9, 50))
    assert [message.model for message in conversation.messages] == ["first", "next"]


def test_a_fork_inherits_no_usage(read):
    records = [{"usage": {"inputTokens": 5, "accounting": {"sourceSessionId": id}}} for id in ("parent", "heron")]
    assert read(user("Hi"), *(("session.usage_record", record) for record in records)).usage == Usage(5)


def test_an_image_is_found_before_the_position(read):
    asset = {"assetId": "sha256:1", "mimeType": "image/png"}
    read(("session.binary_asset", asset | {"data": PICTURE}), user("One"), user("Two", attachments=[asset]))
    ((_, message),) = replay(replay()[-1][0])
    assert message.parts[1].data == PICTURE


def test_a_rewind_starts_the_reading_over(read):
    read(user("One"), user("Two"))
    position = replay()[-1][0]
    read(user("One"), user("Six"), reply("Longer than before"))
    with pytest.raises(StartOver):
        replay(position)


def test_the_unknown_and_the_missing_are_counted(read):
    conversation = read(("session.new", {}), user("Hi", attachments=[{"assetId": "gone", "mimeType": "image/png"}]))
    assert conversation.skipped == {"unknown record: session.new": 1, "image that is not in the file": 1}


@pytest.mark.parametrize("odd", [None, 7, "text", [{}], {"a": []}])
def test_fields_of_the_wrong_type(read, odd):
    keys = "content attachments toolRequests reasoningText model result error summaryContent usage modelMetrics"
    data = dict.fromkeys(f"{keys} context source assetId arguments errorType statusCode".split(), odd)
    kinds = "session.start user.message assistant.message tool.execution_complete tool.user_requested session.error"
    kinds += " session.binary_asset session.compaction_complete session.shutdown session.usage_record"
    events = [(kind, payload) for kind in (*kinds.split(), odd) for payload in (odd, data)]
    assert texts(read(user("Whole"), *events).messages)[0] == "Whole"
