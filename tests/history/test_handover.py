"""The handover note in real copies: instruction files, modes, sizes, and the commands that print them."""

import base64
import io
import json
import os
import re

import pytest
from PIL import Image as Pillow

import segue
from segue.conversation.model import Image
from segue.conversation.private import private
from segue.tools.claude.writer import project_folder
from segue.tools.registry import all_tools, tool_named
from tests.support import ClaudeFile, answer, call, git, picture, run, run_json, snapshot

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture(autouse=True)
def stores(home):
    for folder in (".claude", ".codex", ".gemini", ".qwen", ".copilot", ".pi/agent"):
        (home / folder).mkdir(parents=True)


@pytest.fixture
def source(workspace):
    return ClaudeFile(workspace).turn("Count the herons").user("Birds.", isCompactSummary=True).turn("And otters?")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def stored(copy):
    with open(tool_named(copy.tool).store.locate(copy.id).path) as file:
        return file.read()


def test_the_rules_that_the_target_lacks_are_passed_on_and_named(source, workspace, home):
    expected = [
        write(home / ".claude/CLAUDE.md", "Personal rule. @~/more.md"),
        write(home / "more.md", "Personal import."),
        write(workspace / "CLAUDE.md", f"Project rule {TOKEN}. See @docs/style.md and @AGENTS.md, not `@code.md`."),
        write(workspace / "docs/style.md", "Imported rule. @../CLAUDE.md"),
        write(home / ".claude/projects" / project_folder(str(workspace)) / "memory/MEMORY.md", "Remembered rule."),
    ]
    write(workspace / "AGENTS.md", "Codex loads this.")
    write(workspace / "code.md", "Only mentioned.")
    before = snapshot(workspace)

    copy = segue.copy(source.id, "codex")
    assert copy.rules == expected
    assert all(words in stored(copy) for words in ("Personal import.", "Imported rule.", "Remembered rule."))
    assert not any(words in stored(copy) for words in (TOKEN, "Codex loads this.", "Only mentioned."))
    assert snapshot(workspace) == before
    assert segue.copy(source.id, "codex").rules == expected  # for a reused copy too


def test_a_repository_cannot_name_a_file_outside_itself(source, workspace, home):
    outside = write(home / "diary.md", "zanzibar")
    write(workspace / ".git/notes", "zanzibar")
    (workspace / "link.md").symlink_to(outside)
    (workspace / "CLAUDE.local.md").symlink_to(outside)
    (workspace / ".claude").symlink_to(home)
    write(home / "rules/a.md", "zanzibar")
    (workspace / "loop").symlink_to("loop")
    os.mkfifo(workspace / "pipe")
    rules = write(
        workspace / "CLAUDE.md", f"See @{outside} @~/diary.md @../home/diary.md @link.md @.git/notes @loop @pipe"
    )
    copy = segue.copy(source.id, "codex")
    assert (copy.rules, "zanzibar" in stored(copy)) == ([rules], False)


def test_no_rules_makes_a_copy_of_its_own(source, workspace):
    write(workspace / "CLAUDE.md", "zanzibar")
    assert "CLAUDE.md" in run("copy", source.id, "--to", "codex").stdout
    made = run_json("copy", source.id, "--to", "codex", "--no-rules")
    assert (made["reused"], made["rules"]) == (False, [])
    assert "zanzibar" not in stored(segue.copy(source.id, "codex", rules=False))


@pytest.mark.parametrize("target", ["codex", "gemini", "qwen"])
def test_rules_never_reach_show_search_or_the_archive(target, source, workspace, home):
    write(workspace / "CLAUDE.md", "zanzibar")
    copy = segue.copy(source.id, target)
    git(home, "init", "-q", "--bare", "remote.git")
    segue.archive_init(str(home / "remote.git"))
    segue.archive_push(copy.id, scrub=False, confirm=True)
    objects = git(home / "remote.git", "cat-file", "--batch-all-objects", "--batch", errors="replace")
    assert ("zanzibar" in stored(copy), "Count the herons" in objects) == (True, True)
    assert "zanzibar" not in objects + str(segue.read(copy.id, tool=target, raw=True))
    assert segue.search("zanzibar").hits == []


def test_a_later_hop_reads_the_rules_afresh_and_keeps_the_prompts_of_a_deleted_original(source, workspace):
    write(workspace / "CLAUDE.md", "Old rule.")
    first = segue.copy(source.id, "codex")
    assert "Old rule." in stored(first)
    source.path.unlink()
    write(workspace / "CLAUDE.md", "New rule.")
    second = stored(segue.copy(first.id, "gemini"))
    counts = [
        second.count(words) for words in ("<segue-note>", "<segue-prompt>\\nCount the herons", "New rule.", "Old rule.")
    ]
    assert counts == [1, 1, 1, 0]


