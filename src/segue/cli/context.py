"""Give a builder and its reviewers the same private background on a work item.

That background, called a packet, never reaches the repository, a pull request or a log. Select a connection with
segue init --context-connection.
"""

import argparse
import os
import sys
from typing import IO, TYPE_CHECKING

from segue.cli import options
from segue.cli.output import Result, can_prompt
from segue.core.errors import SegueError, cause
from segue.core.system import refuse_on_windows

# Each action imports its own function, so that only the actions that reach a service load its libraries.
if TYPE_CHECKING:
    from segue.context.preparing import Prepared
    from segue.context.readiness import Readiness
    from segue.context.sessions import Status

EXAMPLES = {
    "segue context connect history --allow claude,codex": "Use your own conversations as the source",
    "segue context disconnect": "End the repository's connection",
    "segue context doctor --online": "Check the connection with its service",
    "segue context identity --local-only": "See which account is connected",
    "segue context status": "See what to do next",
    "segue context prepare --builder codex": "Fetch the packet, and write a work order for Codex",
    "segue context fetch --refresh": "Replace the packet with a new one",
    "segue context deliver": "Print the packet",
    "segue context feedback --reviewer claude": "Print Claude Code's latest private findings",
    "segue context attach --pr 13 --apply": "Require the packet for reviews of pull request 13",
}
MAX_INPUT_BYTES = 256 * 1024
HEAD_LENGTH = 12
WORK_STATES = {"usable": "Work can continue.", "paused": "Work that depends on context is paused."}
ATTACH_VERBS = {"previewed": "would get", "posted": "now has"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue context`."""
    actions = options.Actions(parser)
    _add_connection_actions(actions)
    _add_session_actions(actions)


def _add_connection_actions(actions: options.Actions) -> None:
    connect = actions.add("connect", _connect, "set up a connection on this machine")
    connect.add_argument("provider", metavar="PROVIDER", help="history (your conversations; no account) or coworker")
    connect.add_argument("--allow", metavar="TOOL,...", help="the participants that may receive its packets")
    connect.add_argument("--account", metavar="EMAIL", help="the account that you will log in with")
    connect.add_argument("--workspace", metavar="NAME", help="the account's workspace, as in the service's address")
    connect.add_argument("--url", metavar="URL", help="the service's MCP address (default: the provider's own)")
    connect.add_argument("--key-file", action="store_true", help="keep the key in an owner-only file, not the keyring")

    disconnect = actions.add("disconnect", _disconnect, "end a connection, revoke its access and remove its packets")

    doctor = actions.add("doctor", _doctor, "check that a connection is ready; exit 1 if work has to wait for it")
    doctor.add_argument("--online", action="store_true", help="also refresh the login; nothing is searched")

    identity = actions.add("identity", _identity, "show a connection's account, on a terminal only")
    identity.add_argument("--local-only", action="store_true", help="confirm that only you will see this (required)")

    for parser in (connect, disconnect, doctor, identity):
        parser.add_argument("--connection", metavar="ALIAS", help="the connection (default: the repository's)")


def _add_session_actions(actions: options.Actions) -> None:
    status = actions.add("status", _status, "show the state of the session's context, and what to do next")

    prepare = actions.add("prepare", _prepare, "fetch the work item's packet and write a work order, or reuse both")
    fetch = actions.add("fetch", _fetch, "fetch only the packet; exit 1 on any failure")
    for parser in (prepare, fetch):
        parser.add_argument(
            "--query-stdin", action="store_true", help="read the query from stdin (default: the work item's key)"
        )
        parser.add_argument("--refresh", action="store_true", help="search again, and replace the packet")
    prepare.add_argument("--builder", metavar="TOOL", help="who will build (default: the orchestrator)")
    prepare.add_argument("--work-order-body-file", metavar="FILE", help="the objective and the acceptance criteria")
    prepare.add_argument(
        "--output", metavar="PATH", help="the work order, from the repository's root (default: in .segue/work-orders)"
    )

    deliver = actions.add("deliver", _deliver, "print the packet, for an allowed participant")

    feedback = actions.add("feedback", _feedback, "print a reviewer's private findings, for an allowed participant")
    feedback.add_argument("--reviewer", metavar="TOOL", required=True, help="the reviewer whose findings to print")
    feedback.add_argument("--head", metavar="COMMIT", help="the findings on this commit (default: the latest)")
    feedback.add_argument(
        "--revision", metavar="REVISION", help="the findings on this input of a pull request; needs no session"
    )

    attach = actions.add("attach", _attach, "bind the packet to a pull request's head, so that its review must use it")
    attach.add_argument("--pr", metavar="NUMBER", type=options.count, required=True, help="the pull request")
    attach.add_argument("--unavailable", action="store_true", help="declare that the context is unavailable instead")
    attach.add_argument(
        "--retry-uncertain", action="store_true", help="post again, after you saw that the last post did not arrive"
    )
    options.add_apply(attach)

    for parser in (status, prepare, fetch, deliver, feedback, attach):
        which = parser.add_mutually_exclusive_group()
        which.add_argument("file", metavar="FILE", nargs="?", help="the session's brief (default: the current one)")
        which.add_argument("--session-id", metavar="SESSION", help="fail unless this session holds the lease")


def run(args: argparse.Namespace) -> Result:
    """Run the chosen action. A brief's file stands for that brief's session."""
    refuse_on_windows("Keeping private context")
    if getattr(args, "file", None):
        from segue.session.showing import session_show

        args.session_id = session_show(args.file)["session_id"]
    return options.run_action(args)


def _connect(args: argparse.Namespace) -> Result:
    from segue.context.connecting import context_connect

    connection = context_connect(
        args.provider,
        args.connection,
        allow=None if args.allow is None else args.allow.split(","),
        account=args.account,
        workspace=args.workspace,
        url=args.url,
        key_file=args.key_file,
        ask=_ask if can_prompt(args) else None,
    )
    connected = f"Connected to {connection.provider}, for {', '.join(connection.allowed)}."
    return Result(connection, [connected, connection.next_action])


def _ask(question: str) -> str:
    print(f"{question}: ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        raise SegueError("cancelled", "Nothing was connected.")
    return answer


def _disconnect(args: argparse.Namespace) -> Result:
    from segue.context.connecting import context_disconnect

    outcome = context_disconnect(args.connection)
    line = "Disconnected. Its packets and feedback are gone." if outcome.was_connected else "It was not connected."
    warnings = []
    if outcome.revoked:
        line += " The grant is revoked."
    elif outcome.revoked is False:  # None means that there was nothing to revoke
        warnings.append("The grant could not be revoked. Revoke it in the service's own settings.")
    return Result(outcome, [line], warnings)


def _doctor(args: argparse.Namespace) -> Result:
    from segue.context.readiness import context_doctor

    readiness = context_doctor(args.connection, online=args.online)
    return Result(readiness, _readiness_lines(readiness), status=1 if readiness.dependent_work == "paused" else 0)


def _identity(args: argparse.Namespace) -> Result:
    if args.json or not sys.stdout.isatty():
        raise SegueError("terminal_only", "An identity is shown only on a terminal.", "Use no pipe, and no --json.")
    if not args.local_only:
        raise SegueError("usage", "This shows a private account.", "Confirm that with --local-only.")
    from segue.context.connecting import context_identity

    identity = context_identity(args.connection)
    lines = [
        f"Provider: {identity.provider or 'none'}",
        f"Account: {identity.account or 'none'}",
        f"Workspace: {identity.workspace or 'none'}",
        f"Allowed: {', '.join(identity.allowed)}",
        "These are the saved details. Keep them out of reports.",
    ]
    return Result(None, lines)


def _status(args: argparse.Namespace) -> Result:
    from segue.context.sessions import context_status

    status = context_status(args.session_id)
    return Result(status, [f"Stage: {status.stage}", *_readiness_lines(status)])


def _prepare(args: argparse.Namespace) -> Result:
    from segue.context.preparing import context_prepare

    prepared = context_prepare(
        args.session_id,
        query=_read_query(args),
        body=_read_body(args.work_order_body_file),
        builder=args.builder,
        output=args.output,
        refresh=args.refresh,
    )
    return _prepared_result(prepared)


def _fetch(args: argparse.Namespace) -> Result:
    from segue.context.preparing import context_fetch

    return _prepared_result(context_fetch(args.session_id, query=_read_query(args), refresh=args.refresh))


def _prepared_result(prepared: "Prepared") -> Result:
    """Report a packet. A problem is a failure only if the context is required."""
    lines = [f"Stage: {prepared.stage}"]
    if prepared.work_order:
        lines.append(f"Work order: {prepared.work_order}")
    lines += _readiness_lines(prepared)
    if not prepared.problem:
        return Result(prepared, lines)
    warning = f"Nothing was prepared ({prepared.problem})."
    return Result(prepared, lines, [warning], status=1 if prepared.required else 0)


def _deliver(args: argparse.Namespace) -> Result:
    from segue.context.delivering import context_deliver

    delivery = context_deliver(args.session_id)
    return Result(delivery, [delivery.text])


def _feedback(args: argparse.Namespace) -> Result:
    from segue.context.delivering import context_feedback

    feedback = context_feedback(args.reviewer, args.session_id, head=args.head, revision=args.revision)
    return Result(feedback, [feedback.text])


def _attach(args: argparse.Namespace) -> Result:
    from segue.context.attaching import context_attach

    attached = context_attach(
        args.pr, args.session_id, unavailable=args.unavailable, retry_uncertain=args.retry_uncertain, apply=args.apply
    )
    verb = ATTACH_VERBS.get(attached.outcome, "already has")
    line = f"Pull request {attached.pull} {verb} an input for {attached.head[:HEAD_LENGTH]}: {attached.state}."
    return Result(attached, [line, attached.next_action])


def _readiness_lines(state: "Readiness | Status | Prepared") -> list[str]:
    readiness = f"Readiness: {state.readiness}"
    if state.required:
        readiness += " (required)"
    elif state.configured:
        readiness += " (optional)"
    return [readiness, WORK_STATES[state.dependent_work], f"Next: {state.next_action}"]


def _read_query(args: argparse.Namespace) -> str | None:
    if not args.query_stdin:
        return None
    if not sys.stdin:
        raise SegueError("usage", "There is no input to read the query from.", "Pipe the query in.")
    if args.json and sys.stdin.isatty():
        raise SegueError("prompt_refused", "--query-stdin would wait for the terminal.", "Pipe the query in.")
    return _read_text(sys.stdin.buffer, "The query")


def _read_body(path: str | None) -> str | None:
    if path is None:
        return None
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return _read_text(file, "The work order's body")
    except OSError as error:
        raise SegueError("not_found", f"Cannot read the work order's body: {cause(error)}", "Name a file.") from None


def _read_text(stream: IO[bytes], name: str) -> str:
    """Read a bounded amount of UTF-8. `name` says in an error what was being read."""
    content = stream.read(MAX_INPUT_BYTES + 1)
    if len(content) > MAX_INPUT_BYTES:
        raise SegueError("usage", f"{name} is too long.", "Shorten it.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SegueError("usage", f"{name} is not UTF-8.", "Save it as UTF-8.") from None
