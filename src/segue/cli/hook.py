"""Handle one of a tool's events: its own payload on standard input, its own reply on standard output.

The tools run this. It exits 0 whatever happens, and faults go to hooks.log in Segue's state folder.
"""

import gc
import json
import sys
from typing import TYPE_CHECKING

from segue.hooks.dispatch import handle
from segue.hooks.faults import logged

if TYPE_CHECKING:
    import argparse


def configure(parser: "argparse.ArgumentParser") -> None:
    """Only for the help. A hook does not go through argparse, which is slow to load and exits 2."""
    parser.add_argument("tool", metavar="T", help="the tool that calls")
    parser.add_argument("event", metavar="EVENT", help="the tool's own name for it, such as PreToolUse")


def answer(words: list[str]) -> int:
    gc.disable()
    with logged():
        if reply := handle(words[0], words[1], sys.stdin.buffer.read()):
            print(json.dumps(reply), flush=True)
    gc.freeze()
    return 0
