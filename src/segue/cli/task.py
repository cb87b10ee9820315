"""Do one of a plan's tasks yourself, or with your own sub-agents. It is checked and reviewed like any other task."""

import argparse

from segue.cli import options, run_report
from segue.cli.output import Result
from segue.work.running.claims import Claim, task_claim, task_done, task_release

EXAMPLES = {
    "segue task claim export": "Get the worktree and instructions of the task named export",
    'segue task done export --note "Added export_csv"': "Hand in the work",
    "segue task release export": "Leave the task to an agent",
}

run = options.run_action


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue task`."""
    actions = options.Actions(parser)
    claim = actions.add("claim", _claim, "make the task's worktree, and print what to do there")
    claim.add_argument("--agent", metavar="TOOL", help="who does it (default: the calling tool, or the orchestrator)")

    done = actions.add("done", _done, "have the work checked, reviewed and merged into the run; exit 1 if it fails")
    done.add_argument("--note", metavar="TEXT", default="", help="what you did or found, for the tasks that follow")

    release = actions.add("release", _release, "give the task back, with its files, for segue go to finish")

    for action in (claim, done, release):
        action.add_argument("id", metavar="TASK", help="the task's id in the plan")
        options.add_session_id(action)


def _claim(args: argparse.Namespace) -> Result:
    claim = task_claim(args.id, agent=args.agent, session_id=args.session_id)
    return _claim_result(claim, is_ok=claim.task.stage in ("building", "done"))


def _done(args: argparse.Namespace) -> Result:
    claim = task_done(args.id, args.note, session_id=args.session_id)
    return _claim_result(claim, is_ok=claim.task.stage == "done")


def _release(args: argparse.Namespace) -> Result:
    released = task_release(args.id, session_id=args.session_id)
    return Result(released, [f"{args.id} is free for segue go."])


def _claim_result(claim: Claim, is_ok: bool) -> Result:
    """Report the instructions if work remains, or else how the task ended."""
    task = claim.task
    if claim.instructions:
        lines = [f"Work in {task.worktree}\n", claim.instructions, f"\nThen run: segue task done {task.id} --note TEXT"]
    else:
        lines = [f"{task.id} is {task.stage}. {task.reason}".strip(), *run_report.details(task)]
    return Result(claim, lines, claim.warnings, status=0 if is_ok else 1)
