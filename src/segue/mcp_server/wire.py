"""Mark mail as read only once the answer that carries it has been written to the host.

The MCP library writes an answer some time after the tool has returned, and does not report that. So Segue gives the
library a standard output that watches what passes through it.
"""

import io
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from segue.core.errors import SegueError
from segue.mail.mailbox import Delivery

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

ANSWER_SECONDS = 8  # the answer to a cancelled request is never written, so its mail is then offered again


class MailAnswer(NamedTuple):
    """A tool's answer, and the claimed mail that is in it."""

    data: object
    delivery: Delivery


class Wire(io.BufferedWriter):
    """The stream to the host."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(io.FileIO(descriptor, "w"))
        self._expected: dict[bytes, Delivery] = {}

    @classmethod
    def install(cls) -> "Wire":
        """Take over standard output. Whatever a child process prints then goes to stderr, and not to the host."""
        wire = cls(os.dup(sys.stdout.fileno()))
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        sys.stdout = io.TextIOWrapper(wire, encoding="utf-8")
        return wire

    def expect(self, marker: str, delivery: Delivery) -> None:
        """Finish a delivery when `marker`, which only its answer contains, has been written."""
        key = marker.encode()
        self._expected[key] = delivery
        timer = threading.Timer(ANSWER_SECONDS, self._finish, args=(key, False))
        timer.daemon = True
        timer.start()

    def write(self, data: "ReadableBuffer", /) -> int:
        """Write to the host, and then finish the deliveries that were in `data`."""
        count = super().write(data)
        for key in list(self._expected):
            if key in bytes(data):
                self.flush()
                self._finish(key, is_written=True)
        return count

    def _finish(self, key: bytes, is_written: bool) -> None:
        delivery = self._expected.pop(key, None)
        if delivery:
            with suppress(SegueError):  # the mail then comes twice, which is better than ending the server
                delivery.finish(is_written)
