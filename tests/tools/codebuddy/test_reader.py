import base64
import json
import os

import pytest

import segue
from segue.conversation.model import Context, Image, Summary, Text, ToolResult, Usage
from segue.tools.codebuddy.content import prompt_parts
from segue.tools.codebuddy.reader import TITLE_WINDOW
from segue.tools.registry import tool_named
from tests.rig.scenarios import SUMMARY, TASK
from tests.support import PICTURE, outline, recorded, texts
from tests.tools.codebuddy.files import CodeBuddyFile


def read_recorded(scenario, home):
    """Oldest first."""
    recorded("codebuddy", scenario, home)
    rows = segue.list_conversations(tool="codebuddy", subagents=True).conversations
    return [segue.read(row.id) for row in sorted(rows, key=lambda row: (row.started_at, row.updated_at))]


def parts(conversation, kind):
    return [part for message in conversation.messages for part in message.parts if isinstance(part, kind)]


def test_a_reply_is_one_message_and_a_failing_command_an_error(home):
    (conversation,) = read_recorded("tools", home)
    reply = conversation.messages[1]
    assert [kind for _, kind, _ in outline([reply])] == ["reasoning", "text", "tool_call"]
    assert reply.model == "scripted"
    assert [result.is_error for result in parts(conversation, ToolResult)] == [False, False, False, True]
    assert (conversation.title, conversation.ending.kind) == ("Add a total function", "finished")
    assert conversation.usage == Usage(500, 100)


def test_parallel_calls_and_their_results_are_a_message_each(home):
    (conversation,) = read_recorded("parallel", home)
    assert [len(message.parts) for message in conversation.messages] == [1, 4, 3, 1]


def test_spilled_output_is_read_from_a_store_that_has_moved(home):
    (conversation,) = read_recorded("huge-output", home)
    assert parts(conversation, ToolResult)[0].output.rstrip().endswith("ERROR-at-the-end")


def test_a_limit_is_an_ending_and_not_a_reply(home):
    (conversation,) = read_recorded("rate-limited", home)
    assert (conversation.ending.kind, texts(conversation.messages)) == ("usage_limit", ["List the files", "Looking."])


def test_a_compaction_is_a_summary_and_its_prompt_is_not_the_users(home):
    (conversation,) = read_recorded("compaction", home)
    said = [content for _, _, content in outline(conversation.messages)]
    assert said[3:] == ["Second answer.", SUMMARY, "Third question", "Third answer."]
    assert parts(conversation, Summary) == [Summary(SUMMARY)]


def test_a_fork_has_its_own_id_and_usage(home):
    original, fork = read_recorded("fork", home)
    assert texts(fork.messages) == [*texts(original.messages), "Forked question", "Forked answer."]
    assert fork.usage == original.usage == Usage(100, 20)


def test_a_subagent_names_its_parent(home):
    main, subagent = read_recorded("subagent", home)
    assert (main.parent, subagent.parent, subagent.title, subagent.usage) == (None, main.id, TASK, Usage(100, 20))


def test_an_abandoned_branch_is_left_out():
    file = CodeBuddyFile().turn("First", "One.")
    fork = file.last
    file.turn("Abandoned").last = fork
    assert texts(file.turn("Second", "Two.").read().messages) == ["First", "One.", "Second", "Two."]


def test_a_rewind_counts_before_anything_follows_it():
    file = CodeBuddyFile().turn("First", "One.")
    fork = file.last
    file.user("Abandoned").record("resend-fork-notice", parentId=fork)
    assert (texts(file.read().messages), file.read().ending.kind) == (["First", "One."], "finished")
    file.record("resend-fork-notice", parentId=None).user("Afresh", parentId=None)
    assert texts(file.read().messages) == ["Afresh"]


def test_records_that_share_an_id_are_all_read_and_a_repeated_one_once():
    file = CodeBuddyFile().user("Go")
    shared = {"id": "reply", "parentId": file.last, "timestamp": file.at}
    usage = {"providerData": {"messageId": "m", "usage": {"inputTokens": 9, "outputTokens": 1}}}
    file.assistant("Both.", **shared, **usage).call("a", **shared, **usage).call("b", **shared, **usage)
    file.call("b", **shared, **usage).result("a", "A").result("b", "B")
    assert [len(message.parts) for message in file.read().messages] == [1, 3, 2]
    assert file.read().usage == Usage(9, 1)


