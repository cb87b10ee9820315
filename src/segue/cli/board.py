"""See every agent's work in a browser: threads, search, usage, runs and blame.

The board is read-only, and listens on this machine alone. Its address has a secret token, so do not share the address.
It serves until you press Ctrl+C.
"""

import argparse
import signal
import sys

from segue.cli import options
from segue.cli.output import Result, show

EXAMPLES = {
    "segue board": "Open the board in your browser",
    "segue board --demo": "Try every page on made-up data",
    "segue board --no-open --port 8400": "Only print the address, as for an SSH tunnel",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue board`."""
    parser.add_argument("--no-open", dest="open", action="store_false", help="do not open the browser")
    port = "listen on this port (default: 7348, or any free port if that is taken)"
    parser.add_argument("--port", metavar="PORT", type=options.count, help=port)
    parser.add_argument("--demo", action="store_true", help="show made-up data in a throwaway home, not your own")


def run(args: argparse.Namespace) -> Result:
    """Print the board's address, and serve until this process is stopped."""
    from segue.board.server import serve_board  # here, because help and completion import every command

    def announce(url: str) -> None:
        lines = [f"The board is at {url}", "Keep that address to yourself. Press Ctrl+C to stop."]
        show(Result({"url": url}, lines), args.json)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # an exit, unlike a kill, deletes the demo's home
    if args.demo and sys.platform != "win32":
        signal.signal(signal.SIGHUP, lambda *_: sys.exit(0))
    serve_board(port=args.port, open_browser=args.open, demo=args.demo, on_ready=announce)
    sys.exit(0)  # the address was the result, and --json allows no second line
