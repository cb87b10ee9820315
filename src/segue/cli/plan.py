"""Write or check a plan of tasks for segue go, or file the issues that a document lists."""

import argparse

from segue.cli import options
from segue.cli.output import Result, table
from segue.work.plan import plan_check
from segue.work.requirements import plan_issues
from segue.work.skeleton import plan_new

EXAMPLES = {
    "segue plan new --type feature": "Write a plan to fill in",
    "segue plan check": "Check the plan, and see which tasks run together",
    "segue plan issues docs/export.md --apply": "File the issues that a document lists",
}

run = options.run_action


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the actions of `segue plan`."""
    actions = options.Actions(parser)
    new = actions.add("new", _new, "write a plan for you to fill in, as .segue/plan.toml")
    new.add_argument("--type", metavar="TYPE", help="housekeeping, feature or deep (default: the session's type)")
    new.add_argument("--replace", action="store_true", help="move an unfinished plan to .segue/plans first")

    check = actions.add("check", _check, "check a plan for cycles, unknown ids and overlapping scopes; show its waves")
    check.add_argument("plan", metavar="PLAN", nargs="?", help="the file (default: .segue/plan.toml, or plan.toml)")

    issues = actions.add("issues", _issues, "file one issue for each ### heading under a document's ## Issues")
    issues.add_argument("file", metavar="FILE", help="a requirements document in Markdown")
    options.add_apply(issues)


def _new(args: argparse.Namespace) -> Result:
    skeleton = plan_new(args.type, replace=args.replace)
    lines = []
    if skeleton.shelved:
        lines.append(f"The plan that was there is now {skeleton.shelved}")
    lines.append(f"Wrote a {skeleton.type} plan. Fill in {skeleton.path}, then run: segue plan check")
    return Result(skeleton, lines)


def _issues(args: argparse.Namespace) -> Result:
    filing = plan_issues(args.file, apply=args.apply)
    rows = [(issue.url or "would file", issue.title, issue.remark()) for issue in filing.issues]
    lines = list(table(rows))
    if not filing.applied:
        lines.append("Nothing was filed. To do it, add --apply.")
    return Result(filing, lines)


def _check(args: argparse.Namespace) -> Result:
    plan = plan_check(args.plan)
    rows = []
    for number, wave in enumerate(plan.waves, start=1):
        for position, task in enumerate(wave):
            label = f"Wave {number} ({task.role})" if position == 0 else ""
            after = f"after {', '.join(task.depends_on)}" if task.depends_on else ""
            scope = ", ".join(task.scope) or "reads only"
            rows.append((label, f"{_connector(position, len(wave))} {task.id}", after, scope))
    return Result(plan, table(rows), plan.warnings)


def _connector(position: int, wave_size: int) -> str:
    """Return the line that joins a task to the others of its wave."""
    if wave_size == 1:
        return "──"
    if position == 0:
        return "┬─"
    return "└─" if position == wave_size - 1 else "├─"