def test_a_file_that_names_no_parents_is_read_in_order():
    file = CodeBuddyFile()
    for role, text in [("user", "One"), ("assistant", "Two"), ("user", "Three")]:
        file.record("message", role=role, content=text, parentId=None)
    assert texts(file.read().messages) == ["One", "Two", "Three"]


def test_a_chain_passes_through_unknown_records_and_over_damage():
    file = CodeBuddyFile().user("One").record("hologram").record("session-meta").assistant("Two")
    file.line(b"\0\0 no record\n").user("Three", parentId="lost").line(b'{"id": "torn", "ty')
    assert texts(file.read().messages) == ["One", "Two", "Three"]
    assert file.read().skipped == {
        "unknown record: hologram": 1,
        "damaged line": 1,
        "unfinished last line": 1,
        "missing parent, joined to the record before": 1,
    }


@pytest.mark.parametrize("link", ["logicalParentId", "noLink"])
def test_a_summary_in_the_users_name_keeps_what_came_before(link):
    file = CodeBuddyFile().turn("Early")
    file.user("<cb_summary>Herons.</cb_summary>", parentId=None, **{link: file.last})
    file.user("Please continue", providerData={"isCompactInternal": True}).assistant("Late.")
    assert [(kind, said) for _, kind, said in outline(file.read().messages)][1:] == [
        ("text", "Done."),
        ("summary", "Herons."),
        ("text", "Late."),
    ]


def test_a_copy_starts_after_the_conversation_was_cleared(workspace, home):
    file = CodeBuddyFile().turn("Early")
    file.record("message", role="system", content="", providerData={"isSessionSeparator": True}).turn("Late")
    (home / ".claude").mkdir()
    assert texts(file.read().messages) == ["Early", "Done.", "Late", "Done."]
    assert texts(segue.read(segue.copy(file.id, "claude", cwd=workspace).id).messages) == ["Late", "Done."]


@pytest.mark.parametrize("flag", [{"isMeta": True}, {"skipRun": True}, {"teammateMessage": {"from": "lead"}}])
def test_injected_text_is_no_prompt_and_no_title(flag):
    conversation = CodeBuddyFile().user("Injected", providerData=flag).turn("Typed").read()
    assert (conversation.title, parts(conversation, Context)) == ("Typed", [Context("Injected")])


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        (
            '<system-reminder data-role="user-context">See <user_query>.</system-reminder><user_query>A</user_query>',
            "A",
        ),
        ("<new_tag>x</new_tag>\n<user_query>\n A </user_query> B\n</user_query>\n<more/>", " A </user_query> B"),
        ("A\n<system-reminder>x</system-reminder>", "A"),
        ("What is <user_query>A</user_query>?", "What is <user_query>A</user_query>?"),
        ("<div>A</div>", "<div>A</div>"),
    ],
)
def test_what_was_typed_is_told_from_its_wrapping(text, typed):
    assert [part.text for part in prompt_parts(text) if isinstance(part, Text)] == [typed]


def test_a_command_is_shown_as_it_was_typed():
    block = {"type": "input_text", "text": "Review this diff", "providerData": {"content": "/review 12"}}
    assert CodeBuddyFile().user([block]).read().messages[0].parts == [Text("/review 12"), Context("Review this diff")]


def test_images_are_read_only_from_the_store(home):
    file = CodeBuddyFile()
    blob = file.root / "blobs/ab/abcd.png"
    blob.parent.mkdir(parents=True)
    blob.write_bytes(base64.b64decode(PICTURE))
    (home / "private.png").write_bytes(b"private")
    (blob.parent / "abff.png").symlink_to(home / "private.png")
    stored, *strays = (
        {"type": "image_blob_ref", "blob_id": id, "mime": "image/png", "blob_path": str(home / "private.png")}
        for id in ("abcd", "abff", "../../../private")
    )
    file.user([{"type": "input_image", "image": image} for image in (stored, *strays)])
    conversation = file.call("a").result("a", json.dumps([stored])).read()
    assert [image.data for image in parts(conversation, Image)] == [PICTURE, "", ""]
    assert parts(conversation, ToolResult) == [ToolResult("a", "", images=(Image("image/png", PICTURE),))]
    assert conversation.skipped == {"image that is not in the store": 2}


