"""End the session: run the full gate, commit, push, open the pull request, update the tracker, release the lease.

A red gate commits nothing and keeps the lease. After any failure it can be run again, and doubles nothing.
"""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result, table
from segue.core.terminal import one_line
from segue.work.closing.close import close
from segue.work.closing.result import Closing

SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_session_id(parser)
    parser.add_argument("-m", "--message", metavar="TEXT", help='for the uncommitted work, as "type(scope): summary"')
    solves = "an issue that the session solved, though no task names it (repeatable)"
    parser.add_argument("--solves", metavar="ISSUE", action="append", default=[], help=solves)
    include = "commit this too, though it is older than the session (repeatable)"
    parser.add_argument("--include", metavar="PATH", action="append", default=[], help=include)
    parser.add_argument("--allow-secrets", action="store_true", help="go on though something looks like a secret")
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    given = {name: getattr(args, name) for name in ("apply", "message", "solves", "include", "allow_secrets")}
    closing = close(args.session_id, **given)
    return Result(closing, _lines(closing), closing.warnings)


def _lines(it: Closing) -> Iterator[str]:
    def did(done: str, planned: str) -> str:
        return done if it.applied else f"Would {planned}"

    yield from table([(each.state.replace("_", " "), each.id, each.evidence) for each in it.tasks])
    yield f"Gate: {it.gate or 'not run again'}" if it.applied else "Would run the full gate"
    for commit in it.commits:
        yield one_line(f"{did('Committed', 'commit')} {_some(commit.files)} as: {commit.message.splitlines()[0]}")
    yield from (f"{did('Merged', 'merge')} {branch}" for branch in it.merges)
    if it.left_out:
        yield one_line(f"Left uncommitted, as not the session's (see --include): {_some(it.left_out)}")
    if it.branch:
        yield f"{did('Pushed', 'push')} {it.branch}" if it.pushed else f"The work stays on {it.branch}: no origin"
    if it.pull_request:
        yield f"Pull request: {it.pull_request.url}"
    elif it.pushed and not it.applied:
        yield "Would open or update its pull request, if the origin is on a forge"
    if it.solved:
        yield f"{did('Solved issues', 'mark as solved')}: {', '.join(it.solved)}"
    for task in (each for each in it.tasks if each.state != "done" and (each.carried_over or not it.applied)):
        yield f"{did('Carried over', 'carry over')} {task.id} {task.carried_over or ''}".rstrip()
    if not it.applied:
        yield "\nNothing was changed. To do it, add --apply."
    else:
        review = it.pushed and it.pull_request and f" Next: segue review --pr {it.pull_request.number} --apply"
        yield f"\nThe session is closed, and the lease is free.{review or ''}"
        yield from [f"You are on {it.branch}. Once it is merged, go back to the trunk and pull."] * bool(review)


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:SHOWN]) + f" and {len(paths) - SHOWN} more" * (len(paths) > SHOWN)
