"""Open a conversation in its tool."""

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from segue.core.errors import SegueError, cause
from segue.core.system import is_windows, shell_line, startable
from segue.history.stores import Found
from segue.tools.registry import all_tools
from segue.tools.store import Ref
from segue.tools.tool import Tool


class Launch(NamedTuple):
    """How to start a tool for a person to work in. `program` is an absolute path, and is not among the `arguments`."""

    program: str
    arguments: list[str]
    environment: dict[str, str]
    folder: str


def resume_command(
    found: Found, *, prompt: str | None = None, plan_mode: bool = False, flags: Sequence[str] = ()
) -> str | None:
    """Return the shell command that opens a conversation, to be run in the conversation's workspace.

    Returns None if the tool opens conversations only from its own list.
    """
    arguments = found.tool.host.launch_arguments(found.ref, prompt, plan_mode, flags)
    if arguments is None or not found.tool.program:
        return None
    return _shell_command(found.tool, found.ref, [found.tool.program, *arguments])


def launch_warnings(tool: Tool, prompt: str | None, plan_mode: bool) -> list[str]:
    """Say what the person must do by hand, because the tool cannot be told so when it resumes a conversation."""
    warnings = []
    if prompt and not tool.host.takes_prompt_on_resume():
        warnings.append(f"{tool.label} cannot resume with a first prompt. Type it once the conversation is open.")
    if plan_mode and not tool.host.plan_arguments():
        warnings.append(
            f"The conversation stopped in plan mode, and {tool.label} has no flag for that. Set it by hand."
        )
    return warnings


def build_launch(
    tool: Tool,
    ref: Ref | None,
    workspace: str,
    *,
    prompt: str | None = None,
    plan_mode: bool = False,
    flags: Sequence[str] = (),
) -> Launch:
    """Return how to open the conversation `ref` in `workspace`, or a new conversation if `ref` is None.

    Nothing is started. Raises `tool_unavailable` if the program is missing, or no command opens the conversation.
    """
    arguments = tool.host.launch_arguments(ref, prompt, plan_mode, flags)
    if arguments is None or not tool.program:
        message = f"{tool.label} has no command that opens a conversation."
        raise SegueError("tool_unavailable", message, f"Open {workspace} in it, and pick the conversation there.")
    program = tool.program_path()
    if not program:
        hint = f"In {workspace}, run: {_shell_command(tool, ref, [tool.program, *arguments])}"
        raise SegueError("tool_unavailable", f"The {tool.program} program is not on the PATH.", hint)
    return Launch(
        program=os.path.abspath(program),
        arguments=arguments,
        environment=_environment_for(tool, ref, workspace),
        folder=workspace,
    )


def resume(
    found: Found, workspace: str, *, prompt: str | None = None, plan_mode: bool = False, flags: Sequence[str] = ()
) -> NoReturn:
    """Open a conversation in `workspace`, replacing this process with the conversation's tool."""
    launch = build_launch(found.tool, found.ref, workspace, prompt=prompt, plan_mode=plan_mode, flags=flags)
    command = [launch.program, *launch.arguments]
    sys.stdout.flush()
    try:
        os.chdir(launch.folder)
        if is_windows():  # there, exec would leave two programs sharing the terminal
            import signal
            import subprocess

            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the tool, which `call` would kill
            sys.exit(subprocess.call(startable(command), env=launch.environment))
        os.execve(launch.program, command, launch.environment)
    except OSError as error:
        hint = f"In {workspace}, run: {resume_command(found, prompt=prompt, plan_mode=plan_mode, flags=flags)}"
        raise SegueError("tool_unavailable", f"Cannot start {found.tool.label}: {cause(error)}", hint) from None


def _shell_command(tool: Tool, ref: Ref | None, command: list[str]) -> str:
    """Quote a command for a shell, with the variables that point the tool at its store."""
    unset = dict.fromkeys(tool.store.overriding_variables())
    return shell_line(command, {**unset, **tool.store.environment_for(ref)})


def _environment_for(tool: Tool, ref: Ref | None, workspace: str) -> dict[str, str]:
    """Return the variables to start a tool with."""
    environment = dict(os.environ)
    # An agent that inherits another agent's variables would be mistaken for that agent.
    for known_tool in all_tools().values():
        for name in known_tool.host.variables():
            environment.pop(name, None)
    for name in tool.store.overriding_variables():
        environment.pop(name, None)
    environment.update(tool.store.environment_for(ref))
    environment["PWD"] = workspace  # some tools trust PWD over the real folder
    return environment
