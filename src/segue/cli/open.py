"""Work in a tool's own screen, and carry on in the next tool at a usage limit.

At a limit, Segue ends the agent, copies the conversation, and opens the next tool with a prompt to continue. No key
is needed, and a key during the short notice cancels. `segue claude` is short for `segue open claude`.

Flags after -- go to the first tool.
"""

import argparse
from collections.abc import Iterator

from segue.cli.output import Result
from segue.core.errors import SegueError
from segue.core.terminal_modes import has_terminal
from segue.live.open_agent import OpenResult, first_tool, open_agent
from segue.live.order import installed_tools, openable_tool, save_order, saved_order
from segue.tools.registry import tool_named
from segue.tools.tool import Tool

EXAMPLES = {
    'segue open claude "Fix the rounding bug" --then codex,pi': "Start in Claude Code, with Codex and Pi to follow",
    "segue open claude -- --model opus": "Pass flags to Claude Code, and take the order from your settings",
    "segue open codex --continue": "Open this workspace's current thread in Codex",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue open`."""
    parser.add_argument(
        "tool", metavar="TOOL", nargs="?", help="the tool to start in (default: the first in your order with no limit)"
    )
    parser.add_argument("prompt", metavar="PROMPT", nargs="?", help="the first prompt")
    parser.add_argument(
        "--then",
        metavar="TOOLS",
        type=_names_in,
        action="extend",
        help="the tools that may take over, in order, as in codex,pi (default: open.order in your settings)",
    )
    parser.add_argument(
        "--continue", dest="continue_thread", action="store_true", help="open this workspace's current thread"
    )
    parser.set_defaults(tool_flags=[])


def run(args: argparse.Namespace) -> Result:
    """Run the agents until the person quits, and exit with the last agent's status."""
    first = first_tool(args.tool, args.then, args.continue_thread)
    if args.json or not has_terminal():
        hint = "Run it in your own terminal, without --json. For an agent that works unattended, use segue run."
        raise SegueError("terminal_only", "segue open shows an agent's screen, so it needs a terminal.", hint)

    then = args.then
    if then is None and saved_order() is None:
        then = _ask_for_order(first)
    result = open_agent(first.name, args.prompt, then=then, flags=args.tool_flags, continue_thread=args.continue_thread)
    return Result(result, _summary(result), result.warnings, status=result.exit_code)


def _names_in(text: str) -> list[str]:
    """Split a list of tools at commas and spaces."""
    return text.replace(",", " ").split()


def _ask_for_order(first: Tool) -> list[str]:
    """Ask which tools may take over, and offer to save the answer. With no other tool installed, ask nothing."""
    others = [tool.name for tool in installed_tools() if tool.base_name != first.base_name]
    if not others:
        return []

    print(f"When {first.label} hits a usage limit, which tools may get the conversation?")
    print(f"Installed: {', '.join(others)}. Name them in order, or press Enter to wait for the reset instead.")
    names = _ask_for_tools()
    order = [first.name, *names] if names else []
    if _ask("Save this order in your settings? [Y/n] ").lower() in ("", "y", "yes"):
        print(f"Saved as open.order in {save_order(order)}")
    return names


def _ask_for_tools() -> list[str]:
    """Ask for tools until every name in the answer is that of a tool that can be opened."""
    while True:
        try:
            return [openable_tool(name).name for name in _names_in(_ask("Tools: "))]
        except SegueError as error:
            if error.code == "cancelled":
                raise
            print(error.message, error.hint or "")


def _ask(question: str) -> str:
    try:
        return input(question).strip()
    except EOFError:
        raise SegueError("cancelled", "Nothing was opened.", "To skip the question, use --then.") from None


def _summary(result: OpenResult) -> Iterator[str]:
    """Yield where the thread went, and how to get back to it. After an ordinary quit with no switch, yield nothing."""
    if result.switches:
        path = [result.first_tool, *(switch.target.tool for switch in result.switches)]
        if path[-1] != result.tool:  # the last handover failed
            path.append(result.tool)
        yield f"This thread went {' > '.join(path)}."
    if result.go_back_command:
        label = tool_named(result.first_tool).label
        reset = "may have reset by now" if result.is_reset_a_guess else "has reset"
        yield f"{label}'s limit {reset}. To go back: {result.go_back_command}"
    elif result.switches or result.interrupted:
        yield "To carry on: segue open --continue"