def with_two_servers(source):
    for server in ("my_notes", "linear"):
        source.assistant(call(server, f"mcp__{server}__search")).user([answer(server, "Nothing.")])
    return source


def servers_in(note):
    return dict(re.findall(r"<segue-((?:shared-)?servers)>\n([^<]*)\n<", note.text))


@pytest.mark.parametrize(
    ("target", "path", "settings"),
    [
        ("codex", "~/.codex/config.toml", "[mcp_servers.my-notes]\n[mcp_servers.linear]\nenabled = false"),
        ("claude", "~/.claude.json", '{"projects": {"WORKSPACE": {"mcpServers": {"my.notes": {}}}}}'),
        ("claude", ".mcp.json", '{"mcpServers": {"my_notes": {}}}'),
        ("gemini", ".gemini/settings.json", '\ufeff// Mine\r\n{"mcpServers": {"my_notes": {}}}'),
        ("copilot", "~/.copilot/mcp-config.json", '{"mcpServers": {"My-Notes": {"env": {"KEY": "hunter2"}}}}'),
        ("opencode", "opencode.json", '{"mcp": {"servers": {"my_notes": {}, "linear": {"disabled": true}}}}'),
        ("pi", "~/.pi/agent/mcp.json", '{"mcpServers": {"my_notes": {}, "unused": {}}}'),
    ],
)
def test_the_note_says_which_mcp_servers_the_target_s_settings_lack(target, path, settings, source, workspace):
    file = workspace / os.path.expanduser(path)
    file.parent.mkdir(exist_ok=True, parents=True)
    file.write_bytes(settings.replace("WORKSPACE", workspace.as_posix()).encode())
    note = segue.handover_note(with_two_servers(source).id, to=target, raw=True)
    assert servers_in(note) == {"servers": "linear", "shared-servers": "my_notes"}
    assert "hunter2" not in note.text


def test_missing_or_broken_settings_name_no_mcp_server(source, home):
    write(home / ".claude.json", "{")
    with_two_servers(source)
    for tool in all_tools().values():
        if tool.writing != "none":
            assert servers_in(segue.handover_note(source.id, to=tool.name)) == {"servers": "my_notes\nlinear"}


def test_the_work_after_a_pasted_note_is_in_the_next_note(source, workspace):
    pasted = ClaudeFile(workspace).user(segue.handover_note(source.id).text)
    pasted.shell("pytest -k otters", "1 failed", is_error=True)
    note = segue.handover_note(pasted.id).text
    assert "Count the herons" in note
    assert "pytest -k otters" in note


def test_scrub_covers_the_note(workspace):
    source = ClaudeFile(workspace).turn(f"Use {TOKEN}").user("Tokens.", isCompactSummary=True).turn("Next")
    assert TOKEN in stored(segue.copy(source.id, "pi"))
    assert TOKEN not in stored(segue.copy(source.id, "pi", scrub=True))
    assert TOKEN not in segue.handover_note(source.id).text


def test_private_text_is_in_the_note_only_for_a_tool_that_may_read_it(workspace):
    prompt = private("zanzibar", "evidence", ["claude", "codex"])
    source = ClaudeFile(workspace).turn(prompt).user("Evidence.", isCompactSummary=True).turn("Next")
    allowed = segue.copy(source.id, "codex")
    assert "zanzibar" in stored(allowed)
    assert "zanzibar" not in stored(segue.copy(allowed.id, "pi")) + segue.handover_note(source.id, raw=True).text


@pytest.mark.parametrize("target", ["codex", "gemini", "qwen", "copilot", "pi"])
def test_plan_mode_and_the_title_hold_for_a_copy_its_reuse_and_the_next_hop(target, source):
    source.line({"type": "permission-mode", "permissionMode": "plan"})
    made = segue.copy(source.id, target)
    reused = segue.copy(source.id, target)
    onward = segue.copy(made.id, "claude", tool=target)
    assert (made.plan_mode, reused.plan_mode, onward.plan_mode) == (True, True, True)
    assert (reused.reused, reused.resume_command) == (True, made.resume_command)
    assert "plan" in onward.resume_command
    assert onward.title == "Count the herons"


def test_an_approved_plan_ends_plan_mode(workspace):
    source = ClaudeFile(workspace).user("Plan it", permissionMode="plan")
    source.assistant(call("c", "ExitPlanMode", plan="Use a heap")).user([answer("c", "User has approved your plan.")])
    assert not segue.copy(source.id, "codex").plan_mode


