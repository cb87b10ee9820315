"""Print a conversation as text, or export it as Markdown, HTML or JSON.

It includes the messages from before each compaction, and leaves out branches that were rewound. Secrets are redacted
unless you give --raw. In a terminal, the output goes to your pager.
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import islice
from textwrap import indent
from typing import Any

from msgspec.structs import asdict

from segue.cli import options, show_screen
from segue.cli.columns import fitted, wrapped
from segue.cli.output import Result
from segue.conversation.excerpts import MAX_MATCHES, Excerpt, find_text, outline
from segue.conversation.labels import short_id
from segue.conversation.model import Conversation, Message
from segue.conversation.render import render_lines
from segue.conversation.transcript import transcript_entry
from segue.core.errors import SegueError
from segue.core.serialize import LongText, to_json
from segue.history.streaming import Streamed, stream
from segue.history.usage.conversation_cost import ConversationCost, conversation_cost

EXAMPLES = {
    "segue show 3f2a91c0 --last 10": "Print the last ten messages",
    "segue show --thread": "Print this workspace's newest thread, across all the tools that it went through",
    "segue show 3f2a91c0 --outline": "List the prompts, with the numbers that --at takes",
    "segue show 3f2a91c0 --handover": "Print what Segue would tell the next agent",
    "segue show 3f2a91c0 --format html > chat.html": "Export the conversation as a web page",
}
READ_ON_COUNT = 100  # messages
EXCERPT_MARGIN = " " * 16  # the width of an excerpt's number and kind


class _StoreAt(argparse.Action):
    """Stores --at, and notes that it was given, since `--at 0` has the default's value."""

    def __call__(self, parser: object, args: argparse.Namespace, number: Any, flag: str | None = None) -> None:
        args.at = number
        args.has_at = True


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue show`."""
    options.add_optional_id(parser, options.ID_OR_FILE_HELP)
    parser.add_argument("--thread", action="store_true", help="print the original and the turns that each copy gained")
    parser.add_argument("--last", metavar="COUNT", type=options.count, help="only this many messages, from the end")
    at_help = "start at this message (the first is 0); in a terminal, show it with a little around it"
    parser.add_argument("--at", metavar="NUMBER", type=options.count, default=0, action=_StoreAt, help=at_help)
    parser.set_defaults(has_at=False)
    parser.add_argument("--count", metavar="COUNT", type=options.count, help="only this many messages, from --at on")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--outline", action="store_true", help="list the prompts, with their message numbers")
    view.add_argument("--find", metavar="TEXT", help="list the messages that contain this text, with their numbers")
    view.add_argument("--handover", action="store_true", help="print the handover note for the next agent")
    parser.add_argument("--to", metavar="TOOL", help="with --handover: print the note that a copy in this tool gets")
    options.add_no_rules(parser)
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
    _check_flags(args)
    if args.id is None:
        from segue.history.choosing import newest_here

        newest = newest_here(args.tool)
        args.id = newest.id
        args.tool = newest.tool
    if args.handover:
        return _handover(args)

    conversation = _stream(args)
    warnings = [
        f"This thread has split. For its other turns, run: segue show {short_id(member.id)} --thread"
        for member in conversation.about.other_branches
    ]
    return _present(conversation, args)._replace(warnings=warnings, is_paged=True)


def _stream(args: argparse.Namespace) -> Streamed:
    first = _first_number(args)
    if not args.thread:
        return stream(args.id, tool=args.tool, raw=args.raw, last=args.last, at=first)
    from segue.history.threads.visiting import stream_thread

    return stream_thread(args.id, tool=args.tool, raw=args.raw, last=args.last, at=first)


def _is_for_screen(args: argparse.Namespace) -> bool:
    """Say whether the conversation's text goes straight to a person."""
    is_text = args.format == "text" and not (args.json or args.outline or args.find is not None)
    return is_text and sys.stdout.isatty()


def _shows_around(args: argparse.Namespace) -> bool:
    """Say whether --at means one message and its neighbours, and not the rest of the conversation."""
    return args.has_at and args.count is None and args.last is None and _is_for_screen(args)


def _first_number(args: argparse.Namespace) -> int:
    """Return the number of the first message to read."""
    at: int = args.at
    return max(at - show_screen.MESSAGES_AROUND, 0) if _shows_around(args) else at


def _present(conversation: Streamed, args: argparse.Namespace) -> Result:
    """Return the chosen view. Its JSON and its lines draw on the same messages, and only one of them is printed."""
    messages = islice(conversation.messages, args.count)
    if args.outline:
        excerpts = outline(messages, first_number=args.at)
        return Result({"excerpts": excerpts}, [fitted(_excerpt_line(excerpt)) for excerpt in excerpts])
    if args.find is not None:
        return _matches(find_text(messages, args.find, first_number=args.at))
    cost = _cost(args)
    if _is_for_screen(args):
        return Result(None, _screen_lines(conversation.about, messages, cost, args))
    fields = asdict(conversation.about) | {"spent": cost}
    if args.json and args.format == "text":
        return Result(fields | {"messages": messages}, [])

    del fields["messages"]  # in the other formats, the JSON has the rendered form in their place
    if args.format == "transcript":
        entries = map(transcript_entry, messages)
        return Result(fields | {"transcript": entries}, _indented_list(entries))
    lines = render_lines(conversation.about, messages, args.format, more_facts=cost.facts())
    content = LongText(f"{line}\n" for line in lines)
    return Result(fields | {"content": content}, lines)


def _screen_lines(
    about: Conversation, messages: Iterator[Message], cost: ConversationCost, args: argparse.Namespace
) -> Iterator[str]:
    if not _shows_around(args):
        yield from show_screen.reflowed(render_lines(about, messages, more_facts=cost.facts()))
        return
    yield from show_screen.reflowed(render_lines(about, messages=[], more_facts=cost.facts()))
    thread_flag = " --thread" if args.thread else ""
    read_on = f"segue show {short_id(args.id)}{thread_flag} --at {args.at} --count {READ_ON_COUNT}"
    yield from show_screen.around(messages, _first_number(args), args.at, read_on)


def _indented_list(items: Iterator[object]) -> Iterator[str]:
    """Yield a list as indented JSON, an item at a time."""
    texts = (indent(to_json(item, indent=1), " ") for item in items)
    previous = next(texts, None)
    if previous is None:
        yield "[]"
        return
    yield "["
    for text in texts:
        yield f"{previous},"
        previous = text
    yield previous
    yield "]"


def _cost(args: argparse.Namespace) -> ConversationCost:
    """Return the conversation's cost. If that cannot be read, the conversation is still worth showing."""
    try:
        return conversation_cost(args.id, tool=args.tool)
    except SegueError:
        return ConversationCost()


def _check_flags(args: argparse.Namespace) -> None:
    if not args.handover and (args.to or not args.rules):
        raise SegueError("usage", "--to and --no-rules go with --handover.", "Add --handover.")
    if args.last is not None and (args.outline or args.find is not None):
        raise SegueError("usage", "--last does not go with --outline or --find.", "Use --at to skip earlier messages.")
    if args.find is not None and not args.find.strip():
        raise SegueError("usage", "--find was given no text.", "Give the words to look for.")


def _handover(args: argparse.Namespace) -> Result:
    from segue.history.handover import handover_note

    note = handover_note(args.id, tool=args.tool, to=args.to, raw=args.raw, rules=args.rules)
    return Result(note, [note.text], is_paged=True)


def _matches(excerpts: list[Excerpt]) -> Result:
    """Report the first matches, and say how to see the rest."""
    shown = excerpts[:MAX_MATCHES]
    lines = [line for excerpt in shown for line in wrapped(_excerpt_line(excerpt), EXCERPT_MARGIN)]
    if not shown:
        lines.append("No message contains that text.")
    if hidden := excerpts[MAX_MATCHES:]:
        lines.append(f"For the other {len(hidden):,}, add: --at {hidden[0].number}")
    return Result({"excerpts": excerpts}, lines)


def _excerpt_line(excerpt: Excerpt) -> str:
    return f"{excerpt.number:>5}  {excerpt.kind:<7}  {excerpt.text}"
