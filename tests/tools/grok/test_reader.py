"""Grok Build's recorded conversations, and updates that the recordings lack."""

import json

import pytest

import segue
from segue.conversation.model import Summary, ToolCall, ToolResult
from segue.tools.meter import Bookmark
from segue.tools.registry import tool_named
from tests.rig import scenarios
from tests.support import outline, recorded, texts

ID = "00000000-0000-4000-8000-000000000001"


@pytest.fixture
def read(home):
    """Read a scenario's conversations, oldest first."""

    def read_scenario(scenario):
        recorded("grok", scenario, home)
        rows = segue.list_conversations(tool="grok", subagents=True).conversations
        return sorted((segue.read(row.id) for row in rows), key=lambda conversation: conversation.started_at)

    return read_scenario


@pytest.fixture
def stored(home):
    """Store updates as a conversation, and read it."""

    def store_and_read(*updates):
        folder = home / ".grok/sessions/%2Fwork" / ID
        folder.mkdir(parents=True)
        lines = [json.dumps({"timestamp": 1_790_000_000, "params": {"update": update}}) for update in updates]
        (folder / "updates.jsonl").write_text("\n".join(lines) + "\n")
        return segue.read(ID)

    return store_and_read


def prompt(text, number, **block_notes):
    content = {"type": "text", "text": text, "_meta": block_notes}
    return {"sessionUpdate": "user_message_chunk", "content": content, "_meta": {"promptIndex": number}}


def reply(text):
    return {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}


def rewind(number):
    return {"sessionUpdate": "rewind_marker", "target_prompt_index": number}


def parts(conversation, kind):
    return [part for message in conversation.messages for part in message.parts if isinstance(part, kind)]


def test_each_call_has_its_kind_and_its_result(read):
    (conversation,) = read("tools")
    calls = parts(conversation, ToolCall)
    results = {result.call_id: result for result in parts(conversation, ToolResult)}
    assert [call.kind for call in calls] == ["read", "write", "edit", "search", "search", "shell"]
    look, write, edit, grep, listing, test = (results[call.id] for call in calls)
    assert len(look.images) == 1
    assert "has been created" in write.output
    assert "has been updated" in edit.output
    assert "1:# Project" in grep.output
    assert "README.md" in listing.output
    assert (test.output, test.is_error) == ("FAILED test_total\n", True)
    assert [kind for _, kind, _ in outline(conversation.messages)][:5] == [
        "text",
        "image",
        "reasoning",
        "text",
        "tool_call",
    ]
    assert (conversation.usage.input_tokens, conversation.usage.output_tokens) == (400, 80)


def test_a_compaction_gives_its_summary_and_its_command_is_no_prompt(read):
    (conversation,) = read("compaction")
    (summary,) = parts(conversation, Summary)
    assert summary.text.startswith(scenarios.SUMMARY)
    assert "/compact" not in texts(conversation.messages)


def test_a_rewound_turn_is_not_read_or_found_but_was_paid_for(read):
    (conversation,) = read("rewind")
    assert texts(conversation.messages) == ["First question", "First answer.", "Second question", "Second answer."]
    assert not segue.search("abandoned", wait=True).hits
    assert segue.search("second", wait=True).hits
    assert paid_tokens() == 300


def paid_tokens():
    tool = tool_named("grok")
    requests = [request for ref in tool.store.scan([]) for request in tool.meter.read(ref, Bookmark())]
    return sum(request.input_tokens for request in requests if not request.is_inherited)


def test_a_fork_pays_only_for_its_own_turn(read):
    _, fork = read("fork")
    assert texts(fork.messages) == ["First question", "First answer.", "Forked question", "Forked answer."]
    assert (fork.parent, fork.usage.input_tokens, paid_tokens()) == (None, 100, 200)


def test_a_subagent_names_its_parent_and_is_paid_for_once(read):
    parent, child = read("subagent")
    assert (parent.parent, child.parent, paid_tokens()) == (None, parent.id, 300)


@pytest.mark.parametrize(
    ("scenario", "kind"), [("tools", "finished"), ("rate-limited", "usage_limit"), ("killed", "interrupted")]
)
def test_the_ending(read, scenario, kind):
    assert read(scenario)[0].ending.kind == kind


def test_a_later_rewind_takes_back_an_earlier_rewind_s_turns(stored):
    first_try = [prompt("A", 0), reply("a"), prompt("B", 1), reply("b"), prompt("C", 2), rewind(2)]
    second_try = [prompt("D", 2), reply("d"), rewind(1), prompt("E", 1), reply("e"), prompt("F", 2), rewind(2)]
    assert texts(stored(*first_try, *second_try, rewind(9)).messages) == ["A", "a", "E", "e"]


def test_pieces_are_joined_and_an_unknown_update_is_counted(stored):
    skill = prompt("The whole skill", 0, displayText="/go herons")
    conversation = stored(skill, reply("Hal"), {"sessionUpdate": "novelty"}, reply("f and half"))
    assert texts(conversation.messages) == ["/go herons", "Half and half"]
    assert (conversation.title, conversation.skipped) == ("/go herons", {"unknown record: novelty": 1})


def test_a_new_title_changes_the_stamp(stored, home):
    stored(prompt("A", 0))
    store = tool_named("grok").store
    before = store.locate(ID).stamp
    (home / ".grok/sessions/%2Fwork" / ID / "summary.json").write_text('{"generated_title": "Herons"}')
    assert (store.locate(ID).stamp != before, segue.read(ID).title) == (True, "Herons")
