"""`segue open` on the tools' real screens, against the scripted model."""

import json
import os
import shlex
import signal
import time

import psutil
import pytest

import segue
from segue.live.handover import CARRY_ON
from segue.tools.watch import OPENING_LAG
from tests.live.screens import write_settings
from tests.rig.machine import commands_in, wait_until
from tests.rig.model import Failure, Reply, UsageLimit

QUICK = "[open]\nnotice_seconds = 0\n"
SEVERAL_LOOKS = 1.5  # seconds in which a false switch would show
# Longer than the moment between two of Segue's looks, so that Segue sees the tool waiting to retry.
THROTTLED = Failure(429, "Too many requests, slow down", "rate_limit_error", headers={"retry-after": "2"})
QWEN_QUOTA = Failure(429, "Your quota is exhausted. It will reset at 2100-01-01 00:00:00 UTC.", "insufficient_quota")


@pytest.fixture
def segue_open(terminal, home):
    """Run `segue open` in a shell script that notes the terminal's modes before and after."""
    write_settings(QUICK)

    def start(*words):
        command = shlex.join(["segue", "open", *words])
        script = f'stty -g > ~/before; {command}; code=$?; stty -g > ~/after; echo "segue ended with $code"; sleep 600'
        return terminal(["bash", "-c", script])

    return start


def interrupt_and_check(screen, home):
    """End Segue with a signal, and check what it leaves."""
    (process,) = [each for each in psutil.process_iter() if _is_segue_open(each, home)]
    process.send_signal(signal.SIGTERM)
    check_end(screen, home, 128 + signal.SIGTERM)


def check_end(screen, home, status):
    """Check that the terminal is sane, and that no agent is left."""
    screen.wait_for(f"segue ended with {status}")
    assert (home / "after").read_text() == (home / "before").read_text()
    assert screen.modes() == {"alternate_on": 0, "cursor_flag": 1, "mouse_any_flag": 0, "keypad_cursor_flag": 0}
    programs = {os.path.basename(command[0]) for command in commands_in(home)}
    assert programs <= {"tmux", "bash", "sleep"}


def _is_segue_open(process, home):
    try:
        return process.name() == "segue" and process.environ().get("HOME") == str(home)
    except psutil.Error:
        return False


def user_texts(model):
    return "\n".join(item.text for item in model.seen() if item.kind == "user_text")


def tools_with_conversations():
    return {row.tool for row in segue.list_conversations().conversations}


def test_a_chain_from_claude_code_through_codex_to_pi(cli, segue_open, model, home):
    for name in ("claude", "codex", "pi"):
        cli(name)
    work = cli("claude").shell("sleep 600 > /dev/null 2>&1 & echo $! > ~/background; echo otter-$((6 * 7))")
    model.script(Reply(calls=[work]), UsageLimit(), UsageLimit(), Reply("Pi has it"))

    flags = ["--permission-mode=acceptEdits", "--allowedTools=Bash"]
    screen = segue_open("claude", "Fix the heron", "--then", "codex,pi", "--", *flags)
    screen.wait_for("Pi has it")
    assert "Fix the heron" in user_texts(model)
    assert CARRY_ON in user_texts(model)
    assert any("otter-42" in item.text for item in model.seen())
    assert ["sleep", "600", ""] not in commands_in(home)
    assert (home / "background").exists()

    screen.send("C-d")
    check_end(screen, home, 0)
    assert "This thread went claude > codex > pi." in screen.screen()


