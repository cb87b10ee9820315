import base64
import json
from datetime import UTC, datetime

import pytest

import segue
from segue.conversation.model import Context, Image, ToolResult, Usage
from segue.core.jsonl import DAMAGED
from tests.rig.scenarios import TASK
from tests.support import PICTURE, outline, recorded, texts
from tests.tools.opencode.tables import START, Version1, Version2, text

BOTH = pytest.mark.parametrize("version", [Version1, Version2])
RECORDED_IN_BOTH = pytest.mark.parametrize("name", ["opencode", "opencode1"])


def newest_first(name, scenario, home):
    recorded(name, scenario, home)
    rows = segue.list_conversations(tool="opencode", subagents=True).conversations
    return [segue.read(row.id, tool="opencode") for row in rows]


def parts(conversation, kind):
    return [part for message in conversation.messages for part in message.parts if isinstance(part, kind)]


@RECORDED_IN_BOTH
def test_a_turn_with_one_of_everything(name, home):
    (conversation,) = newest_first(name, "work", home)
    assert (conversation.title, conversation.ending.kind, conversation.skipped) == ("Name the colour", "finished", {})
    assert (conversation.usage, conversation.messages[-1].model) == (Usage(300, 60), "demo")
    said = ["Put this colour in the README", "I will look first.", "It is red, but the test fails."]
    assert texts(conversation.messages) == said
    assert ("user", "image", PICTURE) in outline(conversation.messages)
    assert ("assistant", "reasoning", "The file will show it.") in outline(conversation.messages)
    assert [role for role, kind, _ in outline(conversation.messages) if kind == "tool_result"] == ["user"] * 3
    look, edit, command = parts(conversation, ToolResult)
    assert (look.images, edit.is_error, command.is_error) == ((Image("image/png", PICTURE),), False, True)
    assert "FAILED test_total" in command.output


@RECORDED_IN_BOTH
def test_spilled_output_is_read_whole(name, home):
    (result,) = parts(*newest_first(name, "spill", home), ToolResult)
    assert result.output.split() == [str(number) for number in range(1, 2101)]


@RECORDED_IN_BOTH
def test_a_fork_has_the_earlier_turns_but_not_their_usage(name, home):
    fork, _ = newest_first(name, "fork", home)
    assert texts(fork.messages) == ["First question", "First answer.", "Forked question", "Forked answer."]
    assert (fork.usage, fork.parent) == (Usage(100, 20), None)


def test_a_subagent_names_its_parent(home):
    main, child = newest_first("opencode", "subagent", home)
    assert (main.parent, child.parent, texts(child.messages)[0]) == (None, main.id, TASK)


def test_a_kill_leaves_a_call_without_a_result(home):
    (conversation,) = newest_first("opencode", "killed", home)
    assert (conversation.ending.kind, outline(conversation.messages)[-1][1]) == ("interrupted", "tool_call")


def test_a_used_up_quota_is_a_usage_limit(home):
    (conversation,) = newest_first("opencode", "rate-limited", home)
    assert conversation.ending.kind == "usage_limit"


def api_error(status, **details):
    return {"error": {"name": "APIError", "data": {"statusCode": status, **details}}}


