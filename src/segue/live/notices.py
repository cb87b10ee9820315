"""What Segue shows between two agents."""

from datetime import UTC, datetime, timedelta
from math import ceil

from segue.core.terminal import one_line
from segue.core.terminal_modes import CLEAR_LINE, Terminal
from segue.history.usage.limits import Limit
from segue.tools.tool import Tool

READING_TIME = 3  # a warning is shown this many times as long as a notice
AFTER_RESET = timedelta(seconds=2)  # the provider's clock may be a little behind this machine's


class Notices:
    """Tells the person what is happening, and lets them cancel it with a key. Nothing ever needs a key.

    The next agent's screen may hide a warning, so `warnings` keeps them to be shown again at the end.
    """

    def __init__(self, terminal: Terminal, seconds: float) -> None:
        self.warnings: list[str] = []
        self._terminal = terminal
        self._seconds = seconds

    def say(self, text: str) -> None:
        """Show one line."""
        self._terminal.write(f"segue: {one_line(text)}\n")

    def warn(self, text: str) -> None:
        """Show one line now, and again at the end."""
        self.say(text)
        if text not in self.warnings:
            self.warnings.append(text)

    def limit_reached(self, tool: Tool, limit: Limit) -> None:
        """Say that a tool is limited, and until when."""
        if limit.is_guess:
            self.say(f"{tool.label} has hit its usage limit, and did not say when it resets.")
        else:
            self.say(f"{tool.label} has hit its usage limit, until {clock_time(limit.until)}.")

    def is_switch_cancelled(self, source: Tool, target: Tool) -> bool:
        """Announce a switch, wait a moment, and say whether the person cancelled it."""
        with self._terminal.single_keys():
            self.say(f"Switching to {target.label}. Press any key to cancel and stay in {source.label}.")
            return self._terminal.wait_for_key(self._seconds)

    def is_countdown_cancelled(self, tool: Tool, limit: Limit) -> bool:
        """Count down to a tool's reset, and say whether the person cancelled the wait."""
        reset = clock_time(limit.until)
        with self._terminal.single_keys():
            if limit.is_guess:
                self.say(f"Every tool is limited. Trying {tool.label} again at {reset}, which is a guess.")
            else:
                self.say(f"Every tool is limited. {tool.label} resets first, at {reset}.")
            try:
                return self._count_down_to(limit.until + AFTER_RESET)
            finally:
                self._terminal.control(CLEAR_LINE)

    def handover_failed(self, reason: str, source: Tool) -> None:
        """Say why a handover failed, and that the person is going back to `source`."""
        self.warn(f"The handover failed: {reason}")
        self.leave_time_to_read(f"Reopening the conversation in {source.label}.")

    def leave_time_to_read(self, text: str) -> None:
        """Show a line and pause, before an agent's screen hides what was said. A key ends the pause."""
        with self._terminal.single_keys():
            self.say(text)
            self._terminal.wait_for_key(self._seconds * READING_TIME)

    def _count_down_to(self, end: datetime) -> bool:
        # The clock is read anew each time, because the computer may sleep meanwhile.
        while (seconds_left := (end - datetime.now(UTC)).total_seconds()) > 0:
            time_left = timedelta(seconds=ceil(seconds_left))
            self._terminal.control(f"{CLEAR_LINE}Carrying on in {time_left}. Press any key to cancel.")
            if self._terminal.wait_for_key(min(seconds_left, 1)):
                return True
        return False


def clock_time(moment: datetime) -> str:
    """Write a moment in local time, with its date unless that is today."""
    local = moment.astimezone()
    is_today = local.date() == datetime.now().date()
    return f"{local:%H:%M}" if is_today else f"{local:%Y-%m-%d %H:%M}"
