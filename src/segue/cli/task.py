"""Do a plan's task yourself, or with your own sub-agents. It is checked and reviewed like any other."""

import argparse

from segue.cli import options, runs
from segue.cli.output import Result
from segue.work.running.claims import Claim, task_claim, task_done, task_release


def configure(parser: argparse.ArgumentParser) -> None:
    action = options.actions_of(parser)
    claim = action("claim", _claim, "make the task's worktree, and print what is to be done there")
    claim.add_argument("--agent", metavar="T", help="who does it (default: the calling tool, else the orchestrator)")
    done = action("done", _done, "have the work checked, reviewed and merged into the run; exits 1 unless it passes")
    done.add_argument("--note", metavar="TEXT", default="", help="what you did or found, for the tasks that need it")
    release = action("release", _release, "give it back, with its files, for segue go to finish")
    for each in (claim, done, release):
        each.add_argument("id", metavar="ID", help="the task's id in the plan")
        options.add_session_id(each)


def run(args: argparse.Namespace) -> Result:
    result: Result = args.action(args)
    return result


def _claim(args: argparse.Namespace) -> Result:
    claim = task_claim(args.id, agent=args.agent, session_id=args.session_id)
    return _result(claim, is_well=claim.task.stage in ("building", "done"))


def _done(args: argparse.Namespace) -> Result:
    claim = task_done(args.id, args.note, session_id=args.session_id)
    return _result(claim, is_well=claim.task.stage == "done")


def _release(args: argparse.Namespace) -> Result:
    return Result(task_release(args.id, session_id=args.session_id), [f"{args.id} is free for segue go."])


def _result(claim: Claim, is_well: bool) -> Result:
    task = claim.task
    if claim.instructions:
        lines = [f"Work in {task.worktree}\n", claim.instructions, f"\nThen run: segue task done {task.id} --note TEXT"]
    else:
        lines = [f"{task.id} is {task.stage}. {task.reason}".strip(), *list(runs.details(task))[1:]]
    return Result(claim, lines, claim.warnings, status=int(not is_well))
