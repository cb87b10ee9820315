"""Run the gate once in a fresh worktree, before any builder starts and any tokens are spent."""

from segue.core.errors import SegueError
from segue.work.agents.supervising import Watch
from segue.work.checking.gate import Check, Gate
from segue.work.environment.commands import could_not_start
from segue.work.running.feed import gate_entry
from segue.work.running.run_context import RunContext
from segue.work.worktree import Worktree

SHOWN_LINES = 6
HOW_TO_FIX = (
    "Install what is missing in your checkout, correct the command under [gate] in segue.toml, or add a setup "
    "command under [run]. If the task is to create that command, set baseline = false under [run]."
)


def check_baseline(context: RunContext, worktree: Worktree, commit: str, watch: Watch) -> None:
    """Run the gate on `commit` unless the run has done so, and warn of the checks that fail already.

    Raises `setup_failed` if a check cannot start, or could test other code than the worktree's.
    """
    run = context.run
    if not (context.settings.baseline and context.gate_commands):
        return
    with context.baseline_lock:  # the other tasks of the wave wait for the result
        if run.baseline:
            return
        context.log(None, "gate", "running once before any change")
        gate = context.worktree_setup.run_gate(worktree, commit, watch)
        context.log(None, "gate", gate_entry(gate))
        for check in gate.checks:
            if could_not_start(check.output):
                raise SegueError("setup_failed", _explain(check))
        run.baseline = gate

    for command in failing_commands(gate):
        context.warn(
            f"`{command}` fails before any change. The run goes on, and a task passes only once that is fixed."
        )


def failing_commands(gate: Gate | None) -> list[str]:
    """Return the commands of a gate's failed checks."""
    checks = gate.checks if gate else []
    return [check.command for check in checks if not check.passed]


def _explain(check: Check) -> str:
    last_lines = "\n".join(check.output.splitlines()[-SHOWN_LINES:])
    problem = f"The {check.name} command, `{check.command}`, cannot start in a fresh worktree."
    return f"{problem} No builder was started.\n{last_lines}\n{HOW_TO_FIX}"
