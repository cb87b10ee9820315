"""The way into `segue open`: check what was asked for, run the loop, and say how it ended."""

from collections.abc import Sequence
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.system import shell_line
from segue.core.terminal_modes import Terminal
from segue.history.choosing import newest_here
from segue.history.usage.limits import current_limit
from segue.live.handover import Handovers, Switch
from segue.live.loop import Loop
from segue.live.notices import Notices
from segue.live.order import choose_tool, notice_seconds, openable_tool, saved_order, why_not_openable
from segue.live.signals import Interrupted
from segue.tools.tool import Tool


class OpenResult(NamedTuple):
    """How `open_agent` ended. `tool` is the last tool that ran, and `exit_code` is its exit status.

    If Segue was `interrupted` by a signal, the status is 128 plus that signal's number. `go_back_command` is set if
    the thread has left the first tool, and that tool's limit has since reset. `is_reset_a_guess` says that the first
    tool named no reset time.
    """

    exit_code: int
    tool: str
    first_tool: str
    switches: list[Switch]
    interrupted: bool
    go_back_command: str | None
    is_reset_a_guess: bool
    warnings: list[str]


def open_agent(
    tool: str | None = None,
    prompt: str | None = None,
    *,
    then: Sequence[str] | None = None,
    flags: Sequence[str] = (),
    continue_thread: bool = False,
) -> OpenResult:
    """Run a tool's own screen in this terminal. At a usage limit, carry the conversation on in the next tool.

    - `tool` is by default the first tool in the user's order that is not limited.
    - `then` names the tools that may take over. By default, they are those in the user's order. This call asks no
      questions, so with neither it waits for the tool's own limit to reset.
    - `flags` are for the first tool.
    - `continue_thread` opens this workspace's current thread instead of a new conversation.

    Returns when the person quits the agent.
    """
    terminal = Terminal()
    notices = Notices(terminal, notice_seconds())
    first = first_tool(tool, then, continue_thread)
    order = _order(first, then, notices)
    handovers = Handovers(first, flags, notices)
    start = handovers.current_thread(prompt) if continue_thread else handovers.new_conversation(prompt)

    loop = Loop(start, order, handovers, terminal, notices)
    interrupted = False
    with loop.signals.handled():
        try:
            exit_code = loop.run()
        except Interrupted as interruption:
            exit_code = interruption.exit_code
            interrupted = True

    last = loop.current.tool
    can_go_back = last.name != first.name and current_limit(first.name) is None
    first_limit = loop.limits.get(first.name)
    return OpenResult(
        exit_code=exit_code,
        tool=last.name,
        first_tool=first.name,
        switches=handovers.switches,
        interrupted=interrupted,
        go_back_command=_go_back_command(first, then, flags) if can_go_back else None,
        is_reset_a_guess=first_limit is not None and first_limit.is_guess,
        warnings=notices.warnings,
    )


def first_tool(name: str | None, then: Sequence[str] | None, continue_thread: bool) -> Tool:
    """Return the tool to open first: the tool named, the current thread's tool, or the first available in the order."""
    if name is not None:
        return openable_tool(name)
    if continue_thread:
        return openable_tool(newest_here().tool)

    if then is not None:
        candidates = [openable_tool(name) for name in then]
    else:
        candidates = [tool for tool in saved_order() or [] if not why_not_openable(tool)]
    if not candidates:
        raise SegueError("usage", "Name the tool to open.", "For example: segue open claude --then codex")
    return choose_tool(candidates).tool


def _order(first: Tool, then: Sequence[str] | None, notices: Notices) -> list[Tool]:
    """Return `first`, and then each other tool that may take over.

    A missing tool is an error in `then`. In the settings, which several machines may share, it is skipped.
    """
    order = {first.name: first}
    named = [openable_tool(name) for name in then] if then is not None else _saved_order_for(first)
    for tool in named:
        reason = why_not_openable(tool)
        if reason:
            notices.warn(f"Skipping {tool.name} in your order. {reason}")
        else:
            order.setdefault(tool.name, tool)
    return list(order.values())


def _saved_order_for(first: Tool) -> list[Tool]:
    """Return the saved order, without other accounts of the first tool unless the order names the first account too."""
    saved = saved_order() or []
    if any(tool.name == first.name for tool in saved):
        return saved
    return [tool for tool in saved if tool.base_name != first.base_name]


def _go_back_command(first: Tool, then: Sequence[str] | None, flags: Sequence[str]) -> str:
    """Return the command that takes the thread back to the first tool, with the same order and flags."""
    command = ["segue", "open", first.name, "--continue"]
    if then:
        command += ["--then", ",".join(then)]
    if flags:
        command += ["--", *flags]
    return shell_line(command)
