"""Watch Oh My Pi's screen for a usage limit."""

from pathlib import Path

from segue.tools.pi.watch import PiWatch


class OmpWatch(PiWatch):
    """Works like Pi's watch, with an extension that knows Oh My Pi's events."""

    extension = Path(__file__).with_name("watch.js")


WATCH = OmpWatch
