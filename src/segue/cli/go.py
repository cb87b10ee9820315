"""Run a plan of tasks, or resume a stopped run. Independent tasks run together, and finished tasks are skipped."""

import argparse

from segue.cli import options, run_report
from segue.cli.output import Result
from segue.core.errors import SegueError
from segue.work.running.outcome import stop_run
from segue.work.running.start import go

EXAMPLES = {
    "segue go": "Resume the unfinished run, or else run .segue/plan.toml",
    "segue go plan.toml --detach --max-cost 5": "Run a plan in the background, and stop at 5 US dollars",
    'segue go --note "Use semicolons"': "Answer a builder's question, and resume the run",
    "segue go --stop": "Stop the current run",
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue go`."""
    parser.add_argument(
        "plan", metavar="PLAN", nargs="?", help="a plan's file or a run's id (default: the unfinished run, or the plan)"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="check the plan and show its waves, but start nothing")
    mode.add_argument("--stop", action="store_true", help="stop the current run, and wait for its agents to exit")
    parser.add_argument(
        "--merge", action=argparse.BooleanOptionalAction, help="whether to merge into your branch if all tasks pass"
    )
    parser.add_argument("--note", metavar="TEXT", help="answer a builder's question, or tell the builders something")
    parser.add_argument("--task", metavar="TASK", help="the task that gets the note (default: the task that asked)")
    parser.add_argument(
        "--pr", action=argparse.BooleanOptionalAction, help="whether to open a pull request if all tasks pass"
    )
    options.add_pull_options(parser)
    run_report.add_options(parser)


def run(args: argparse.Namespace) -> Result:
    """Start, resume or stop the run."""
    if args.stop:
        if args.note is not None:
            raise SegueError("usage", "--stop takes no note.", "Stop the run, and then run segue go --note TEXT.")
        stopped = stop_run()
        return run_report.result_of(stopped)._replace(status=1 if stopped.status == "running" else 0)
    return run_report.followed(
        go,
        args,
        plan=args.plan,
        dry_run=args.dry_run,
        note=args.note,
        task=args.task,
        pr=args.pr,
        title=args.title,
        draft=args.draft,
        base=args.base,
    )
