"""Give a builder and its reviewers the same private evidence about a work item.

None of it reaches the repository, a pull request or a log. Select a connection with segue init --context-connection.
"""

import argparse
import os
import sys
from typing import IO, TYPE_CHECKING

from segue.cli import options
from segue.cli.output import Result
from segue.core.errors import SegueError, cause

if TYPE_CHECKING:
    from segue.context.preparing import Prepared
    from segue.context.readiness import Readiness
    from segue.context.sessions import Status

MAX_INPUT = 1 << 18
WORK = {"usable": "Work may go on.", "paused": "Work that depends on context is paused."}


def configure(parser: argparse.ArgumentParser) -> None:
    action = options.actions_of(parser)
    connect = action("connect", _connect, "set up a connection on this machine")
    connect.add_argument("provider", metavar="PROVIDER", help="history (your conversations; no account) or coworker")
    connect.add_argument("--allow", metavar="A,B", help="the participants that may receive its packets")
    connect.add_argument("--account", metavar="EMAIL", help="the account that you mean to log in with")
    connect.add_argument("--workspace", metavar="W", help="its workspace, as in the service's web address")
    connect.add_argument("--url", metavar="U", help="the service's MCP address (default: the provider's own)")
    connect.add_argument("--key-file", action="store_true", help="keep the key in an owner-only file, not the keyring")
    disconnect = action("disconnect", _disconnect, "end a connection, revoke its grant and remove its packets")
    doctor = action("doctor", _doctor, "say whether a connection is ready; exits 1 if work requires it and it is not")
    doctor.add_argument("--online", action="store_true", help="refresh the grant; nothing is searched")
    identity = action("identity", _identity, "show a connection's account, on a terminal only")
    identity.add_argument("--local-only", action="store_true", help="confirm that this is for your eyes (required)")
    for each in (connect, disconnect, doctor, identity):
        each.add_argument("--connection", metavar="ALIAS", help="default: the repository's")

    status = action("status", _status, "say where the session's context stands, and what to do next")
    prepare = action("prepare", _prepare, "fetch the work item's packet and write a work order; a repeat reuses both")
    fetch = action("fetch", _fetch, "fetch the packet alone; any failure exits 1")
    for each in (prepare, fetch):
        each.add_argument("--query-stdin", action="store_true", help="read the query (default: the work item's key)")
        each.add_argument("--refresh", action="store_true", help="search again, and replace the packet")
    prepare.add_argument("--builder", metavar="B", help="who is to build (default: the orchestrator)")
    prepare.add_argument("--work-order-body-file", metavar="F", help="the objective and the acceptance criteria")
    prepare.add_argument("--output", metavar="PATH", help="from the repository's root (default: in .segue/work-orders)")
    deliver = action("deliver", _deliver, "print the packet, to an allowed participant")
    feedback = action("feedback", _feedback, "print a reviewer's private findings, to an allowed participant")
    feedback.add_argument("--reviewer", metavar="R", required=True, help="whose findings")
    feedback.add_argument("--head", metavar="COMMIT", help="on this commit (default: the last findings)")
    feedback.add_argument("--revision", metavar="REV", help="on this input of a pull request; needs no session")
    attach = action("attach", _attach, "bind the packet to a pull request's head, so that its review must have it")
    attach.add_argument("--pr", metavar="N", type=options.count, required=True, help="the pull request")
    attach.add_argument("--unavailable", action="store_true", help="declare an outage instead")
    attach.add_argument("--retry-uncertain", action="store_true", help="post again, if you saw that it did not arrive")
    options.add_apply(attach)
    for each in (status, prepare, fetch, deliver, feedback, attach):
        which = each.add_mutually_exclusive_group()
        which.add_argument("file", metavar="FILE", nargs="?", help="the session's brief (default: the current one)")
        which.add_argument("--session-id", metavar="SESSION", help="fail unless this session holds the lease")


def run(args: argparse.Namespace) -> Result:
    if getattr(args, "file", None):
        from segue.session.showing import session_show

        args.session_id = session_show(args.file)["session_id"]
    result: Result = args.action(args)
    return result


def _connect(args: argparse.Namespace) -> Result:
    from segue.context.connecting import context_connect

    given = {name: getattr(args, name) for name in ("account", "workspace", "url", "key_file")}
    allow = None if args.allow is None else args.allow.split(",")
    ask = _ask if sys.stdin.isatty() and not args.json else None
    done = context_connect(args.provider, args.connection, allow=allow, ask=ask, **given)
    return Result(done, [f"Connected to {done.provider}, for {', '.join(done.allowed)}.", done.next_action])


