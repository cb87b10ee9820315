"""Lead the work in this working copy. Any eligible agent can, and only one at a time."""

import argparse
import sys

from segue.cli import options
from segue.cli.output import Result
from segue.session.brief_format import Brief
from segue.session.lease import LeaseState, lease_release, lease_renew, lease_show
from segue.session.showing import session_show


def configure(parser: argparse.ArgumentParser) -> None:
    action = options.actions_of(parser)
    start = action("start", _start, "take the lease and save a brief; nothing is launched")
    start.add_argument("--type", metavar="TYPE", help="housekeeping, feature (the default) or deep")
    start.add_argument("--work-item", metavar="KEY", help="the ticket to fetch context for; it is kept private")
    start.add_argument("--carry-on", action="store_true", help="take over the work of a session that was not closed")
    start.add_argument("--repo", metavar="O/R", help="the repository's name (default: the origin's)")
    options.add_participants(start, "the participants (default: the saved ones, else claude,codex)")
    start.add_argument("--host", metavar="T", help="the agent that runs this (default: SEGUE_HOST or the calling tool)")
    start.add_argument("--orchestrator", metavar="T", help="the one that is to lead (default: the host)")
    mode = start.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="show the brief, and write nothing")
    mode.add_argument("--no-lease", action="store_true", help="save a read-only brief, and leave the lease alone")
    mode.add_argument("--force-lease", action="store_true", help="take the lease from its holder")

    which = action("show", _show, "print a brief").add_mutually_exclusive_group(required=True)
    which.add_argument("file", metavar="FILE", nargs="?", help="a brief in .segue/sessions")
    which.add_argument("--current", action="store_true", help="the one that holds the lease; exits 1 if none does")

    lease = options.actions_of(action("lease", None, "show, renew or release the lease"))
    lease("show", lambda args: _lease(lease_show()), "say who holds it, and until when")
    renew = lease("renew", lambda args: _lease(lease_renew(args.session_id)), "extend your lease")
    release = lease("release", _release, "give it up; no agent is stopped").add_mutually_exclusive_group()
    for each in (renew, release):
        options.add_session_id(each)
    release.add_argument("--force", action="store_true", help="whoever holds it, and even if it is damaged")


def run(args: argparse.Namespace) -> Result:
    result: Result = args.action(args)
    return result


def _start(args: argparse.Namespace) -> Result:
    from segue.commands.starting import session_start

    names = ("type", "work_item", "repo", "participants", "host", "orchestrator", "dry_run", "force_lease", "carry_on")
    given = {name: getattr(args, name) for name in names}
    brief = session_start(take_lease=not args.no_lease, **given)
    lines = [*_lines(brief), f"Saved as {brief['path']}" if brief["path"] else "Nothing was written."]
    if brief["expires_at"] and sys.stdout.isatty():  # a person's shell is no conversation that the lease could know
        lines.append(f"To act for it from this shell: export SEGUE_SESSION={brief['session_id']}")
    return Result(brief, lines)


def _show(args: argparse.Namespace) -> Result:
    brief = session_show(args.file)
    return Result(brief, _lines(brief))


def _release(args: argparse.Namespace) -> Result:
    return _lease(lease_release(args.session_id, force=args.force))


def _lease(state: LeaseState) -> Result:
    return Result(state, [state.summary])


def _lines(brief: Brief) -> list[str]:
    until = brief["expires_at"]
    return [
        brief["text"],
        f"\nThe lease lasts until {until.astimezone():%Y-%m-%d %H:%M %Z}." if until else "\nIt holds no lease.",
    ]