def test_codex_s_plan_mode_is_read(source, workspace):
    copy = segue.copy(source.id, "codex")
    prompt = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Plan it"}]}
    with open(tool_named("codex").store.locate(copy.id).path, "a") as file:
        print(json.dumps({"type": "turn_context", "payload": {"collaboration_mode": {"mode": "plan"}}}), file=file)
        print(json.dumps({"type": "response_item", "payload": prompt}), file=file)
    assert segue.copy(copy.id, "pi").plan_mode


def test_copilot_s_change_of_mode_is_read(source):
    copy = segue.copy(source.id, "copilot")
    with open(tool_named("copilot").store.locate(copy.id).path, "a") as file:
        print(json.dumps({"type": "session.mode_changed", "data": {"newMode": "plan"}}), file=file)
        print(json.dumps({"type": "user.message", "data": {"content": "Plan it"}}), file=file)
    assert segue.copy(copy.id, "pi").plan_mode


def test_the_note_says_why_the_agent_changed(source):
    source.user("More").assistant("Limit reached", isApiErrorMessage=True, error="rate_limit")
    note = run("show", source.id, "--handover", "--to", "codex").stdout
    assert "from Claude Code to Codex. The agent changed because the earlier agent reached its usage limit." in note


def test_a_note_that_stands_alone_has_every_prompt(source):
    assert "And otters?" in run_json("show", source.id, "--handover")["text"]
    assert "And otters?" not in segue.handover_note(source.id, to="codex").text


def test_the_original_is_read_back_a_part_at_a_time(source):
    outline = run_json("show", source.id, "--outline")["excerpts"]
    assert [(line["number"], line["kind"]) for line in outline] == [(0, "prompt"), (2, "summary"), (3, "prompt")]
    assert run("show", source.id, "--find", "and  OTTERS").stdout.split() == ["3", "prompt", "And", "otters?"]
    (message,) = run_json("show", source.id, "--at", "3", "--count", "1")["messages"]
    assert message["parts"][0]["text"] == "And otters?"


def test_max_tokens_limits_the_copy(source):
    for number in range(60):
        source.turn(f"Prompt {number}", "r" * 900)
    assert segue.copy(source.id, "codex").estimated_tokens > 18_000
    assert 4000 < run_json("to", "codex", source.id, "--max-tokens", "5000")["estimated_tokens"] <= 5000
    with pytest.raises(segue.SegueError, match="10 tokens"):
        segue.copy(source.id, "codex", max_tokens=10)


PI_MODELS = '{"providers": {"p": {"models": [{"id": "other"}, {"id": "m", "contextWindow": 9000}]}}}'
OPENCODE = '{"model": "p/m", /* own */ "provider": {"p": {"models": {"m": {"limit": {"context": 9000}}}}}}'


@pytest.mark.parametrize(
    ("tool", "files", "window"),
    [
        ("claude", {".claude/settings.json": '{"model": "opus[1m]"}'}, 1_000_000),
        ("claude", {".claude/settings.json": "{broken"}, None),
        ("codex", {".codex/config.toml": "model_context_window = 9000"}, 9000),
        ("codex", {".codex/sessions/2026/01/02/rollout-a.jsonl": '{"model_context_window":9000}\n'}, 9000),
        ("codex", {".codex/sessions/2026/01/02/rollout-a.jsonl": '"\\"model_context_window\\":9000"\n'}, None),
        ("qwen", {".qwen/settings.json": '{"model": {"generationConfig": {"contextWindowSize": 9000}}}'}, 9000),
        ("opencode", {".config/opencode/opencode.jsonc": OPENCODE}, 9000),
        (
            "pi",
            {
                ".pi/agent/models.json": PI_MODELS,
                ".pi/agent/settings.json": '{"defaultProvider":"p","defaultModel":"m"}',
            },
            9000,
        ),
    ],
)
def test_a_tool_s_own_window_is_found(tool, files, window, home):
    for name, text in files.items():
        write(home / name, text)
    assert tool_named(tool).writer.stated_window() == window


def test_the_stated_window_sizes_the_copy(source, home):
    write(home / ".codex/config.toml", "model_context_window = 9000")
    for number in range(60):
        source.turn(f"Prompt {number}", "r" * 900)
    assert segue.copy(source.id, "codex").estimated_tokens <= 9000 * 0.6


def test_gemini_gets_a_gif_as_png(workspace):
    gif = io.BytesIO()
    Pillow.new("P", (4, 4)).save(gif, "GIF")
    source = ClaudeFile(workspace).user([picture(base64.b64encode(gif.getvalue()).decode())]).assistant("Black.")
    for target, media_type in (("gemini", "image/png"), ("codex", "image/gif")):
        parts = [part for message in segue.read(segue.copy(source.id, target).id).messages for part in message.parts]
        assert [part.media_type for part in parts if isinstance(part, Image)] == [media_type]
