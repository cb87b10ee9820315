"""`segue open` with stand-in agents on a pseudo-terminal. tests/real/test_open.py drives the real screens."""

import os
import signal
import sys
import time
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest

import segue
from segue.history.usage.limits import current_limit, forget_limit, record_limit
from segue.live.handover import CARRY_ON
from segue.tools.watch import OPENING_LAG
from tests.live.screens import Pty, install_stand_ins, launched_tools, launches, write_settings
from tests.rig.machine import end_processes, wait_until
from tests.support import ClaudeFile, run, run_json, texts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins need Linux's setsid")

QUICK = "[open]\nnotice_seconds = 0\n"
PATIENT = "[open]\nnotice_seconds = 60\n"
SEVERAL_LOOKS = 1.5  # seconds in which a false switch would show


@pytest.fixture(autouse=True)
def stand_ins(home, workspace, monkeypatch):
    install_stand_ins(home / "bin", "claude", "codex", "pi", "gemini")
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{os.environ['PATH']}")
    monkeypatch.chdir(workspace)
    write_settings(QUICK)


@pytest.fixture
def on_pty(home, workspace):
    screens = []

    def start(*command):
        screens.append(Pty(command, workspace))
        return screens[-1]

    yield start
    end_processes(home)
    for screen in screens:
        screen.close()


@pytest.fixture
def in_claude(on_pty):
    """Run `segue open claude` with a prompt and further words, and wait for the agent."""

    def start(*words):
        screen = on_pty("segue", "open", "claude", "Fix the heron", *words)
        screen.wait_for("claude is ready")
        return screen

    return start


def hit_limit_and_reach(screen, tool, key="L"):
    screen.press(key)
    screen.wait_for(f"{tool} is ready")


def quit_agent(screen):
    screen.press("q")
    assert screen.wait_for_exit() == 0


def conversations_in(tool):
    return [row for row in segue.list_conversations().conversations if row.tool == tool]


def limit_for(tool, **duration):
    record_limit(tool, datetime.now(UTC) + timedelta(**duration))


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_a_limit_hands_the_conversation_on_with_each_tools_own_flags(on_pty):
    settings = QUICK + '[tools.claude]\nflags = ["--verbose"]\n[tools.codex]\nflags = ["--search"]\n'
    settings_file = write_settings(settings)
    screen = on_pty("segue", "open", "claude", "--then", "codex", "Fix the heron", "--", "--model", "opus", "--json")
    screen.wait_for("claude is ready")
    hit_limit_and_reach(screen, "codex")
    quit_agent(screen)

    (copy,) = conversations_in("codex")
    first, second = launches()
    assert first["arguments"] == ["--verbose", "--model", "opus", "--json", "--", "Fix the heron"]
    assert second["arguments"] == ["resume", copy.id, "--no-daemon", "--search", "--", CARRY_ON]
    assert "Fix the heron" in texts(segue.read(copy.id).messages)
    assert not current_limit("claude").is_guess
    assert "This thread went claude > codex." in screen.output
    assert "has reset" not in screen.output
    assert settings_file.read_text() == settings
    assert list(Path(os.environ["TMPDIR"]).glob("segue-open-*")) == []


def test_a_tools_name_is_a_command_and_the_order_comes_from_the_settings(on_pty):
    write_settings(QUICK + 'order = ["qwen", "codex", "claude", "pi"]\n')
    limit_for("codex", hours=1)
    screen = on_pty("segue", "claude", "Fix the heron")
    screen.wait_for("claude is ready")
    hit_limit_and_reach(screen, "pi")
    quit_agent(screen)
    assert launched_tools() == ["claude", "pi"]
    assert "warning: Skipping qwen in your order" in screen.output


def test_without_a_tool_the_first_that_is_not_limited_opens(on_pty):
    write_settings(QUICK + 'order = ["claude", "pi"]\n')
    limit_for("claude", hours=1)
    screen = on_pty("segue", "open")
    screen.wait_for("pi is ready")
    screen.press("f")
    assert screen.wait_for_exit() == 7