def test_codex_to_claude_code_after_a_retry_and_new(cli, segue_open, model, home):
    cli("codex")
    cli("claude")
    model.script(THROTTLED, Reply("Retried well"), UsageLimit(), Reply("Claude has it"))

    screen = segue_open("codex", "Fix the heron", "--then", "claude")
    screen.wait_for("Retried well")
    screen.wait_for("Worked for")  # Codex refuses the command until the turn has ended
    screen.submit("/new")
    screen.wait_for("Where should the new conversation run?")
    screen.send("Enter")
    wait_until(lambda: "Retried well" not in screen.visible(), screen.screen)
    screen.submit("Now the otter")

    def is_prompt_sent():
        screen.send("Enter")  # Codex drops the key while the new thread is starting
        return len(model.steps) < 2

    wait_until(is_prompt_sent, screen.screen)
    screen.wait_for("Claude has it")
    assert "Now the otter" in user_texts(model)
    assert "Fix the heron" not in user_texts(model)
    interrupt_and_check(screen, home)


def test_claude_code_ignores_a_retry_and_another_terminal_and_follows_clear(cli, segue_open, model, home, monkeypatch):
    claude = cli("claude")
    cli("codex")
    monkeypatch.delenv("CLAUDE_CODE_MAX_RETRIES")
    model.script(THROTTLED, Reply("Retried well"), UsageLimit(), UsageLimit(), Reply("Codex has it"))

    screen = segue_open("claude", "Fix the heron", "--then", "codex")
    screen.wait_for("Retried well")
    with pytest.raises(Exception, match="limit"):
        claude.run("Another terminal's work")
    time.sleep(SEVERAL_LOOKS)
    assert tools_with_conversations() == {"claude"}

    screen.submit("/clear")
    wait_until(lambda: "Retried well" not in screen.visible(), screen.screen)
    screen.submit("Now the otter")
    screen.wait_for("Codex has it")
    assert "Now the otter" in user_texts(model)
    assert "Fix the heron" not in user_texts(model)
    interrupt_and_check(screen, home)  # Codex itself leaves the terminal raw


@pytest.mark.parametrize(("source", "target"), [("claude", "codex"), ("codex", "claude")])
def test_a_key_cancels_and_the_old_limit_is_no_new_limit(cli, segue_open, model, home, source, target):
    cli(source)
    cli(target)
    write_settings("[open]\nnotice_seconds = 60\n")
    model.script(UsageLimit(), Reply("Still here"))

    screen = segue_open(source, "Fix the heron", "--then", target)
    screen.wait_for("Press any key to cancel")
    screen.send("x")
    wait_until(lambda: "Fix the heron" in screen.visible().rpartition("Reopening")[2], screen.screen)
    time.sleep(SEVERAL_LOOKS)
    screen.submit("Once more")
    screen.wait_for("Still here")
    assert "Fix the heron" in user_texts(model)
    assert tools_with_conversations() == {source}
    interrupt_and_check(screen, home)


def test_claude_code_ignores_the_limit_of_a_conversation_that_it_resumes_later(cli, segue_open, model, home):
    claude = cli("claude")
    cli("codex")
    model.script(Reply("Begun"), UsageLimit(), UsageLimit(), Reply("Codex has it"))
    screen = segue_open("claude", "Fix the heron", "--then", "codex")
    screen.wait_for("Begun")
    with pytest.raises(Exception, match="limit"):
        claude.run("Another terminal's work")
    (other,) = [row for row in segue.list_conversations().conversations if "Another" in row.title]
    time.sleep(OPENING_LAG.total_seconds() + SEVERAL_LOOKS)

    screen.submit(f"/resume {other.id}")
    screen.wait_for("Another terminal's work")
    time.sleep(SEVERAL_LOOKS)
    assert tools_with_conversations() == {"claude"}

    screen.submit("Now the otter")
    screen.wait_for("Codex has it")
    assert "Another terminal's work" in user_texts(model)
    interrupt_and_check(screen, home)


