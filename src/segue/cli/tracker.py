"""List Jira issues, and claim, move, comment on or link them.

A change needs both --apply and writes = true under [tracker] in segue.toml.
"""

import argparse
from textwrap import indent

from segue.cli import options
from segue.cli.output import Result, table
from segue.tracker.applying import TrackerUpdate
from segue.tracker.comments import read_comment
from segue.tracker.queue import tracker_queue
from segue.tracker.settings import MILESTONES
from segue.tracker.updating import tracker_mutate, tracker_pr_sync

EXAMPLES = {
    "segue tracker queue": "List the open issues",
    "segue tracker mutate ABC-12 --claim --transition in_progress --apply": "Take an issue, and mark it as started",
    "segue tracker pr-sync ABC-12 --pr 13 --apply": "Link pull request 13 to the issue",
}

run = options.run_action


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue tracker`."""
    milestones = " or ".join(MILESTONES)
    actions = options.Actions(parser)
    queue = actions.add("queue", _queue, "list the project's open issues")
    options.add_limit(queue, 50)

    mutate = actions.add("mutate", _mutate, "claim an issue, move it or comment on it")
    mutate.add_argument("--claim", action="store_true", help="assign the issue to you, if it is unassigned")
    mutate.add_argument("--transition", metavar="MILESTONE", help=f"move the issue to {milestones}")
    comment = mutate.add_mutually_exclusive_group()
    comment.add_argument("--comment", metavar="TEXT", help="post this comment, unless you already have")
    comment.add_argument("--comment-file", metavar="FILE", help="read the comment from a file")

    sync = actions.add("pr-sync", _sync, "link a pull request to an issue, and move the issue to match")
    sync.add_argument("--pr", metavar="NUMBER", type=options.count, help="the pull request (default: this branch's)")
    sync.add_argument("--milestone", metavar="MILESTONE", help=f"{milestones} (default: by whether it is a draft)")

    for action in (mutate, sync):
        action.add_argument("key", metavar="KEY", help="the issue's key, or the address of its page")
        options.add_apply(action)


def _queue(args: argparse.Namespace) -> Result:
    queue = tracker_queue(args.limit)
    rows = [("KEY", "STATUS", "ASSIGNED", "TITLE")]
    for issue in queue.items:
        if issue.is_mine:
            assigned = "you"
        elif issue.is_assigned:
            assigned = "taken"
        else:
            assigned = "-"
        rows.append((issue.key, issue.status, assigned, issue.title))
    lines = table(rows) if queue.items else [f"{queue.project}'s queue is empty."]

    warnings = []
    if queue.is_cut_short:
        warnings.append("The list was cut short. Raise --limit, or narrow jql under [tracker].")
    if queue.foreign:
        warnings.append(f"Issues of other projects were left out ({queue.foreign}). Has the project's key changed?")
    return Result(queue, lines, warnings)


def _mutate(args: argparse.Namespace) -> Result:
    comment = args.comment if args.comment_file is None else read_comment(args.comment_file)
    update = tracker_mutate(args.key, claim=args.claim, transition=args.transition, comment=comment, apply=args.apply)
    return _update_result(update)


def _sync(args: argparse.Namespace) -> Result:
    return _update_result(tracker_pr_sync(args.key, args.pr, milestone=args.milestone, apply=args.apply))


def _update_result(update: TrackerUpdate) -> Result:
    lines = [f"{update.key} ({update.status})  {update.url}"]
    for step in update.steps:
        label = f"  {step.state:<9}"
        lines.append(label + indent(step.detail, " " * len(label)).lstrip())
    if any(step.state == "planned" for step in update.steps):
        condition = "" if update.writes_enabled else ", once [tracker] has writes = true"
        lines.append(f"Nothing was changed. Add --apply to do it{condition}.")
    return Result(update, lines)
