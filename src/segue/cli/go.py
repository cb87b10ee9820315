"""Run a plan of tasks in waves, or take up a run that was stopped. Finished tasks are not done again."""

import argparse

from segue.cli import runs
from segue.cli.output import Result
from segue.work.running.outcome import stop_run
from segue.work.running.start import go


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "plan", metavar="PLAN", nargs="?", help="a file or a run's id (default: the unfinished run, else the plan)"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="check it and show the waves, and start nothing")
    mode.add_argument("--stop", action="store_true", help="stop the run that is under way, and wait for its agents")
    parser.add_argument(
        "--merge", action=argparse.BooleanOptionalAction, help="merge into your branch if all tasks pass"
    )
    runs.add_options(parser)


def run(args: argparse.Namespace) -> Result:
    if args.stop:
        stopped = stop_run()
        return runs.result_of(stopped)._replace(status=int(stopped.status == "running"))
    return runs.followed(go, args, plan=args.plan, dry_run=args.dry_run)