@pytest.mark.parametrize(("source", "target"), [("claude", "codex"), ("codex", "claude")])
def test_ctrl_z_gives_the_shell_back_and_a_limit_after_fg_still_switches(cli, terminal, model, source, target):
    cli(source)
    cli(target)
    write_settings(QUICK)
    model.script(Reply("Begun"), UsageLimit(), Reply("Taken over"))
    screen = terminal(["bash", "--norc", "-i"])
    screen.submit(f"segue {source} 'Fix the heron' --then {target}")
    screen.wait_for("Begun")

    screen.send("C-z")
    screen.wait_for("Stopped")
    screen.send("fg", "Enter")
    wait_until(lambda: "Begun" in screen.visible().rpartition("Stopped")[2], screen.screen)
    screen.submit("Now the otter")
    screen.wait_for("Taken over")
    assert "Now the otter" in user_texts(model)


def test_claude_codes_status_line_saves_the_quota_and_shows_the_users_own(cli, segue_open, model, home):
    cli("claude")
    own_status_line = {"type": "command", "command": 'echo "mine is $((6 * 7))"'}
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps({"statusLine": own_status_line}))
    segue.install_status_line(apply=True)
    resets_at = int(time.time()) + 3600
    quota_headers = {
        "anthropic-ratelimit-unified-status": "allowed",
        "anthropic-ratelimit-unified-5h-utilization": "0.62",
        "anthropic-ratelimit-unified-5h-reset": str(resets_at),
    }
    model.script(Reply("Begun", headers=quota_headers))
    model.side_reply = Reply("A title", headers=quota_headers)  # a reply without the headers clears the quota

    screen = segue_open("claude", "Fix the heron", "--then", "claude")
    screen.wait_for("mine is 42")
    wait_until(lambda: segue.quota("claude").tools[0].windows, screen.screen)
    (window,) = segue.quota("claude").tools[0].windows
    assert (window.name, window.used_percent, window.resets_at.timestamp()) == ("5h", 62, resets_at)
    interrupt_and_check(screen, home)


def test_when_all_are_limited_it_waits_for_the_first_reset(cli, segue_open, model, home):
    cli("claude")
    cli("codex")
    model.script(Reply("Begun"))
    screen = segue_open("claude", "Fix the heron", "--then", "codex")
    screen.wait_for("Begun")

    resets_at = int(time.time()) + 10
    model.script(UsageLimit(resets_at), UsageLimit(), Reply("Back after the reset"))
    screen.submit("Now the otter")
    screen.wait_for("Back after the reset")
    assert time.time() >= resets_at
    assert "Now the otter" in user_texts(model)
    interrupt_and_check(screen, home)
    assert "This thread went claude > codex > claude." in screen.screen()


@pytest.mark.parametrize("name", ["pi", "opencode", "opencode1", "copilot", "qwen", "gemini", "kilo", "grok", "omp"])
def test_a_tool_takes_over_and_hands_on_at_its_own_limit(cli, segue_open, model, home, name):
    for each in ("claude", name, "codex"):
        cli(each)
    if name == "pi":  # the rig turns its retries off
        settings_file = home / ".pi/agent/settings.json"
        settings = json.loads(settings_file.read_text()) | {"retry": {"maxRetries": 1}}
        settings_file.write_text(json.dumps(settings))
    limit = {"pi": [UsageLimit(), UsageLimit()], "qwen": [QWEN_QUOTA]}.get(name, [UsageLimit()])
    model.script(UsageLimit(), THROTTLED, Reply("Retried well"), *limit, Reply("Codex has it"))

    screen = segue_open("claude", "Fix the heron", "--then", f"{name.removesuffix('1')},codex")
    if name in ("gemini", "opencode1", "kilo"):
        screen.wait_for("cannot safely take a first prompt")
        wait_until(lambda: "Fix the heron" in screen.visible().rpartition("first prompt")[2], screen.screen)
        if name == "gemini":
            screen.wait_for("Type your message")
        screen.submit("continue please")
    screen.wait_for("Retried well")
    assert "Fix the heron" in user_texts(model)
    assert "codex" not in tools_with_conversations()

    screen.submit("Now the otter")
    screen.wait_for("Codex has it")
    assert "Fix the heron" in user_texts(model)
    assert "Now the otter" in user_texts(model)
    interrupt_and_check(screen, home)
