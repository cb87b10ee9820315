"""End the session: run the full gate, commit, push, open a pull request, update the tracker and release the lease.

If the gate fails, nothing is committed and you keep the lease. After any failure you can run this again: no step is
done twice. With no session, this sends the latest finished run as a pull request.
"""

import argparse
from collections.abc import Iterator

from segue.cli import options
from segue.cli.output import Result, table
from segue.core.terminal import one_line
from segue.core.wording import list_names
from segue.work.closing.close import close
from segue.work.closing.result import Closing

EXAMPLES = {
    "segue close": "Preview what closing would do",
    'segue close -m "fix(cart): round totals" --solves 12 --apply': "Close the session, and mark issue 12 as solved",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue close`."""
    options.add_session_id(parser)
    parser.add_argument(
        "-m", "--message", metavar="TEXT", help='the commit message for uncommitted work, as "type(scope): summary"'
    )
    parser.add_argument(
        "--solves",
        metavar="ISSUE",
        action="append",
        default=[],
        help="an issue that the session solved but no task names (repeatable)",
    )
    parser.add_argument(
        "--include",
        metavar="PATH",
        action="append",
        default=[],
        help="also commit this path, although it was changed before the session (repeatable)",
    )
    parser.add_argument("--allow-secrets", action="store_true", help="continue despite a suspected secret")
    options.add_pull_options(parser)
    options.add_apply(parser)


def run(args: argparse.Namespace) -> Result:
    """Close the session, or preview closing it."""
    closing = close(
        args.session_id,
        apply=args.apply,
        message=args.message,
        solves=args.solves,
        include=args.include,
        allow_secrets=args.allow_secrets,
        title=args.title,
        draft=args.draft,
        base=args.base,
    )
    lines = [*_local_steps(closing), *_published_steps(closing), *_ending(closing)]
    return Result(closing, lines, closing.warnings)


def _verb(closing: Closing, past: str, infinitive: str) -> str:
    """Return "Pushed" for a real close, and "Would push" for a preview."""
    return past if closing.applied else f"Would {infinitive}"


def _local_steps(closing: Closing) -> Iterator[str]:
    """Yield the tasks, the gate, the commits and the merges."""
    yield from table([(task.state.replace("_", " "), task.id, task.evidence) for task in closing.tasks])
    if closing.run:
        yield f"There is no session, so this is about the finished run {closing.run}"
    elif closing.applied:
        yield f"Gate: {closing.gate or 'not run again'}"
    else:
        yield "Would run the full gate"
    for commit in closing.commits:
        subject = commit.message.splitlines()[0]
        yield one_line(f"{_verb(closing, 'Committed', 'commit')} {list_names(commit.files)} as: {subject}")
    for branch in closing.merges:
        yield f"{_verb(closing, 'Merged', 'merge')} {branch}"
    if closing.left_out:
        yield one_line(f"Left uncommitted, as not the session's (see --include): {list_names(closing.left_out)}")


def _published_steps(closing: Closing) -> Iterator[str]:
    """Yield the push, the pull request and the changes to the tracker."""
    if closing.branch and closing.pushed:
        yield f"{_verb(closing, 'Pushed', 'push')} {closing.branch}"
    elif closing.branch:
        yield f"The work stays on {closing.branch}: no origin"
    if closing.pull_request:
        yield f"Pull request: {closing.pull_request.url}"
    elif closing.pushed and not closing.applied:
        yield "Would open or update its pull request, if the origin is on a forge"
    if closing.solved and closing.pull_request:
        yield f"Solved once it is merged: {', '.join(closing.solved)}"
    elif closing.solved:
        yield f"{_verb(closing, 'Solved issues', 'mark as solved')}: {', '.join(closing.solved)}"
    for task in closing.tasks:
        if task.state != "done" and (task.carried_over or not closing.applied):
            yield f"{_verb(closing, 'Carried over', 'carry over')} {task.id} {task.carried_over or ''}".rstrip()


def _ending(closing: Closing) -> Iterator[str]:
    """Yield the outcome, and what to do next."""
    closed = "\nThe session is closed, and the lease is free."
    if not closing.applied:
        yield "\nNothing was changed. To do it, add --apply."
    elif closing.run and closing.pull_request:
        yield f"\nNext: segue review --pr {closing.pull_request.number} --apply"
    elif closing.pushed and closing.pull_request:
        yield f"{closed} Next: segue review --pr {closing.pull_request.number} --apply"
        yield f"You are on {closing.branch}. Once it is merged, go back to the trunk and pull."
    else:
        yield closed
