"""Serve conversations, mail, checkpoints and a session's steps over MCP, on standard input and output."""

import argparse

EXAMPLES = {"segue mcp --tool codex": "Serve Codex, which starts this itself after segue install"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Describe the arguments, for the help only. `__main__` starts the server directly."""
    parser.add_argument("--tool", metavar="TOOL", help="the tool being served, which is its name in the mail")
