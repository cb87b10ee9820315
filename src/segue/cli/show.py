"""Print a conversation's whole live branch, across compactions. Secrets are redacted unless --raw."""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.conversation.render import render
from segue.conversation.transcript import transcript
from segue.core.serialize import plain, to_json
from segue.history.reading import read


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_id(parser)
    parser.add_argument("--last", metavar="N", type=options.count, help="only the last N messages")
    parser.add_argument("--at", metavar="N", type=options.count, default=0, help="start at message N, counted from 0")
    parser.add_argument("--raw", action="store_true", help="do not redact secrets")
    formats = ["text", "markdown", "html", "transcript"]
    parser.add_argument("--format", choices=formats, default="text", help="transcript is JSON, for a judge's prompt")


def run(args: argparse.Namespace) -> Result:
    conversation = read(args.id, tool=args.tool, raw=args.raw, last=args.last, at=args.at)
    if args.json and args.format == "text":
        return Result(conversation, [])
    about = {name: getattr(conversation, name) for name in conversation.__struct_fields__ if name != "messages"}
    if args.format == "transcript":
        entries = plain(transcript(conversation))
        return Result(about | {"transcript": entries}, [to_json(entries, indent=1)])
    content = render(conversation, args.format)
    return Result(about | {"content": content}, [content.removesuffix("\n")])