def test_spilled_output_outside_the_store_is_not_read(home):
    outside = home / "x/tool-results/a.txt"
    outside.parent.mkdir(parents=True)
    outside.write_text("private")
    preview = f"<persisted-output>\nFull output saved to: {outside}\n"
    assert parts(CodeBuddyFile().call("a").result("a", preview).read(), ToolResult)[0].output == preview


def test_the_users_title_wins_and_is_found_at_the_start_of_a_large_file():
    file = CodeBuddyFile().turn("Prompt").line({"type": "topic", "topic": "Topic"})
    assert file.read().title == "Topic"
    assert file.line({"type": "ai-title", "aiTitle": "Generated"}).read().title == "Generated"
    file.line({"type": "custom-title", "customTitle": "Chosen"}).turn("Long", "x " * TITLE_WINDOW)
    assert file.line({"type": "ai-title", "aiTitle": "Later"}).read().title == "Chosen"


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        (lambda file: file.call("a"), "interrupted"),
        (lambda file: file.user("Unanswered"), "interrupted"),
        (lambda file: file.assistant("Interrupted by user"), "interrupted"),
        (lambda file: file.assistant("500", providerData={"skipRun": True, "error": {"status": 500}}), "interrupted"),
        (lambda file: file.assistant("Out", providerData={"skipRun": True, "error": {"code": 14001}}), "usage_limit"),
        (lambda file: file.user("<local-command-stdout>ok</local-command-stdout>"), "finished"),
    ],
)
def test_endings(last, kind):
    assert last(CodeBuddyFile().turn("Prompt")).read().ending.kind == kind


@pytest.mark.parametrize("odd", [None, 7, "text", [[]], {"a": {}}, [{"type": [], "text": 1}]])
def test_fields_of_the_wrong_type_hide_nothing_else(odd):
    file = CodeBuddyFile().user("Before")
    names = "id parentId sessionId timestamp cwd role content rawContent callId name arguments output providerData"
    for kind in ("message", "reasoning", "function_call", "function_call_result", "custom-title", odd):
        file.line(dict.fromkeys([*names.split(), "message", "customTitle"], odd) | {"type": kind})
    assert texts(file.assistant("After.").read().messages) == ["Before", "After."]


def test_an_empty_file_is_an_empty_conversation_and_a_foreign_one_unreadable():
    file = CodeBuddyFile()
    assert (file.read().messages, file.read().ending) == ([], None)
    with pytest.raises(segue.SegueError) as failure:
        file.line(b"something else\n").read()
    assert failure.value.code == "unreadable"


def test_the_workspace_may_be_in_a_file_beside_it():
    file = CodeBuddyFile().user("Prompt", cwd=None)
    file.path.with_suffix(".meta.json").write_text('{"cwd": "/home/dev/moved"}')
    assert file.read().workspace == "/home/dev/moved"


def test_a_conversation_is_open_while_its_process_lives(home, monkeypatch):
    monkeypatch.setenv("CODEBUDDY_CONFIG_DIR", str(home / "elsewhere"))
    file, tool = CodeBuddyFile(home / "elsewhere"), tool_named("codebuddy")
    (file.root / "sessions").mkdir()
    for pid, is_running in [(os.getpid(), True), (2**30, False)]:
        (file.root / "sessions/1.json").write_text(json.dumps({"pid": pid, "sessionId": file.id}))
        assert tool.host.is_running(tool.store.locate(file.id)) is is_running


@pytest.mark.parametrize("flag", [{}, {"skipRun": True}])
@pytest.mark.parametrize(
    ("stored", "output"),
    [
        ("<bash-input>ls</bash-input>", "$ ls"),
        ("<bash-stdout>a.py</bash-stdout><bash-stderr></bash-stderr>", "a.py"),
        ("<task-notification><task-id>1</task-id><result>Three</result></task-notification>", "Three"),
    ],
)
def test_commands_that_the_person_ran_and_answers_of_sub_agents_are_output(stored, output, flag):
    found = parts(CodeBuddyFile().user(stored, providerData=flag).read(), Context)
    assert [part.text for part in found if part.is_output] == [output]
