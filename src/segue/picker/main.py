"""Run the screen, then become the tool that was chosen."""

import sys
from collections.abc import Callable, Sequence

from segue.commands.crash_report import explain_failure
from segue.core.terminal import inert, wait_for_enter
from segue.history.filters import Filters
from segue.history.live_search import Browser
from segue.history.resuming import resume
from segue.picker.app import Picker

EXIT_INTERRUPTED = 130  # what a shell reports after Ctrl-C


def pick(filters: Filters, without: Sequence[str], dates: bool, progress: Callable[[int, int], None]) -> int:
    """Show the picker, then replace this process with the chosen tool. Otherwise return the exit status.

    `progress(done, total)` is called if a filter must read conversations before the picker can open.
    """
    try:
        browser = Browser()
        browser.narrow(filters, without, progress)
        choice = Picker(browser, filters, without, dates).run()
        if choice:
            ready = browser.ready(*choice)
            for warning in ready.warnings:
                print(inert(f"warning: {warning}"), file=sys.stderr)
            if ready.warnings:
                wait_for_enter()
            resume(ready.found, ready.workspace, plan_mode=ready.plan_mode)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Exception as exception:
        error = explain_failure(exception)
        print(inert(f"segue: {error.message}\n{error.hint or ''}".rstrip()), file=sys.stderr)
        return 1
    return 0
