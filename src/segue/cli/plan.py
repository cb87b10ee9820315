"""Write or check a plan of tasks for segue go, or file the issues that a document lists."""

import argparse

from segue.cli import options
from segue.cli.output import Result, table
from segue.work.plan import plan_check
from segue.work.requirements import plan_issues
from segue.work.skeleton import plan_new


def configure(parser: argparse.ArgumentParser) -> None:
    action = options.actions_of(parser)
    new = action("new", _new, "write a skeleton for the session's type, as .segue/plan.toml")
    new.add_argument("--type", metavar="TYPE", help="housekeeping, feature or deep (default: the session's)")
    new.add_argument("--replace", action="store_true", help="put an unfinished plan away, in .segue/plans")
    check = action("check", _check, "refuse cycles, unknown ids and overlapping scopes; draw the waves")
    check.add_argument("plan", metavar="PLAN", nargs="?", help="default: .segue/plan.toml, else plan.toml")
    issues = action("issues", _issues, "file each ### heading under a document's ## Issues, once")
    issues.add_argument("file", metavar="FILE", help="a requirements document in Markdown")
    options.add_apply(issues)


def run(args: argparse.Namespace) -> Result:
    result: Result = args.action(args)
    return result


def _new(args: argparse.Namespace) -> Result:
    it = plan_new(args.type, replace=args.replace)
    shelved = [f"The plan that was there is now {it.shelved}"] * bool(it.shelved)
    return Result(it, [*shelved, f"Wrote a {it.type} plan. Fill in {it.path}, then run: segue plan check"])


def _issues(args: argparse.Namespace) -> Result:
    it = plan_issues(args.file, apply=args.apply)
    rows = [(each.url or "would file", each.title, each.remark()) for each in it.issues]
    return Result(it, [*table(rows), *["Nothing was filed. To do it, add --apply."] * (not it.applied)])


def _check(args: argparse.Namespace) -> Result:
    plan, rows = plan_check(args.plan), []
    for number, wave in enumerate(plan.waves, 1):
        for task in wave:
            label = f"Wave {number} ({task.role})" if task is wave[0] else ""
            twig = "──" if len(wave) == 1 else "┬─" if task is wave[0] else "└─" if task is wave[-1] else "├─"
            after = f"after {', '.join(task.depends_on)}" if task.depends_on else ""
            rows.append((label, f"{twig} {task.id}", after, ", ".join(task.scope) or "reads only"))
    return Result(plan, table(rows))