def _ask(question: str) -> str:
    print(f"{question}: ", end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise SegueError("cancelled", "Nothing was connected.")
    return line


def _disconnect(args: argparse.Namespace) -> Result:
    from segue.context.connecting import context_disconnect

    done = context_disconnect(args.connection)
    said = "Disconnected. Its packets and feedback are gone." if done.was_connected else "It was not connected."
    warnings = ["The grant could not be revoked. Revoke it in the service's own settings."] * (done.revoked is False)
    return Result(done, [said + " The grant is revoked." * bool(done.revoked)], warnings)


def _doctor(args: argparse.Namespace) -> Result:
    from segue.context.readiness import context_doctor

    found = context_doctor(args.connection, online=args.online)
    return Result(found, _lines(found), status=int(found.dependent_work == "paused"))


def _identity(args: argparse.Namespace) -> Result:
    if args.json or not sys.stdout.isatty():
        raise SegueError("terminal_only", "An identity is shown only on a terminal.", "Use no pipe, and no --json.")
    if not args.local_only:
        raise SegueError("usage", "This shows a private account.", "Confirm that with --local-only.")
    from segue.context.connecting import context_identity

    who = context_identity(args.connection)
    facts = {"Provider": who.provider, "Account": who.account, "Workspace": who.workspace}
    lines = [f"{name}: {value or 'none'}" for name, value in facts.items()]
    return Result(None, [*lines, f"Allowed: {', '.join(who.allowed)}", "This is as saved. Keep it out of reports."])


def _status(args: argparse.Namespace) -> Result:
    from segue.context.sessions import context_status

    found = context_status(args.session_id)
    return Result(found, [f"Stage: {found.stage}", *_lines(found)])


def _prepare(args: argparse.Namespace) -> Result:
    from segue.context.preparing import context_prepare

    given = {name: getattr(args, name) for name in ("builder", "output", "refresh")}
    return _prepared(context_prepare(args.session_id, query=_query(args), body=_body(args), **given))


def _fetch(args: argparse.Namespace) -> Result:
    from segue.context.preparing import context_fetch

    return _prepared(context_fetch(args.session_id, query=_query(args), refresh=args.refresh))


def _prepared(done: "Prepared") -> Result:
    lines = [f"Stage: {done.stage}", *[f"Work order: {done.work_order}"] * bool(done.work_order), *_lines(done)]
    warnings = [f"Nothing was prepared ({done.problem})."] * bool(done.problem)
    return Result(done, lines, warnings, int(bool(done.problem) and done.required))


def _deliver(args: argparse.Namespace) -> Result:
    from segue.context.delivering import context_deliver

    done = context_deliver(args.session_id)
    return Result(done, [done.text])


def _feedback(args: argparse.Namespace) -> Result:
    from segue.context.delivering import context_feedback

    done = context_feedback(args.reviewer, args.session_id, head=args.head, revision=args.revision)
    return Result(done, [done.text])


def _attach(args: argparse.Namespace) -> Result:
    from segue.context.attaching import context_attach

    given = {name: getattr(args, name) for name in ("unavailable", "retry_uncertain", "apply")}
    done = context_attach(args.pr, args.session_id, **given)
    verb = {"previewed": "would get", "posted": "now has"}.get(done.outcome, "already has")
    return Result(
        done, [f"Pull request {done.pull} {verb} an input for {done.head[:12]}: {done.state}.", done.next_action]
    )


def _lines(found: "Readiness | Status | Prepared") -> list[str]:
    need = " (required)" if found.required else " (optional)" * found.configured
    return [f"Readiness: {found.readiness}{need}", WORK[found.dependent_work], f"Next: {found.next_action}"]


def _query(args: argparse.Namespace) -> str | None:
    if args.query_stdin and not sys.stdin:
        raise SegueError("usage", "There is no input to read the query from.", "Pipe the query in.")
    if args.query_stdin and args.json and sys.stdin.isatty():
        raise SegueError("prompt_refused", "--query-stdin would wait for the terminal.", "Pipe the query in.")
    return _text(sys.stdin.buffer, "The query") if args.query_stdin else None


def _body(args: argparse.Namespace) -> str | None:
    if args.work_order_body_file is None:
        return None
    try:
        with open(os.path.expanduser(args.work_order_body_file), "rb") as file:
            return _text(file, "The work order's body")
    except OSError as error:
        raise SegueError("not_found", f"Cannot read the work order's body: {cause(error)}", "Name a file.") from None


def _text(stream: IO[bytes], what: str) -> str:
    if len(content := stream.read(MAX_INPUT + 1)) > MAX_INPUT:
        raise SegueError("usage", f"{what} is too long.", "Shorten it.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SegueError("usage", f"{what} is not UTF-8.", "Save it as UTF-8.") from None
