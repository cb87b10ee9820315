"""Run the screen, then become the tool that was chosen."""

import sys

from segue.commands.crash_report import explain_failure
from segue.core.terminal import inert
from segue.history.live_search import Browser
from segue.history.resuming import resume
from segue.picker.app import Picker


def pick() -> int:
    """Show the picker, then replace this process with the chosen tool. Otherwise return the exit status."""
    try:
        browser = Browser()
        choice = Picker(browser).run()
        if choice:
            found, workspace, warnings = browser.ready(*choice)
            for warning in warnings:
                print(inert(f"warning: {warning}"), file=sys.stderr)
            resume(found, workspace)
    except Exception as exception:
        error = explain_failure(exception)
        print(inert(f"segue: {error.message}\n{error.hint or ''}".rstrip()), file=sys.stderr)
        return 1
    return 0
