"""Serve conversations, mail, checkpoints and a session's steps over MCP, on standard input and output."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    """Only for the help: the server is a way in of its own."""
    parser.add_argument("--tool", metavar="T", help="the tool that is being served, for its name in the mail")
