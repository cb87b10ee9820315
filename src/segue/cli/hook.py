"""Handle an event from a tool: read its payload on standard input, and reply on standard output.

The tools run this command after segue install. It always exits 0, and logs errors to hooks.log in Segue's state folder.
"""

import gc
import json
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

from segue.hooks.dispatch import handle
from segue.hooks.faults import logged

if TYPE_CHECKING:
    import argparse

EXAMPLES = {"segue hook claude PreToolUse < event.json": "Handle an event as Claude Code would send it"}


def configure(parser: "argparse.ArgumentParser") -> None:
    """Describe the arguments, for the help only. A hook avoids argparse, which is slow to import and exits 2."""
    parser.add_argument("tool", metavar="TOOL", help="the calling tool")
    parser.add_argument("event", metavar="EVENT", help="the tool's own name for the event, such as PreToolUse")


def answer(words: list[str]) -> int:
    """Handle the event named by `words`. Always return 0, because tools read any other status as "deny"."""
    gc.disable()  # the process is too short-lived for a collection to pay off
    with logged(), ExitStack() as deliveries:
        tool, event, *_ = words
        reply = handle(tool, event, sys.stdin.buffer.read(), deliveries)
        if reply:
            print(json.dumps(reply), flush=True)
    gc.freeze()
    return 0
