"""The command lines that open a conversation, with a first prompt, a mode and the person's own flags."""

import os
import sys

import pytest

from segue.core.errors import SegueError
from segue.history.resuming import build_launch
from segue.tools.registry import tool_named
from segue.tools.store import Ref

PROMPT = "--fix it"
PROMPTED = {
    "claude": ["--permission-mode", "plan", "--model=m", "--", PROMPT],
    "codebuddy": ["--permission-mode", "plan", "--model=m", "--", PROMPT],
    "codex": ["--sandbox", "read-only", "--model=m", "--", PROMPT],
    "copilot": ["--plan", "--model=m", f"--interactive={PROMPT}"],
    "gemini": ["--approval-mode", "plan", "--model=m", f"--prompt-interactive={PROMPT}"],
    "qwen": ["--approval-mode", "plan", "--model=m", f"--prompt-interactive={PROMPT}"],
    "pi": ["--tools", "read,grep,find,ls", "--model=m", "--", PROMPT],
    "opencode": ["--model=m", f"--prompt={PROMPT}"],
}


def ref_in(tool):
    return Ref(tool=tool, id="c1", path="", stamp="", modified=0)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that puts a program on the PATH. The program prints `version`."""
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    def install(name, version=""):
        if sys.platform == "win32":
            program = tmp_path / f"{name}.cmd"
            program.write_text(f"@echo {version}\n")
        else:
            program = tmp_path / name
            program.write_text(f"#!/bin/sh\necho {version}\n")
        program.chmod(0o755)
        return str(program)

    return install


@pytest.mark.parametrize("tool", PROMPTED)
def test_a_new_conversation_gets_the_mode_then_the_flags_then_the_prompt(tool):
    assert tool_named(tool).host.launch_arguments(None, PROMPT, True, ["--model=m"]) == PROMPTED[tool]


def test_the_person_s_own_mode_wins_over_plan_mode():
    arguments = tool_named("codex").host.launch_arguments(ref_in("codex"), None, True, ["--sandbox=workspace-write"])
    assert arguments == ["resume", "c1", "--sandbox=workspace-write"]


def test_a_prompt_is_not_taken_for_a_command_or_a_file():
    assert tool_named("claude").host.launch_arguments(None, "update") == ["--", "update "]
    assert tool_named("pi").host.launch_arguments(None, "@team look") == ["--", " @team look"]


def test_gemini_gets_no_prompt_when_it_resumes():
    assert tool_named("gemini").host.launch_arguments(ref_in("gemini"), "go on") == ["--resume", "c1"]


@pytest.mark.parametrize(("version", "rest"), [("1.2.3", ["--agent", "plan"]), ("2.0.1", ["--prompt=go on"])])
def test_opencode_s_arguments_depend_on_its_version(install, version, rest):
    install("opencode", version)
    arguments = tool_named("opencode").host.launch_arguments(ref_in("opencode"), "go on", plan_mode=True)
    assert arguments == ["--session", "c1", *rest]


def test_a_launch_names_the_program_and_drops_other_agents_variables(install, monkeypatch):
    program = install("codex")
    monkeypatch.setenv("CLAUDECODE", "1")
    launch = build_launch(tool_named("codex"), ref_in("codex"), "/project", prompt="go on")
    assert (launch.program, launch.arguments, launch.folder) == (program, ["resume", "c1", "--", "go on"], "/project")
    assert "CLAUDECODE" not in launch.environment


def test_a_tool_without_a_command_cannot_be_launched():
    with pytest.raises(SegueError, match="no command that opens"):
        build_launch(tool_named("cursor"), None, "/project")
