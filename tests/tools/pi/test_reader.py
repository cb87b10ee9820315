import json
from datetime import UTC, datetime

import pytest

import segue
from segue.conversation.model import Context, Usage
from segue.scripted.wire import INPUT_TOKENS
from tests.support import PICTURE, outline, recorded, texts

AT = "2026-01-01T00:00:00.000Z"


def newest(scenario, home):
    recorded("pi", scenario, home)
    return segue.read(segue.list_conversations().conversations[0].id)


@pytest.fixture
def read(home):
    """Store entries and read them. Each follows the one before, with the ids 1, 2, ..., unless it says otherwise."""

    def store_and_read(*entries, linked=True):
        rows = [{"type": "session", "id": "heron", "timestamp": AT, "cwd": "/work"}]
        for number, entry in enumerate(entries, 1):
            links = {"id": str(number), "parentId": str(number - 1) if number > 1 else None} if linked else {}
            rows.append({"timestamp": AT, **links, **entry})
        path = home / ".pi/agent/sessions/--work--/2026-01-01T00-00-00-000Z_heron.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return segue.read("heron")

    return store_and_read


def message(role, content, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


@pytest.mark.parametrize(
    ("scenario", "ending"), [("tools", "finished"), ("killed", "interrupted"), ("rate-limited", "usage_limit")]
)
def test_the_ending(scenario, ending, home):
    assert newest(scenario, home).ending.kind == ending


def test_a_limit_resets_when_its_message_says(read):
    error = "You have hit your ChatGPT usage limit (plus plan). Try again in ~90 min."
    conversation = read(message("user", "Hi"), message("assistant", [], stopReason="error", errorMessage=error))
    assert conversation.ending == ("usage_limit", datetime(2026, 1, 1, 1, 30, tzinfo=UTC))


def test_calls_results_and_images(home):
    conversation = newest("tools", home)
    parts = [part for each in conversation.messages for part in each.parts]
    assert conversation.title == "Add a total function"
    assert outline(conversation.messages)[:3] == [
        ("user", "text", "Add a total function"),
        ("user", "image", PICTURE),
        ("assistant", "reasoning", "The picture will show it."),
    ]
    assert [part.kind for part in parts if hasattr(part, "kind")] == ["read", "write", "edit", "shell"]
    results = [(len(part.images), part.is_error) for part in parts if hasattr(part, "output")]
    assert results == [(1, False), (0, False), (0, False), (0, True)]
    assert (conversation.messages[1].model, conversation.usage.input_tokens) == ("demo", 4 * INPUT_TOKENS)


def test_a_summary_comes_before_the_turns_that_were_kept(home):
    kinds = [kind if kind == "summary" else said for _, kind, said in outline(newest("compaction", home).messages)]
    assert kinds[:4] == ["First question", "First answer.", "summary", "Second question"]


def test_a_fork_is_no_subagent_and_inherits_no_usage(home):
    conversation = newest("fork", home)
    assert texts(conversation.messages) == ["First question", "First answer.", "Forked question", "Forked answer."]
    assert (conversation.parent, conversation.usage.input_tokens) == (None, INPUT_TOKENS)


def test_cached_tokens_are_part_of_the_input(read):
    usage = {"input": 1, "output": 2, "cacheRead": 30, "cacheWrite": 400}
    assert read(message("assistant", "Hi", usage=usage)).usage == Usage(431, 2, 30)


def test_an_abandoned_branch_is_left_out_and_its_summary_is_no_compaction(read):
    left = {"type": "branch_summary", "parentId": "2", "summary": "Tried otters."}
    turns = [message("user", "One"), message("assistant", "Two"), message("user", "Otters"), left]
    conversation = read(*turns, message("user", "Three"))
    assert [each[1:] for each in outline(conversation.messages)] == [
        ("text", "One"),
        ("text", "Two"),
        ("text", "Three"),
    ]
    assert conversation.messages[2].parts == [Context("Tried otters.", is_output=True)]


def test_injected_text_is_neither_prompt_nor_title(read):
    conversation = read(
        message("system", "You are an agent."),
        {"type": "custom_message", "content": "From an extension"},
        message("hookMessage", "From an old extension"),
        message("bashExecution", None, command="ls", output="a.py"),
        message("user", '<skill name="review" location="/s">\nHow to review\n</skill>\n\nReview a.py'),
    )
    assert (conversation.title, texts(conversation.messages)) == (
        "/skill:review Review a.py",
        ["/skill:review Review a.py"],
    )
    assert (len(conversation.messages), conversation.skipped) == (4, {})


@pytest.mark.parametrize(("name", "title"), [("New", "New"), ("", "Prompt")])
def test_the_last_name_wins(read, name, title):
    names = [{"type": "session_info", "name": each} for each in ("Old", name)]
    assert read(names[0], message("user", "Prompt"), names[1], message("user", "session_info")).title == title


def test_the_oldest_files_are_linear_and_keep_by_number(read):
    compaction = {"type": "compaction", "summary": "So far", "firstKeptEntryIndex": 2}
    conversation = read(message("user", "One"), message("user", "Two"), compaction, linked=False)
    assert [said for _, _, said in outline(conversation.messages)] == ["One", "So far", "Two"]


def test_an_aborted_reply_keeps_its_words_but_not_its_half_written_call(read):
    blocks = [{"type": "text", "text": "Let me"}, {"type": "toolCall", "id": "c", "name": "bash", "arguments": {}}]
    conversation = read(message("assistant", blocks, stopReason="aborted"))
    assert outline(conversation.messages) == [("assistant", "text", "Let me")]
    assert conversation.ending.kind == "interrupted"


def test_the_unknown_is_counted_and_keeps_the_chain(read):
    conversation = read(message("user", "One"), {"type": "new"}, message("odd", ""), message("user", [{"type": "pdf"}]))
    assert texts(conversation.messages) == ["One"]
    assert list(conversation.skipped) == [f"unknown record: {kind}" for kind in ("new", "odd message", "pdf block")]


@pytest.mark.parametrize("odd", [None, 7, "text", [{}], {"a": []}])
def test_fields_of_the_wrong_type(read, odd):
    fields = dict.fromkeys("type text thinking data mimeType id name arguments".split(), odd)
    blocks = [fields | {"type": kind} for kind in ("text", "thinking", "image", "toolCall", odd)]
    body = dict.fromkeys("model usage stopReason errorMessage toolCallId timestamp command".split(), odd)
    roles = ("user", "assistant", "toolResult", "bashExecution", odd)
    entry = dict.fromkeys("message summary name usage timestamp firstKeptEntryId firstKeptEntryIndex".split(), odd)
    entries = [entry | {"type": kind} for kind in ("message", "compaction", "session_info", odd)]
    messages = [message(role, content, **body) for role in roles for content in (odd, blocks)]
    assert texts(read(message("user", "Whole"), *entries, *messages).messages)[0] == "Whole"


@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_command_that_the_person_ran_is_output_unless_kept_from_the_model(read, is_hidden):
    ran = message("bashExecution", None, command="ls", output="a.py", excludeFromContext=is_hidden)
    assert read(ran).messages[0].parts == [Context("$ ls\na.py", is_output=not is_hidden)]
