"""Dispatch a job to a remote agent, and follow it. Nothing is sent without --apply, and nothing twice.

Exits 1 when the job is uncertain, or when collect has no result to keep.
"""

import argparse
import re
from functools import partial
from typing import Any, NoReturn

from segue.cli.options import Action, actions_of
from segue.cli.output import Result
from segue.core.errors import SegueError
from segue.remote.inputs import DEFAULT_ACUS, MAX_ACUS
from segue.remote.jobs import remote_collect, remote_dispatch, remote_simulate, remote_status
from segue.remote.providers import DEFAULT, PROVIDERS
from segue.remote.requests import remote_cancel, remote_message
from segue.remote.status import STATES, JobStatus

# The complaints of argparse that quote nothing that was typed.
HARMLESS = r"the following arguments are required: .*|argument \S+: (expected one|not allowed with) argument( \S+)?"


def configure(parser: argparse.ArgumentParser) -> None:
    add_action = actions_of(_discreet(parser))

    def action(name: str, run: Action, summary: str) -> argparse.ArgumentParser:
        inner = _discreet(add_action(name, run, summary))
        inner.add_argument("alias", metavar="ALIAS", help="your private name for the job")
        inner.add_argument("--state-dir", metavar="DIR", help="keep jobs here: a full path, outside any repository")
        return inner

    dispatch = _with_provider(action("dispatch", _dispatch, "start a job, once; a repeat only looks for it"))
    dispatch.add_argument("--repo", metavar="OWNER/REPO", required=True, help="the repository to work on")
    dispatch.add_argument("--input-file", metavar="FILE", required=True, help="the task, in UTF-8")
    budget = f"its budget, from 1 to {MAX_ACUS} ({DEFAULT_ACUS})"
    dispatch.add_argument("--max-acu-limit", metavar="N", type=int, default=DEFAULT_ACUS, help=budget)
    grant = "let it use the provider's secret with this id (default: none)"
    dispatch.add_argument("--secret", metavar="SECRET_ID", action="append", default=[], help=grant)
    _with_provider(action("status", _status, "ask how a job stands"), can_apply=False)
    message = _with_request(action("message", _message, "send a job a follow-up"))
    message.add_argument("--input-file", metavar="FILE", help="the message, in UTF-8")
    _with_request(action("cancel", _cancel, "end a job for good"))
    _with_provider(action("collect", _collect, "keep a complete job's first result, privately"))
    simulate = action("simulate", _simulate, "put a job of the fake provider into a state")
    simulate.add_argument("state", metavar="STATE", help=", ".join(STATES))
    simulate.add_argument("--with-result", action="store_true", help="and give it a result")


def _with_provider(parser: argparse.ArgumentParser, can_apply: bool = True) -> argparse.ArgumentParser:
    parser.add_argument(
        "--provider", metavar="|".join(PROVIDERS), help=f"default: the job's own, else {DEFAULT}, a simulator"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="read no file, credential or state, and send nothing")
    if can_apply:
        mode.add_argument("--apply", action="store_true", help="do it; without this, it is a dry run")
    return parser


def _with_request(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--request", metavar="KEY", required=True, help="your name for this request; it is sent once")
    seen = "you have seen at the provider that this interrupted request arrived"
    parser.add_argument("--acknowledge-delivered", action="store_true", help=seen)
    return _with_provider(parser)


def _discreet(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """argparse quotes a word that it cannot place, which may be an alias or a task."""
    vars(parser)["error"] = partial(_refuse, parser.prog)
    return parser


def _refuse(program: str, message: str) -> NoReturn:
    if not re.fullmatch(HARMLESS, message):
        named = re.match(r"argument (\S+): ", message)
        message = f"{named[1]} cannot take that value." if named else "There is an unknown flag, or a word too many."
    raise SegueError("usage", message, f"Run {program} --help.")


def run(args: argparse.Namespace) -> Result:
    result: Result = args.action(args)
    return result


def _dispatch(args: argparse.Namespace) -> Result:
    order = {"repo": args.repo, "input_file": args.input_file, "max_acu_limit": args.max_acu_limit}
    job = remote_dispatch(args.alias, secrets=args.secret, **order, **_common(args))
    is_unasked = job.provider == DEFAULT and not args.provider
    simulated = f"{DEFAULT} is a simulator, and does no work. A real job needs --provider."
    return _shown(job)._replace(warnings=[simulated] * is_unasked)


def _status(args: argparse.Namespace) -> Result:
    return _shown(remote_status(args.alias, provider=args.provider, state_dir=args.state_dir, dry_run=args.dry_run))


def _message(args: argparse.Namespace) -> Result:
    return _shown(remote_message(args.alias, input_file=args.input_file, **_request(args)))


def _cancel(args: argparse.Namespace) -> Result:
    return _shown(remote_cancel(args.alias, **_request(args)))


def _collect(args: argparse.Namespace) -> Result:
    job = remote_collect(args.alias, **_common(args))
    return _shown(job)._replace(status=int(args.apply and not job.counters.collected))


def _simulate(args: argparse.Namespace) -> Result:
    job = remote_simulate(args.alias, args.state, result={} if args.with_result else None, state_dir=args.state_dir)
    return _shown(job)._replace(status=0)


def _common(args: argparse.Namespace) -> dict[str, Any]:
    return {"provider": args.provider, "state_dir": args.state_dir, "apply": args.apply}


def _request(args: argparse.Namespace) -> dict[str, Any]:
    return {"request": args.request, "acknowledge_delivered": args.acknowledge_delivered, **_common(args)}


def _shown(job: JobStatus) -> Result:
    counts = ", ".join(f"{name} {count}" for name, count in job.counters._asdict().items())
    reason = f" ({job.reason})" * (job.reason != job.state)
    lines = [f"{job.state}{reason} at {job.provider}; {counts}", job.advice]
    return Result(job, [job.advice] if job.state == "preview" else lines, status=int(job.state == "uncertain"))