def test_a_profile_is_watched_and_never_gives_way_to_another_account(on_pty, home):
    profile = f'[tools.claude.profiles.work]\nroot = "{home}/work"\n'
    write_settings(QUICK + 'order = ["claude", "pi"]\n' + profile)
    screen = on_pty("segue", "claude:work", "Fix the heron")
    screen.wait_for("claude is ready")
    hit_limit_and_reach(screen, "pi")
    quit_agent(screen)
    assert launched_tools() == ["claude", "pi"]
    assert current_limit("claude:work")
    assert not current_limit("claude")


def test_a_repository_cannot_add_a_tool_and_a_guess_is_called_a_guess(in_claude, workspace):
    (workspace / "segue.toml").write_text('participants = ["claude", "codex"]\n[open]\norder = ["codex"]\n')
    write_settings(QUICK + "order = []\n")
    screen = in_claude()
    screen.press("U")
    screen.wait_for("which is a guess")
    screen.press("x")
    screen.wait_for("claude is ready")
    quit_agent(screen)
    assert launched_tools() == ["claude", "claude"]


def test_the_order_is_asked_for_once_and_saved(on_pty, in_claude):
    settings_file = write_settings("# mine\n" + QUICK)
    screen = on_pty("segue", "claude")
    screen.wait_for("Installed: codex, gemini, pi.")
    screen.press("codx\n")
    screen.wait_for("Did you mean codex?")
    screen.press("Pi, codex\n")
    screen.wait_for("Save this order")
    screen.press("\n")
    screen.wait_for("claude is ready")
    quit_agent(screen)
    assert settings_file.read_text().startswith("# mine\n")
    assert tomllib.loads(settings_file.read_text())["open"]["order"] == ["claude", "pi", "codex"]

    again = in_claude()
    hit_limit_and_reach(again, "pi")
    quit_agent(again)


def test_an_order_that_is_not_saved_still_holds_for_this_time(on_pty):
    settings_file = write_settings(QUICK)
    screen = on_pty("segue", "claude", "Fix the heron")
    screen.wait_for("Tools: ")
    screen.press("pi\nn\n")
    screen.wait_for("claude is ready")
    hit_limit_and_reach(screen, "pi")
    quit_agent(screen)
    assert settings_file.read_text() == QUICK


def test_a_key_cancels_and_the_old_limit_does_not_fire_again(in_claude):
    write_settings(PATIENT)
    screen = in_claude("--then", "codex", "--", "--continue", "--model", "opus")
    screen.press("L")
    screen.wait_for("Press any key to cancel")
    screen.press("x")
    screen.wait_for("claude is ready")
    screen.press("m")  # a command adds a newer record after the limit
    time.sleep(SEVERAL_LOOKS)
    quit_agent(screen)

    (original,) = conversations_in("claude")
    assert launches()[1]["arguments"] == ["--resume", original.id, "--model", "opus"]
    assert conversations_in("codex") == []


def test_the_terminals_own_reports_do_not_cancel(in_claude):
    write_settings("[open]\nnotice_seconds = 1\n")
    screen = in_claude("--then", "pi")
    screen.press("L")
    screen.wait_for("Press any key to cancel")
    screen.press("\x1b[I\x1b[<35;10;4M\x1b[?62;4c\x1b]11;rgb:0000/0000/0000\x1b\\")
    screen.wait_for("pi is ready")
    quit_agent(screen)


def test_when_all_are_limited_the_first_to_reset_carries_on(in_claude):
    limit_for("pi", hours=2)
    screen = in_claude("--then", "codex,pi")
    hit_limit_and_reach(screen, "codex")
    screen.press("S")
    screen.wait_for("Every tool is limited. Codex resets first")
    reset = current_limit("codex")
    screen.wait_for("codex is ready")
    quit_agent(screen)

    _, before, after = launches()
    assert after["arguments"] == before["arguments"]
    assert reset is None or after["at"] >= reset.until.timestamp()


def test_the_way_back_is_shown_once_the_first_limit_has_reset(in_claude, on_pty):
    screen = in_claude("--then", "codex")
    hit_limit_and_reach(screen, "codex")
    screen.press("p")
    forget_limit("claude")
    quit_agent(screen)
    command = "segue open claude --continue --then codex"
    assert f"Claude Code's limit has reset. To go back: {command}" in screen.output

    back = on_pty(*command.split())
    back.wait_for("claude is ready")
    quit_agent(back)
    flag, resumed_id = launches()[-1]["arguments"]
    assert flag == "--resume"
    assert {"Fix the heron", "Now the otter"} <= set(texts(segue.read(resumed_id).messages))


