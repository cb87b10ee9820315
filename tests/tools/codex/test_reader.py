import json
from datetime import UTC, datetime

import pytest
import zstandard

import segue
from tests.support import PICTURE, ClaudeFile, outline, recorded, texts

ID = "01a06ba5-7e38-76df-80df-c7763590faa3"


def newest(scenario, home):
    recorded("codex", scenario, home)
    return segue.read(segue.list_conversations().conversations[0].id)


def item(type, **fields):
    return {"type": "response_item", "payload": {"type": type, **fields}}


def event(type, **fields):
    return {"type": "event_msg", "payload": {"type": type, **fields}}


def user(text):
    return item("message", role="user", content=[{"type": "input_text", "text": text}])


def reply(text):
    return item("message", role="assistant", content=[{"type": "output_text", "text": text}])


def rollout(home, *records, header=None):
    path = home / f".codex/sessions/2026/09/04/rollout-2026-09-04T09-00-03-{ID}.jsonl"
    path.parent.mkdir(parents=True)
    header = header or {"type": "session_meta", "payload": {"id": ID, "cwd": str(home)}}
    path.write_text("".join(json.dumps(record) + "\n" for record in (header, *records)))
    return segue.read(ID)


@pytest.mark.parametrize(
    ("scenario", "ending"), [("plain", "finished"), ("killed", "interrupted"), ("rate-limited", "usage_limit")]
)
def test_the_ending(scenario, ending, home):
    resets_at = datetime(2100, 1, 1, tzinfo=UTC) if ending == "usage_limit" else None
    assert newest(scenario, home).ending == (ending, resets_at)


@pytest.mark.parametrize("scenario", ["tools", "tools-direct"])
def test_calls_are_what_really_ran(scenario, home):
    conversation = newest(scenario, home)
    parts = [part for message in conversation.messages for part in message.parts]
    assert {part.kind for part in parts if hasattr(part, "kind")} == {"shell", "edit"}
    assert [part.output for part in parts if getattr(part, "is_error", False)] == ["Exit code 3\nFAILED test_total\n"]
    assert "tools." not in segue.render(conversation)
    assert conversation.git_at_start.branch == "main"


def test_a_script_that_prints_more_than_it_ran_is_kept_too(home):
    ran = {"type": "CommandExecution", "id": "exec-1", "command": ["sh", "-c", "ls"], "aggregated_output": "a"}
    printed = [{"text": "Script completed\nOutput:\n"}, {"text": "1 file in all"}]
    script = item("custom_tool_call", call_id="c", name="exec", input="count(tools.exec_command())")
    output = item("custom_tool_call_output", call_id="c", output=printed)
    shown = segue.render(rollout(home, user("Go"), script, event("item_completed", item=ran), output))
    assert "$ ls" in shown
    assert "1 file in all" in shown


def test_output_that_the_model_got_cut_is_whole(home):
    assert segue.render(newest("huge-output", home)).count("of a long build log") > 1800


def test_an_image_comes_without_its_wrapper(home):
    parts = outline(newest("image", home).messages)
    assert parts[0] == ("user", "image", PICTURE)
    assert not any("<image" in str(content) for _, _, content in parts)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_fork_starts_with_its_share_of_another_file(home, newline):
    recorded("codex", "fork", home)
    for path in home.rglob("rollout-*"):
        path.write_bytes(path.read_bytes().replace(b"\n", newline))
    fork, original = (segue.read(row.id) for row in segue.list_conversations().conversations)
    inherited = texts(original.messages)
    assert texts(fork.messages)[:-2] == inherited
    assert fork.usage.output_tokens * len(inherited) == original.usage.output_tokens * 2

    next(home.rglob(f"*{original.id}*")).unlink()
    assert segue.read(fork.id).skipped == {"earlier turns, whose file is gone": 1}


def test_a_rewind_is_one_conversation_in_two_files(home):
    conversation = newest("rewind", home)
    assert len(list(home.rglob("rollout-*"))) == 2
    assert len(segue.list_conversations().conversations) == 1
    assert texts(conversation.messages) == ["First question", "First answer.", "Second question", "Second answer."]


def test_an_archived_and_packed_rollout_reads_the_same(home):
    plain = newest("tools", home)
    path = next(home.rglob("rollout-*"))
    (home / ".codex/archived_sessions").mkdir()
    (home / f".codex/archived_sessions/{path.name}.zst").write_bytes(zstandard.compress(path.read_bytes()))
    assert len(segue.list_conversations().conversations) == 1
    path.unlink()
    assert segue.read(plain.id) == plain


