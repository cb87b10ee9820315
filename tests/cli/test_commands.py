import json
import os
import pty
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

import segue
from segue.cli.main import COMMANDS, parser_of
from tests.support import ClaudeFile, call, rich_conversation, run, run_json

ROOT = Path(__file__).parents[2]
SECRET = "ghp_" + "aB3dE6gH9" * 4
FORMATS = ["text", "markdown", "html", "transcript"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_json(name):
    assert ("--json" in parser_of(name).format_help()) == (name not in ("hook", "mcp"))
    assert parser_of(name).description


def test_help_takes_a_command():
    assert run("help", "plan", "new").stdout.startswith("usage: segue plan new ")
    assert run("help").stdout.startswith("usage: segue COMMAND")


def test_a_session_started_in_a_terminal_says_how_to_act_for_it(project):
    screen, terminal = pty.openpty()
    subprocess.run(["segue", "session", "start", "--host", "claude"], stdout=terminal, check=True)
    os.close(terminal)
    with open(screen) as lines:
        export = next(line for line in lines if "export " in line)
    session_id = export.strip().split("export SEGUE_SESSION=")[1]
    assert run("session", "lease", "renew", env=os.environ | {"SEGUE_SESSION": session_id}).returncode == 0


def test_a_job_that_goes_to_the_simulator_unasked_says_so(project):
    words = ["remote", "dispatch", "fix", "--repo", "acme/shop", "--input-file", "app.py", "--apply"]
    assert "simulator" in run(*words).stderr
    assert run(*words, "--provider", "fake").stderr == ""


def test_the_preview_of_closing_names_what_would_reach_the_forge(team, hub, lead, project):
    lead()
    (project / "notes.md").write_text("Notes")
    shown = run("close", "--solves", 14).stdout
    assert "Would open or update its pull request" in shown
    assert "Would mark as solved: 14" in shown


@pytest.mark.parametrize(
    "words",
    [["lst"], ["list", "--limit", "-1"], ["list", "--since", "soon"], ["copy", "--to", "codex"], ["show", "--last"]],
)
def test_bad_usage_exits_2(words):
    error = run_json(*words, status=2)
    assert (error["code"], bool(error["hint"])) == ("usage", True)
    assert "Traceback" not in run(*words).stderr


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("[tools.claud]", "Did you mean claude?"),
        ("[tools.claude]\nroot = 3", "must be text"),
        ('[tools.claude]\nroot = "here"', "relative"),
        ("[tools", "line 1|end of document"),
    ],
)
def test_wrong_settings_name_their_cause(home, settings, words):
    (home / ".config/segue").mkdir(parents=True)
    (home / ".config/segue/config.toml").write_text(settings)
    error = run_json("list", status=1)
    assert error["code"] == "invalid_settings"
    assert any(each in f"{error['message']} {error['hint']}" for each in words.split("|"))


def test_tools(workspace, home):
    ClaudeFile(workspace)
    tools = {tool["name"]: tool for tool in run_json("tools")["tools"]}
    assert (tools["claude"]["installed"], tools["claude"]["store"]) == (True, str(home / ".claude"))
    assert (tools["codex"]["installed"], tools["codex"]["write"]) == (False, True)


def test_show_gives_the_model_as_json(workspace):
    data = run_json("show", rich_conversation(workspace).id, "--last", 2)
    assert data["ending"] == {"kind": "interrupted", "resets_at": None}
    assert [message["role"] for message in data["messages"]] == ["user", "assistant"]
    call = {"type": "tool_call", "id": "toolu_5", "name": "Bash", "input": {"command": "cat /etc/hosts"}}
    assert data["messages"][1]["parts"][1] == call | {"kind": "shell"}


def test_a_transcript_keeps_tool_output_apart_and_short(workspace):
    file = ClaudeFile(workspace).user("Go").shell("ls", "x" * 3000)
    entries = json.loads(run("show", file.id, "--format", "transcript").stdout)
    assert [(entry["text"], entry["tool_output"]) for entry in entries] == [
        ("Go", ""),
        ('{"tool": "Bash", "input": {"command": "ls"}}', ""),
        ("", "x" * 2000),
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_secrets_are_redacted_unless_raw(workspace, format):
    file = ClaudeFile(workspace).user(f"Use {SECRET}").assistant(call("c", "x", a=[{"b": SECRET}])).shell("env", SECRET)
    assert SECRET not in run("show", file.id, "--format", format).stdout
    assert run("show", file.id, "--format", format, "--raw").stdout.count(SECRET) >= 3


@pytest.mark.parametrize("words", [["list"], *(["show", "a1", "--format", each] for each in FORMATS)])
def test_no_control_sequence_reaches_the_terminal(workspace, words):
    nasty = "\x1b]0;title\x07 \x9b2J \x1b[31mred\r\u202e"
    ClaudeFile(workspace, id="a1").turn(nasty, nasty).shell(nasty, nasty)
    assert not set("\x1b\x07\x9b\r\u202e") & set(subprocess.check_output(["segue", *words]).decode())


def test_markup_stays_text(workspace):
    nasty = '<img src=x onerror="alert(1)"> ![x](https://example.com/x)\n```'
    conversation = segue.read(ClaudeFile(workspace).turn(nasty).assistant(call("c", nasty, a=nasty)).id)
    page = segue.render(conversation, "html")
    assert ("<img" in page, page.count("<details>")) == (False, 1)
    assert f"````\n{nasty}\n````" in segue.render(conversation, "markdown")


def test_to_becomes_the_target_in_a_terminal_and_prints_its_command_elsewhere(workspace, home, monkeypatch):
    file = ClaudeFile(workspace).turn("Go")
    program = home / "bin/codex"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\n[ "$1" = resume ] && echo "$$ $* $(pwd) ${CLAUDECODE-clean}" > ~/started\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("CLAUDECODE", "1")
    printed = run("to", "codex", file.id).stdout
    id = segue.list_conversations(tool="codex").conversations[0].id
    assert f"cd {workspace} && codex resume {id}" in printed
    assert not (home / "started").exists()

    _, terminal = pty.openpty()
    process = subprocess.Popen(["segue", "to", "codex", file.id], stdin=terminal, stdout=terminal)
    process.wait()
    assert (home / "started").read_text() == f"{process.pid} resume {id} {workspace} clean\n"


def test_the_demo_runs_from_a_built_wheel_and_touches_no_home(tmp_path, home):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("dist/*.tar.gz"))) as source:
        assert not any("/.clis/" in name for name in source.getnames())
    zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))).extractall(site := tmp_path / "site")
    assert (site / "segue/py.typed").exists()
    environment = os.environ | {"PYTHONPATH": str(site)}
    where = subprocess.check_output([sys.executable, "-c", "import segue; print(segue.__file__)"], env=environment)
    assert where.startswith(bytes(site))
    shown = run("demo", env=environment).stdout
    assert "codex resume" in shown
    assert "$ pytest -q tests/test_invoice.py" in shown
    assert list(home.iterdir()) == []
