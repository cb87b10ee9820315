"""Listen on loopback, and run the web server."""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from segue.board.access import LOOPBACK, Access, Entrance
from segue.board.app import make_app
from segue.core.errors import SegueError, cause

USUAL_PORT = 7348  # a fixed port keeps bookmarks and links to messages working
SHUTDOWN_SECONDS = 1


def serve(port: int | None, announce: Callable[[Entrance], None], is_demo: bool = False) -> None:
    """Serve this home's board until this process is interrupted. `announce` is called once the port is open."""
    with _listen(port) as listener:
        access = Access(make_app(is_demo), port=listener.getsockname()[1])
        config = uvicorn.Config(
            access,
            # An address may hold the token or a search, so no request is logged.
            access_log=False,
            log_config=None,
            log_level=logging.CRITICAL,
            proxy_headers=False,
            server_header=False,
            lifespan="off",
            ws="none",
            workers=1,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        announce(access.entrance())
        uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, USUAL_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        message = f"The board cannot listen on {LOOPBACK}:{port or 0}: {cause(error)}."
        raise SegueError("os_error", message, "Choose another port with --port.") from None
