"""Run the screen, then become the tool that was chosen."""

import sys

from segue.core.errors import SegueError
from segue.core.terminal import inert
from segue.history.live_search import Browser
from segue.history.resuming import resume
from segue.picker.app import Picker


def pick() -> int:
    try:
        browser = Browser()
        if choice := Picker(browser).run():
            found, workspace, warnings = browser.ready(*choice)
            for warning in warnings:
                print(inert(f"warning: {warning}"), file=sys.stderr)
            resume(found, workspace)
    except SegueError as error:
        print(inert(f"segue: {error.message}\n{error.hint or ''}".rstrip()), file=sys.stderr)
        return 1
    return 0
