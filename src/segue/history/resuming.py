"""Open a conversation in its tool."""

import os
import shlex
import sys
from typing import NoReturn

from segue.core.errors import SegueError, cause
from segue.history.stores import Found
from segue.tools.registry import all_tools
from segue.tools.tool import Tool


def resume_command(found: Found) -> str | None:
    """Return the shell command that opens a conversation, to be run in the conversation's workspace.

    Returns None if the tool opens conversations only from its own list.
    """
    arguments = found.tool.host.resume_arguments(found.ref)
    if arguments is None or not found.tool.program:
        return None
    settings = [f"{name}={value}" for name, value in found.tool.store.environment().items()]
    command = [found.tool.program, *arguments]
    if settings:
        command = ["env", *settings, *command]
    return shlex.join(command)


def resume(found: Found, workspace: str) -> NoReturn:
    """Open a conversation in `workspace`, replacing this process with the conversation's tool."""
    tool = found.tool
    program = tool.program_path()
    arguments = tool.host.resume_arguments(found.ref)
    hint = f"In {workspace}, run: {resume_command(found)}"
    if arguments is None:
        message = f"{tool.label} has no command that opens a conversation."
        raise SegueError("tool_unavailable", message, f"Open {workspace} in it, and pick the conversation there.")
    if not program:
        raise SegueError("tool_unavailable", f"The {tool.program} program is not on the PATH.", hint)

    environment = _environment_for(tool, workspace)
    sys.stdout.flush()
    try:
        program = os.path.abspath(program)
        os.chdir(workspace)
        if sys.platform == "win32":  # there, exec would leave two programs sharing the terminal
            import subprocess

            sys.exit(subprocess.call([program, *arguments], env=environment))
        os.execve(program, [program, *arguments], environment)
    except OSError as error:
        raise SegueError("tool_unavailable", f"Cannot start {tool.label}: {cause(error)}", hint) from None


def _environment_for(tool: Tool, workspace: str) -> dict[str, str]:
    """Return the variables to start a tool with."""
    environment = dict(os.environ)
    # An agent that inherits another agent's variables would be mistaken for that agent.
    for known_tool in all_tools().values():
        for name in known_tool.host.variables():
            environment.pop(name, None)
    environment.update(tool.store.environment())
    environment["PWD"] = workspace  # some tools trust PWD over the real folder
    return environment