@pytest.mark.parametrize(
    ("version", "fields", "kind", "wait"),
    [
        (Version1, api_error(429, responseHeaders={"retry-after": "60"}), "usage_limit", 62),
        (
            Version1,
            api_error(429, responseBody=json.dumps({"error": {"resets_at": START // 1000 + 9}})),
            "usage_limit",
            9,
        ),
        (Version1, api_error(401, message="No quota for this key"), "interrupted", None),
        (Version1, {"error": {"name": "MessageAbortedError"}}, "interrupted", None),
        (Version1, {"finish": "tool-calls"}, "interrupted", None),
        (Version2, {"error": {"type": "provider.quota", "retryAfterMs": 5000}}, "usage_limit", 7),
        (Version2, {"error": {"type": "provider.error", "message": "You exceeded your quota"}}, "usage_limit", None),
        (Version2, {"time": {"created": START}, "retry": {"error": {"status": 429}}}, "usage_limit", None),
    ],
)
def test_how_a_reply_ends_the_conversation(version, fields, kind, wait):
    resets_at = wait and datetime.fromtimestamp(START / 1000 + wait, UTC)
    assert version().user("Hello").assistant(**fields).read().ending == (kind, resets_at)


@BOTH
def test_a_summary_stands_before_the_messages_kept_with_it(version):
    tables = version().turn("One", "1").user("Two")
    kept = tables.last
    conversation = tables.assistant(text("2")).compact("So far.", keep=kept).read()
    assert [content for _, _, content in outline(conversation.messages)] == ["One", "1", "So far.", "Two", "2"]
    assert (outline(conversation.messages)[2][:2], conversation.ending.kind) == (("user", "summary"), "finished")


@BOTH
def test_a_summary_that_keeps_nothing_stays_and_an_unfinished_one_goes(version):
    tables = version().turn("One", "1").compact("So far.", keep="msg_gone").user("Two").compact("Hal", is_whole=False)
    assert [content for _, _, content in outline(tables.read().messages)] == ["One", "1", "So far.", "Two"]


@BOTH
def test_what_an_undo_took_back_is_left_out(version):
    tables = version().turn("Kept").user("Undone")
    conversation = tables.set("revert", {"messageID": tables.last}).assistant(finish="tool-calls").read()
    assert (texts(conversation.messages), conversation.ending.kind) == (["Kept", "Done."], "finished")


def test_an_undo_can_begin_within_a_message():
    tables = Version1().user("Hello").assistant(text("Kept"), text("Undone"))
    tables.set("revert", {"messageID": tables.last, "partID": f"prt_{tables.at}_1"}).turn("Undone too")
    assert texts(tables.read().messages) == ["Hello", "Kept"]


@pytest.mark.parametrize("title", [None, "New session - 2026-01-11T22:59:11.896Z"])
def test_an_unnamed_conversation_is_titled_by_what_the_person_typed(title):
    tables = Version1(title=title).row("user", text("Called the Read tool", synthetic=True), text("Typed"))
    assert tables.read().title == "Typed"


def test_a_command_that_the_person_typed_is_context_once():
    tables = Version2().turn("Hello").row("shell", shellID="sh_1", command="ls", output={"output": "a.py"})
    tables.row("synthetic", text="The user ran ls", metadata={"shellID": "sh_1"}).row("synthetic", text="A reminder")
    assert parts(tables.read(), Context) == [Context("$ ls\na.py", is_output=True), Context("A reminder")]


def test_an_image_may_be_in_a_table_of_its_own_or_gone():
    files = [{"mime": "image/png", "uri": f"media:{name}", "name": f"{name}.png"} for name in ("here", "gone")]
    tables = Version2().insert("blob", "here", base64.b64decode(PICTURE)).user("", files=files)
    assert tables.read().messages[0].parts == [
        Image("image/png", PICTURE),
        Context("Attached: gone.png", is_output=True),
    ]


def test_parts_in_rows_of_their_own_replace_those_in_the_reply():
    tables = Version2().turn("Hello", "Stale")
    for ordinal, words in ((1, "Second"), (0, "First")):
        tables.insert("session_part", tables.last, tables.id, ordinal, "text", {"text": words})
    assert texts(tables.read().messages) == ["Hello", "First", "Second"]


@pytest.mark.parametrize("path", ["private.txt", "tool-output/../private.txt", "tool-output/link", "shell/gone"])
def test_spilled_output_comes_only_from_the_folders_for_it(path):
    tables = Version1()
    root = tables.path.parent
    (root / "private.txt").write_text("Private")
    (root / "tool-output").mkdir()
    (root / "tool-output/link").symlink_to(root / "private.txt")
    state = {"status": "completed", "output": "Cut", "metadata": {"truncated": True, "outputPath": str(root / path)}}
    tables.assistant({"type": "tool", "callID": "c", "tool": "bash", "state": state})
    assert parts(tables.read(), ToolResult) == [ToolResult("c", "Cut")]


def test_cached_and_reasoning_tokens_are_counted_in():
    tokens = {"input": 1, "output": 20, "reasoning": 5, "cache": {"read": 300, "write": 40}}
    assert Version2().assistant(text("Hello"), tokens=tokens).read().usage == Usage(341, 25, 300)


@pytest.mark.parametrize(("version", "table"), [(Version1, "message"), (Version2, "session_message")])
def test_the_unknown_and_the_damaged_are_counted(version, table):
    tables = version().row("hologram").user("Lost")
    tables.sql(f"UPDATE {table} SET data = '{{\"tor' WHERE id = ?", tables.last)
    conversation = tables.assistant({"type": "scent"}, text("Half \ud83d a face")).read()
    assert texts(conversation.messages) == ["Half \ufffd a face"]
    assert conversation.skipped == {"unknown record: hologram": 1, "unknown record: scent": 1, DAMAGED: 1}

    tables.sql(f"UPDATE {table} SET data = NULL")
    with pytest.raises(segue.SegueError, match="none of its messages"):
        tables.read()


@BOTH
@pytest.mark.parametrize("odd", [None, 7, "text", [[]], {"text": {}, "type": [], "message": 7, "status": []}])
def test_fields_of_the_wrong_type_lose_nothing_else(version, odd):
    state = dict.fromkeys(["input", "content", "output", "error", "metadata", "attachments"], odd)
    content = [{"type": odd}, text(odd if odd != "text" else ""), {"type": "file", "mime": odd, "url": odd}]
    content += [{"type": "tool", "state": odd}, {"type": "tool", "id": odd, "state": state | {"status": "error"}}]
    fields = dict.fromkeys(["time", "tokens", "model", "error", "retry", "metadata", "finish", "summary"], odd)
    tables = version().user("Before").assistant(*content, text("After"), **fields).set("revert", json.dumps(odd))
    assert texts(tables.read().messages) == ["Before", "After"]
