"""Start a session of work in this working copy, or manage its lease.

Any eligible agent can lead a session. The lease makes sure that only one agent leads at a time.
"""

import argparse
import sys

from segue.cli import options
from segue.cli.output import Result
from segue.session.brief_format import Brief
from segue.session.lease import LeaseState, lease_release, lease_renew, lease_show
from segue.session.showing import session_show

EXAMPLES = {
    "segue session start --type feature --host claude": "Start a session that Claude Code leads",
    "segue session show --current": "Print the current session's brief",
    "segue session lease show": "See who leads",
    "segue session lease renew": "Keep the lease for longer",
    "segue session lease release --force": "Free a lease that another agent left behind",
}

run = options.run_action


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue session`."""
    actions = options.Actions(parser)
    start = actions.add("start", _start, "take the lease and save the session's brief, without launching an agent")
    start.add_argument("--type", metavar="TYPE", help="housekeeping, feature (the default) or deep")
    start.add_argument("--work-item", metavar="KEY", help="the ticket to fetch context for; it is kept private")
    start.add_argument("--carry-on", action="store_true", help="take over the work of a session that was not closed")
    start.add_argument("--repo", metavar="OWNER/REPO", help="the repository's name (default: the origin's)")
    options.add_participants(start, "the participants (default: the saved ones, or claude,codex)")
    start.add_argument("--host", metavar="TOOL", help="the agent running this (default: SEGUE_HOST or the caller)")
    start.add_argument("--orchestrator", metavar="TOOL", help="the agent that will lead (default: the host)")
    mode = start.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="show the brief, and write nothing")
    mode.add_argument("--no-lease", action="store_true", help="save a read-only brief, without taking the lease")
    mode.add_argument("--force-lease", action="store_true", help="take the lease from its holder")

    show = actions.add("show", _show, "print a session's brief")
    which = show.add_mutually_exclusive_group(required=True)
    which.add_argument("file", metavar="FILE", nargs="?", help="a brief in .segue/sessions")
    which.add_argument("--current", action="store_true", help="the lease holder's brief; exit 1 if there is no holder")

    lease = actions.add("lease", None, "show, renew or release the lease")
    lease_actions = options.Actions(lease)
    lease_actions.add("show", _show_lease, "show who holds the lease, and until when")
    renew = lease_actions.add("renew", _renew_lease, "extend your lease")
    options.add_session_id(renew)
    release = lease_actions.add("release", _release_lease, "give up the lease, without stopping any agent")
    whose = release.add_mutually_exclusive_group()
    options.add_session_id(whose)
    whose.add_argument("--force", action="store_true", help="release it whoever holds it, even if it is damaged")


def _start(args: argparse.Namespace) -> Result:
    from segue.commands.starting import session_start

    brief = session_start(
        repo=args.repo,
        participants=args.participants,
        host=args.host,
        orchestrator=args.orchestrator,
        dry_run=args.dry_run,
        take_lease=not args.no_lease,
        force_lease=args.force_lease,
        type=args.type,
        work_item=args.work_item,
        carry_on=args.carry_on,
    )
    lines = _brief_lines(brief)
    lines.append(f"Saved as {brief['path']}" if brief["path"] else "Nothing was written.")
    # The lease recognises an agent by its conversation. A person's shell has none, so it needs the variable.
    if brief["expires_at"] and sys.stdout.isatty():
        lines.append(f"To act for it from this shell: export SEGUE_SESSION={brief['session_id']}")
    return Result(brief, lines)


def _show(args: argparse.Namespace) -> Result:
    brief = session_show(args.file)
    return Result(brief, _brief_lines(brief))


def _show_lease(args: argparse.Namespace) -> Result:
    return _lease_result(lease_show())


def _renew_lease(args: argparse.Namespace) -> Result:
    return _lease_result(lease_renew(args.session_id))


def _release_lease(args: argparse.Namespace) -> Result:
    return _lease_result(lease_release(args.session_id, force=args.force))


def _lease_result(state: LeaseState) -> Result:
    return Result(state, [state.summary])


def _brief_lines(brief: Brief) -> list[str]:
    expiry = brief["expires_at"]
    if not expiry:
        return [brief["text"], "\nIt holds no lease."]
    return [brief["text"], f"\nThe lease lasts until {expiry.astimezone():%Y-%m-%d %H:%M %Z}."]