def test_another_terminals_limit_is_ignored_and_a_new_conversation_is_followed(in_claude):
    screen = in_claude("--then", "pi")
    other = in_claude("--then", "codex")
    hit_limit_and_reach(other, "codex")
    time.sleep(SEVERAL_LOOKS)
    assert "usage limit" not in screen.output
    assert is_running(launches()[0]["pid"])

    hit_limit_and_reach(screen, "pi", key="npL")
    quit_agent(screen)
    (copy,) = conversations_in("pi")
    assert "Now the otter" in texts(segue.read(copy.id).messages)
    assert "Fix the heron" not in texts(segue.read(copy.id).messages)


def test_a_limit_from_before_the_agent_resumed_a_conversation_is_ignored(in_claude, workspace, home):
    screen = in_claude("--then", "pi")
    elsewhere = ClaudeFile(workspace, at=datetime.now(UTC) - timedelta(minutes=1)).user("Count the otters")
    elsewhere.assistant("Limit.", isApiErrorMessage=True, error="rate_limit", timestamp=datetime.now(UTC).isoformat())
    time.sleep(OPENING_LAG.total_seconds() + SEVERAL_LOOKS)
    (home / "to-resume").write_text(elsewhere.id)
    screen.press("r")
    screen.wait_for("did r")
    time.sleep(SEVERAL_LOOKS)
    assert launched_tools() == ["claude"]

    hit_limit_and_reach(screen, "pi", key="pL")
    quit_agent(screen)
    assert "Count the otters" in texts(segue.read(conversations_in("pi")[0].id).messages)


def test_a_guessed_reset_is_not_reported_as_a_fact(in_claude):
    screen = in_claude("--then", "pi")
    hit_limit_and_reach(screen, "pi", key="U")
    forget_limit("claude")
    quit_agent(screen)
    assert "Claude Code's limit may have reset by now. To go back:" in screen.output


@pytest.mark.parametrize("fault", ["store", "start"])
def test_a_failed_handover_goes_back_with_the_reason(in_claude, home, fault):
    if fault == "store":
        (home / ".pi").write_text("in the way")
        reason = "Cannot write to Pi"
    else:
        write_settings(QUICK + '[tools.pi]\nflags = ["--broken"]\n')
        reason = "Pi exited at once, with status 2."
    screen = in_claude("--then", "pi")
    hit_limit_and_reach(screen, "claude")
    quit_agent(screen)
    assert launches()[-1]["arguments"] == ["--resume", conversations_in("claude")[0].id]
    assert f"warning: The handover failed: {reason}" in screen.output


def test_a_tool_that_takes_no_first_prompt_opens_without_one(in_claude, home):
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text('{"telemetry": {"enabled": true}}')
    screen = in_claude("--then", "gemini")
    hit_limit_and_reach(screen, "gemini")
    variables = psutil.Process(launches()[1]["pid"]).environ()
    quit_agent(screen)
    assert launches()[1]["arguments"] == ["--resume", conversations_in("gemini")[0].id]
    assert "cannot safely take a first prompt" in screen.output
    assert "cannot see a usage limit in Gemini CLI" in screen.output
    assert not any("TELEMETRY" in name for name in variables)


def test_plan_mode_is_kept_in_the_next_tool(on_pty, workspace):
    ClaudeFile(workspace).user("Plan the heron", permissionMode="plan").assistant("Looking.")
    screen = on_pty("segue", "open", "--continue", "--then", "codex")
    screen.wait_for("claude is ready")
    hit_limit_and_reach(screen, "codex")
    quit_agent(screen)
    assert "--sandbox read-only" in " ".join(launches()[1]["arguments"])


@pytest.mark.parametrize(("flag", "is_prompted"), [("--yolo", False), ("--sandbox=read-only", True)])
def test_flags_that_leave_plan_mode_hold_the_prompt_back(on_pty, workspace, flag, is_prompted):
    write_settings(QUICK + f'[tools.codex]\nflags = ["{flag}"]\n')
    ClaudeFile(workspace).user("Plan the heron", permissionMode="plan").assistant("Looking.")
    screen = on_pty("segue", "open", "--continue", "--then", "codex")
    screen.wait_for("claude is ready")
    hit_limit_and_reach(screen, "codex")
    quit_agent(screen)
    assert (CARRY_ON in launches()[1]["arguments"]) == is_prompted
    assert ("your flags start Codex in another mode" in screen.output) != is_prompted


