"""Reopen a thread in the tool that it is now in.

A thread is a conversation and the copies that carried it on, and the id of any of them will do. Without a terminal,
this prints the command that opens the tool. Anything after -- is passed to the tool.

If the thread's newest turns are only in the archive, Segue asks, and then restores them.
"""

import argparse

from segue.cli import launching, options
from segue.cli.copy_report import how_to_resume
from segue.cli.output import Result, show
from segue.conversation.labels import route, short_id
from segue.core.terminal import wait_for_enter
from segue.history import resuming
from segue.history.stores import find
from segue.history.threads.visiting import resume

EXAMPLES = {
    "segue resume": "Reopen this workspace's newest thread",
    'segue resume 3f2a91c0 --prompt "Carry on"': "Reopen a given thread, and send a first prompt",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue resume`."""
    options.add_optional_id(parser)
    launching.add_launch_options(parser)


def run(args: argparse.Namespace) -> Result:
    """Find where the thread is. In a terminal, then replace this process with its tool."""
    now = resume(args.id, tool=args.tool, prompt=args.prompt, flags=args.tool_flags, choose=launching.asker(args))
    headline = f'"{now.title}" is now in {now.tool} {short_id(now.id)} ({route(now.route)})'
    if now.restored:
        headline = f'Restored "{now.title}" from the archive to {now.tool} {short_id(now.id)}'
    if launching.has_screen(args) and now.resume_command:
        show(Result(now, [headline], now.warnings), as_json=False)
        if now.warnings:
            wait_for_enter()
        found = find(now.id, now.tool)
        resuming.resume(found, now.workspace, prompt=args.prompt, plan_mode=now.plan_mode, flags=args.tool_flags)
    return Result(now, [headline, how_to_resume(now.tool, now.workspace, now.resume_command)], now.warnings)
