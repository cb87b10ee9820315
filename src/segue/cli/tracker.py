"""Read Jira's queue, and claim, move, comment on or link its issues. A write needs writes = true and --apply."""

import argparse
from textwrap import indent

from segue.cli import options
from segue.cli.output import Result, table
from segue.tracker.applying import TrackerUpdate
from segue.tracker.comments import read_comment
from segue.tracker.queue import tracker_queue
from segue.tracker.settings import MILESTONES
from segue.tracker.updating import tracker_mutate, tracker_pr_sync

EITHER = " or ".join(MILESTONES)


def configure(parser: argparse.ArgumentParser) -> None:
    action = options.actions_of(parser)
    queue = action("queue", _queue, "list the project's open issues")
    queue.add_argument("--limit", metavar="N", type=options.count, default=50, help="at most N (50; 0 for all)")

    mutate = action("mutate", _mutate, "claim an issue, move it or comment on it")
    mutate.add_argument("--claim", action="store_true", help="assign it to you, if nobody has it")
    mutate.add_argument("--transition", metavar="M", help=f"take it to a milestone: {EITHER}")
    comment = mutate.add_mutually_exclusive_group()
    comment.add_argument("--comment", metavar="TEXT", help="post this, unless you have already")
    comment.add_argument("--comment-file", metavar="F", help="take the comment from a file")

    sync = action("pr-sync", _sync, "link a pull request, and take the issue to its milestone")
    sync.add_argument("--pr", metavar="N", type=options.count, help="its number (default: the current branch's)")
    sync.add_argument("--milestone", metavar="M", help=f"{EITHER} (default: by whether it is a draft)")

    for each in (mutate, sync):
        each.add_argument("key", metavar="KEY", help="the issue's key, or the address of its page")
        options.add_apply(each)


def run(args: argparse.Namespace) -> Result:
    result: Result = args.action(args)
    return result


def _queue(args: argparse.Namespace) -> Result:
    queue = tracker_queue(args.limit)
    rows = [
        (item.key, item.status, "you" if item.is_mine else "taken" if item.is_assigned else "-", item.title)
        for item in queue.items
    ]
    lines = table([("KEY", "STATUS", "ASSIGNED", "TITLE"), *rows]) if rows else [f"{queue.project}'s queue is empty."]
    warnings = ["The list was cut short. Raise --limit, or narrow jql under [tracker]."] * queue.is_cut_short
    if queue.foreign:
        warnings.append(f"Issues of other projects were left out ({queue.foreign}). Has the project's key changed?")
    return Result(queue, lines, warnings)


def _mutate(args: argparse.Namespace) -> Result:
    text = args.comment if args.comment_file is None else read_comment(args.comment_file)
    return _shown(
        tracker_mutate(args.key, claim=args.claim, transition=args.transition, comment=text, apply=args.apply)
    )


def _sync(args: argparse.Namespace) -> Result:
    return _shown(tracker_pr_sync(args.key, args.pr, milestone=args.milestone, apply=args.apply))


def _shown(update: TrackerUpdate) -> Result:
    lines = [f"{update.key} ({update.status})  {update.url}"]
    lines += [f"  {step.state:<9}{indent(step.detail, ' ' * 11).lstrip()}" for step in update.steps]
    if any(step.state == "planned" for step in update.steps):
        needs = "" if update.writes_enabled else ", once [tracker] has writes = true"
        lines.append(f"Nothing was changed. Add --apply to do it{needs}.")
    return Result(update, lines)