def test_every_descendant_ends_but_no_shared_daemon(in_claude, home):
    screen = in_claude("--then", "pi")
    screen.press("d")
    wait_until(lambda: sum(bool(path.read_text()) for path in home.glob("*.pid")) == 5, lambda: "none started")
    hit_limit_and_reach(screen, "pi")
    running = {path.stem for path in home.glob("*.pid") if is_running(int(path.read_text()))}
    assert running == {"daemon", "service"}
    assert not is_running(launches()[0]["pid"])
    quit_agent(screen)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_interrupting_segue_ends_the_agent_and_restores_the_terminal(in_claude, number):
    screen = in_claude("--then", "pi")
    screen.process.send_signal(number)
    assert screen.wait_for_exit() == 128 + number
    assert not is_running(launches()[0]["pid"])


def test_ctrl_c_is_the_agents_until_the_notice(in_claude):
    write_settings(PATIENT)
    screen = in_claude("--then", "pi")
    screen.press("o")
    screen.wait_for("did o")
    screen.press("\x03")
    screen.wait_for("got Ctrl+C")
    screen.press("L\n")
    screen.wait_for("Press any key to cancel")
    screen.press("\x03")
    assert screen.wait_for_exit() == 130
    assert launched_tools() == ["claude"]
    assert "To carry on: segue open --continue" in screen.output


def test_a_killed_agent_leaves_a_sane_terminal(in_claude):
    screen = in_claude("--then", "pi")
    screen.press("k")
    assert screen.wait_for_exit() == 128 + signal.SIGKILL


def test_an_agent_that_suspends_itself_gives_the_shell_back(on_pty):
    screen = on_pty("bash", "--norc", "-i")
    screen.press("segue claude 'Fix the heron' --then pi\n")
    screen.wait_for("claude is ready")
    screen.press("z")
    screen.wait_for("Stopped")
    screen.press("fg\n")
    screen.wait_for("did z")
    hit_limit_and_reach(screen, "pi")


def test_the_python_call_returns_the_switches(on_pty):
    code = "import segue; r = segue.open_agent('claude', 'Fix it', then=['pi']); print(r.tool, r.switches[0].source.id)"
    screen = on_pty("python", "-c", code)
    screen.wait_for("claude is ready")
    hit_limit_and_reach(screen, "pi")
    quit_agent(screen)
    assert f"pi {conversations_in('claude')[0].id}" in screen.output


@pytest.mark.parametrize(
    ("options", "settings", "code"),
    [
        ({"tool": "claude", "then": ["codx"]}, "", "no_adapter"),
        ({"tool": "claude", "then": ["qwen"]}, "", "tool_unavailable"),
        ({"tool": "cursor"}, "", "tool_unavailable"),
        ({"tool": "claude", "continue_thread": True}, "", "not_found"),
        ({}, "", "usage"),
        ({"tool": "claude"}, '[open]\norder = ["codx"]', "invalid_settings"),
        ({"tool": "claude"}, "[open]\nnotice_seconds = -1", "invalid_settings"),
        ({"tool": "claude"}, '[tools.claude]\nflags = "--verbose"', "invalid_settings"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(options, settings, code):
    write_settings(settings)
    with pytest.raises(segue.SegueError) as refusal:
        segue.open_agent(**options)
    assert refusal.value.code == code
    assert launches() == []


def test_a_tools_flag_before_the_dashes_gets_a_hint():
    assert "Put a tool's own flags after --" in run("claude", "--model", "opus").stderr


def test_the_command_needs_a_terminal():
    assert run_json("open", "claude", status=1)["code"] == "terminal_only"
    assert launches() == []


def test_the_demo_switches_without_starting_an_installed_agent():
    shown = run("demo").stdout
    assert "Claude Code has hit its usage limit" in shown
    assert "[codex] started as: codex resume" in shown
    assert launches() == []
