"""Record in one real CLI, copy, resume in another, and check what its model is sent. Run it for the whole matrix."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.rig.clis import driver, merged_env
from tests.rig.machine import end_processes, why_unable
from tests.rig.model import Reply, ScriptedModel, assert_in_order
from tests.support import run_json

DRIVERS = sorted(path.stem for path in Path(__file__).parents[1].glob("rig/clis/[a-z]*.py"))
RUNNABLE = [name for name in DRIVERS if not name[-1].isdigit()]  # a driver with a digit is an older major version
OLDER = [route for name in DRIVERS if name not in RUNNABLE for route in ((name, "claude"), ("claude", name))]
EVERY = [(source, target) for source in RUNNABLE for target in RUNNABLE if source != target] + OLDER
SLOW = [name for name in RUNNABLE if driver(name).is_slow]
QUICK = [name for name in RUNNABLE if name not in SLOW]
RING = list(zip(QUICK, QUICK[1:] + QUICK[:1], strict=True)) + OLDER
EXPECTED = [
    ("user_text", "Count the herons"),
    ("assistant_text", "I will count them."),
    ("call", "expr 4100 + 11"),
    ("result", "4111"),
    ("assistant_text", "That many herons."),
    ("user_text", "And the otters, café 项目?"),
    ("call", "expr 7200 + 22"),
    ("result", "7222"),
    ("assistant_text", "That many otters."),
    ("user_text", "Carry on"),
]


def tool_of(agent):
    return agent.name.rstrip("0123456789")


def record(agent):
    agent.model.script(
        Reply("I will count them.", reasoning="Counting is easy.", calls=[agent.shell("expr 4100 + 11")]),
        Reply("That many herons."),
        Reply(calls=[agent.shell("expr 7200 + 22; exit 3")]),
        Reply("That many otters."),
    )
    id = agent.run("Count the herons")
    agent.resume(id, "And the otters, café 项目?")
    return id


def carry(id, source, target):
    made = run_json("copy", id, "--from", tool_of(source), "--to", tool_of(target), env=merged_env(target, source))
    target.resume(made["id"], "Carry on")
    seen = target.model.seen()
    assert_in_order(seen, EXPECTED)
    assert not any("Counting is easy" in item.text for item in seen)


def _from_source(name, targets):
    """One home a source, since two major versions of one tool cannot share one."""
    with tempfile.TemporaryDirectory() as stage, ScriptedModel() as model:
        home, workspace = Path(stage, "home"), Path(stage, "project")
        home.mkdir()
        subprocess.run(["git", "init", "-q", workspace], check=True)
        try:
            id = record(source := driver(name)(home, workspace, model))
            for target in targets:
                model.refusals.clear()
                try:
                    carry(id, source, driver(target)(home, workspace, model))
                    yield target, True
                except Exception as error:
                    print(f"{name} to {target}: {error}", file=sys.stderr)
                    yield target, False
        finally:
            end_processes(home)


def _row(source, targets):
    """Say for each target whether the route from `source` works."""
    results = {}
    if newest := [each for each in targets if each in RUNNABLE]:
        results |= _from_source(source, newest)
    if older := [each for each in targets if each not in RUNNABLE]:
        results |= _from_source(source, older)
    return results


def main(chosen):
    """Try every route, or with `chosen` drivers only the routes to and from those."""
    if unknown := set(chosen) - set(DRIVERS):
        sys.exit(f"There is no driver called {', '.join(sorted(unknown))}. Choose from {', '.join(DRIVERS)}.")
    routes = [route for route in EVERY if not chosen or set(route) & set(chosen)]
    if reason := next(filter(None, map(why_unable, DRIVERS)), None):
        sys.exit(reason)
    os.chdir(tempfile.gettempdir())
    print("from \\ to".ljust(11), *(name.ljust(10) for name in DRIVERS), sep="")
    passed = set()
    targets = [[target for each, target in routes if each == source] for source in DRIVERS]
    with ProcessPoolExecutor() as pool:
        for source, results in zip(DRIVERS, pool.map(_row, DRIVERS, targets), strict=True):
            passed |= {(source, target) for target, ok in results.items() if ok}
            cells = ({True: "ok", False: "FAILED", None: "-"}[results.get(target)].ljust(10) for target in DRIVERS)
            print(source.ljust(11), *cells, sep="", flush=True)
    older_routes = set(routes) & set(OLDER)
    newest_routes = set(routes) - older_routes
    print(f"{len(passed & newest_routes)} of {len(newest_routes)} routes,", end=" ")
    print(f"and {len(passed & older_routes)} of {len(older_routes)} for older versions")
    sys.exit(len(passed) < len(routes))


if __name__ == "__main__":
    main(sys.argv[1:])
