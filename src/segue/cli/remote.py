"""Send a job to a remote agent, and follow it. Nothing is sent without --apply, and nothing is sent twice.

Exits 1 when the job's state is uncertain, or when collect has no result to keep.
"""

import argparse
from typing import Any

from segue.cli import options
from segue.cli.output import Result
from segue.remote.inputs import DEFAULT_ACUS, MAX_ACUS
from segue.remote.jobs import remote_collect, remote_dispatch, remote_simulate, remote_status
from segue.remote.providers import DEFAULT, PROVIDERS
from segue.remote.requests import remote_cancel, remote_message
from segue.remote.status import STATES, JobStatus

EXAMPLES = {
    "segue remote dispatch fix --repo acme/shop --input-file task.md --apply": "Start a job in the simulator",
    "segue remote status fix": "See the state of the job named fix",
    "segue remote message fix --request tests --input-file more.md --apply": "Send the job a follow-up",
    "segue remote cancel fix --request stop --apply": "End the job",
    "segue remote collect fix --apply": "Save the job's result",
    "segue remote simulate fix complete --with-result": "Make the simulated job finish",
}

# A misplaced word may be a job's alias or its task, so usage errors must not repeat it.
PRIVATE_ARGUMENTS = True

run = options.run_action


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue remote`."""
    actions = options.Actions(parser)
    dispatch = _add_job_action(actions, "dispatch", _dispatch, "start a job; repeating this only looks the job up")
    _add_provider_options(dispatch)
    dispatch.add_argument("--repo", metavar="OWNER/REPO", required=True, help="the repository to work on")
    dispatch.add_argument("--input-file", metavar="FILE", required=True, help="the task, in UTF-8")
    dispatch.add_argument(
        "--max-acu-limit",
        metavar="ACUS",
        type=int,
        default=DEFAULT_ACUS,
        help=f"the job's budget in compute units, from 1 to {MAX_ACUS} (default: {DEFAULT_ACUS})",
    )
    dispatch.add_argument(
        "--secret",
        metavar="SECRET_ID",
        action="append",
        default=[],
        help="let the job use the provider's secret with this id (repeatable; default: none)",
    )

    status = _add_job_action(actions, "status", _status, "ask the provider for a job's state")
    _add_provider_options(status, can_apply=False)

    message = _add_job_action(actions, "message", _message, "send a follow-up message to a job")
    _add_request_options(message)
    message.add_argument("--input-file", metavar="FILE", help="the message, in UTF-8")

    cancel = _add_job_action(actions, "cancel", _cancel, "end a job permanently")
    _add_request_options(cancel)

    collect = _add_job_action(actions, "collect", _collect, "save a complete job's first result, privately")
    _add_provider_options(collect)

    simulate = _add_job_action(actions, "simulate", _simulate, "set the state of a job in the simulator")
    simulate.add_argument("state", metavar="STATE", help=", ".join(STATES))
    simulate.add_argument("--with-result", action="store_true", help="also give the job a result")


def _add_job_action(
    actions: options.Actions, name: str, handler: options.Handler, summary: str
) -> argparse.ArgumentParser:
    """Add an action, with the arguments that say which job is meant."""
    parser = actions.add(name, handler, summary)
    parser.add_argument("alias", metavar="ALIAS", help="your private name for the job")
    parser.add_argument("--state-dir", metavar="DIR", help="keep jobs here: a full path, outside any repository")
    return parser


def _add_provider_options(parser: argparse.ArgumentParser, can_apply: bool = True) -> None:
    summary = f"{' or '.join(PROVIDERS)} (default: the job's provider, or else the simulator, {DEFAULT})"
    parser.add_argument("--provider", metavar="PROVIDER", help=summary)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="read no file, credential or state, and send nothing")
    if can_apply:
        options.add_apply(mode)


def _add_request_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--request", metavar="KEY", required=True, help="your name for this request; it is sent once")
    parser.add_argument(
        "--acknowledge-delivered",
        action="store_true",
        help="confirm that you saw this interrupted request arrive at the provider",
    )
    _add_provider_options(parser)


def _dispatch(args: argparse.Namespace) -> Result:
    job = remote_dispatch(
        args.alias,
        repo=args.repo,
        input_file=args.input_file,
        max_acu_limit=args.max_acu_limit,
        secrets=args.secret,
        **_provider_settings(args),
    )
    warnings = []
    if job.provider == DEFAULT and not args.provider:
        warnings.append(f"{DEFAULT} is a simulator, and does no work. A real job needs --provider.")
    return _job_result(job)._replace(warnings=warnings)


def _status(args: argparse.Namespace) -> Result:
    job = remote_status(args.alias, provider=args.provider, state_dir=args.state_dir, dry_run=args.dry_run)
    return _job_result(job)


def _message(args: argparse.Namespace) -> Result:
    return _job_result(remote_message(args.alias, input_file=args.input_file, **_request_settings(args)))


def _cancel(args: argparse.Namespace) -> Result:
    return _job_result(remote_cancel(args.alias, **_request_settings(args)))


def _collect(args: argparse.Namespace) -> Result:
    job = remote_collect(args.alias, **_provider_settings(args))
    has_failed = args.apply and not job.counters.collected
    return _job_result(job)._replace(status=1 if has_failed else 0)


def _simulate(args: argparse.Namespace) -> Result:
    job = remote_simulate(args.alias, args.state, result={} if args.with_result else None, state_dir=args.state_dir)
    return _job_result(job)._replace(status=0)  # even "uncertain" is a success here, because it was asked for


def _provider_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {"provider": args.provider, "state_dir": args.state_dir, "apply": args.apply}


def _request_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {"request": args.request, "acknowledge_delivered": args.acknowledge_delivered, **_provider_settings(args)}


def _job_result(job: JobStatus) -> Result:
    if job.state == "preview":
        return Result(job, [job.advice])
    state = job.state if job.reason == job.state else f"{job.state} ({job.reason})"
    counts = ", ".join(f"{name} {count}" for name, count in job.counters._asdict().items())
    lines = [f"{state} at {job.provider}; {counts}", job.advice]
    return Result(job, lines, status=1 if job.state == "uncertain" else 0)