def test_rollbacks_add_up_and_an_abort_marker_is_no_turn(home):
    turns = [each for n in "1234" for each in (user(f"Prompt {n}"), reply(f"Reply {n}"))]
    back = event("thread_rolled_back", num_turns=1)
    conversation = rollout(home, *turns, user("<turn_aborted>x</turn_aborted>"), back, back, user("Prompt 5"))
    assert texts(conversation.messages) == ["Prompt 1", "Reply 1", "Prompt 2", "Reply 2", "Prompt 5"]


def test_a_summary_is_there_once_and_its_copy_keeps_the_prompts_that_the_model_did(home, workspace):
    conversation = newest("compaction", home)
    assert segue.render(conversation).count("both are answered") == 1
    (home / ".claude").mkdir()
    copied = segue.render(segue.read(segue.copy(conversation.id, "claude", cwd=workspace).id))
    assert "<segue-prompt>\n    Second question" in copied
    assert "Second answer." not in copied


def test_an_encrypted_summary_gives_way_to_the_earlier_turns(home):
    history = [{"type": "compaction", "encrypted_content": "gAAA"}]
    compacted = {"type": "compacted", "payload": {"message": "", "replacement_history": history}}
    rollout(home, user("Old"), reply("One."), compacted, user("New"))
    assert texts(segue.read(segue.copy(ID, "codex").id).messages) == ["Old", "One.", "New"]


def test_a_sub_agent_has_its_parent(home):
    main = newest("subagent", home)
    assert {row.parent for row in segue.list_conversations(subagents=True).conversations} == {None, main.id}


def test_repeated_totals_count_once(home):
    tokens = {"input_tokens": 10, "output_tokens": 2}
    count = event("token_count", info={"total_token_usage": tokens, "last_token_usage": tokens})
    assert rollout(home, user("Go"), count, count).usage.output_tokens == 2


def test_the_editor_s_context_is_not_the_prompt(home):
    text = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nRename it"
    assert rollout(home, user("# AGENTS.md instructions for /x"), user(text)).title == "Rename it"


def test_the_oldest_format_has_no_envelope(home):
    header = {"id": ID, "timestamp": "2025-06-01T10:00:00Z", "instructions": None}
    records = [{"record_type": "state"}, user("Old")["payload"], reply("Older.")["payload"]]
    conversation = rollout(home, *records, header=header)
    assert (texts(conversation.messages), conversation.started_at.year) == (["Old", "Older."], 2025)


def test_a_name_given_later_is_the_title(home):
    rollout(home, user("Prompt"))
    assert segue.list_conversations().conversations[0].title == "Prompt"
    (home / ".codex/session_index.jsonl").write_text(json.dumps({"id": ID, "thread_name": "Named"}) + "\n")
    assert segue.list_conversations().conversations[0].title == "Named"


@pytest.mark.parametrize(
    ("config", "provider"),
    [("", "openai"), ('model_provider = "a"', "a"), ('profile = "p"\n[profiles.p]\nmodel_provider = "b"', "b")],
)
def test_a_copy_names_the_user_s_provider_and_warns_if_it_is_not_registered(config, provider, home, workspace):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(config)
    made = segue.copy(ClaudeFile(workspace).turn("Go").id, "codex")
    header = json.loads(next(home.rglob("rollout-*")).read_text().partition("\n")[0])
    assert header["payload"]["model_provider"] == provider
    assert "picker" in made.warnings[0]


@pytest.mark.real
def test_rollback_spares_a_copy_that_a_fork_depends_on(cli, workspace):
    agent = cli("codex")
    made = segue.copy(ClaudeFile(workspace).turn("Go").id, "codex")
    fork = agent.turn("In the fork", "fork", made.id)
    with pytest.raises(segue.SegueError, match=fork):
        segue.rollback(made.id)
    agent.execute("codex", "delete", "--force", fork)
    segue.rollback(made.id)
    assert not segue.list_conversations(tool="codex").conversations


def test_a_script_s_command_keeps_its_folder(home):
    ran = {"type": "CommandExecution", "id": "exec-1", "command": ["sh", "-c", "ls"], "cwd": "file:///a%20b"}
    script = item("custom_tool_call", call_id="c", name="exec", input="tools.exec_command({workdir: '/a b'})")
    conversation = rollout(home, user("Go"), script, event("item_completed", item=ran))
    assert ("assistant", "tool_call", {"cmd": "ls", "workdir": "/a b"}) in outline(conversation.messages)
