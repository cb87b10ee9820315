"""Start the board, and open it in the person's browser."""

import os
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

from segue.board.access import Entrance
from segue.core.errors import SegueError
from segue.core.system import is_linux

MAX_PORT = 65_535
BROWSER_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")


def serve_board(
    *,
    port: int | None = None,
    open_browser: bool = True,
    demo: bool = False,
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve the board on loopback until this process is interrupted.

    `on_ready` is given the board's address, which has a secret token in it. A `port` of 0 means any free port, and
    None means 7348 if that is free. With `demo`, the board shows made-up data in a throwaway home.
    """
    if port is not None and not 0 <= port <= MAX_PORT:
        raise SegueError("usage", f"{port} is not a port.", f"Give a number up to {MAX_PORT}.")

    def announce(entrance: Entrance) -> None:
        on_ready(entrance.url)
        if open_browser and _has_desktop():
            # Some browsers' programs return only when their window closes.
            threading.Thread(target=_open, args=(entrance.one_time_url,), daemon=True).start()

    if demo:
        from segue.board.demo.launch import serve_demo

        serve_demo(port, announce)
    else:
        from segue.board.listening import serve

        serve(port, announce)


def _has_desktop() -> bool:
    """Say whether a browser can open a window. Otherwise Python would start a text browser in this terminal."""
    return not is_linux() or any(os.environ.get(name) for name in BROWSER_VARIABLES)


def _open(url: str) -> None:
    with suppress(webbrowser.Error, OSError):  # the person has been given the address
        webbrowser.open(url)
