"""Print a conversation as text, or export it as Markdown, HTML or JSON.

It includes the messages from before each compaction, and leaves out branches that were rewound. Secrets are redacted
unless you give --raw.
"""

import argparse

from segue.cli import options
from segue.cli.output import Result
from segue.conversation.render import render
from segue.conversation.transcript import transcript
from segue.core.serialize import plain, to_json
from segue.history.reading import read

EXAMPLES = {
    "segue show 3f2a91c0 --last 10": "Print the last ten messages",
    "segue show 3f2a91c0 --format html > chat.html": "Export the conversation as a web page",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue show`."""
    options.add_id(parser)
    parser.add_argument("--last", metavar="COUNT", type=options.count, help="only this many messages, from the end")
    parser.add_argument(
        "--at", metavar="NUMBER", type=options.count, default=0, help="start at this message (the first is 0)"
    )
    parser.add_argument("--raw", action="store_true", help="do not redact secrets")
    parser.add_argument(
        "--format",
        metavar="FORMAT",
        choices=["text", "markdown", "html", "transcript"],
        default="text",
        help="text (the default), markdown, html, or transcript: compact JSON for a model that judges the work",
    )


def run(args: argparse.Namespace) -> Result:
    """Read the conversation, and render it in the chosen format."""
    conversation = read(args.id, tool=args.tool, raw=args.raw, last=args.last, at=args.at)
    if args.json and args.format == "text":
        return Result(conversation, [])

    # In the other formats, the JSON has the rendered form in place of the messages.
    about = {name: getattr(conversation, name) for name in conversation.__struct_fields__ if name != "messages"}
    if args.format == "transcript":
        entries = plain(transcript(conversation))
        return Result(about | {"transcript": entries}, [to_json(entries, indent=1)])
    content = render(conversation, args.format)
    return Result(about | {"content": content}, [content.removesuffix("\n")])
