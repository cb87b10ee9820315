"""Start a plan for the session's type, and put an old one away."""

import time
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.files import write_new
from segue.core.git import is_ancestor
from segue.core.workcopy import WorkCopy, state_file
from segue.session.journal import journal_of, session_type
from segue.session.lease import Folder, read_lease
from segue.work.plan import VERSION
from segue.work.running import state

FILE = "plan.toml"
HEADING = f"""\
# Fill in each prompt and scope. Add tasks, and delete those that you do not need. Then run: segue plan check
# A builder knows only what its task says, and the first line of a prompt becomes its commit's subject.
# Tasks of one role run side by side, so their scopes must not overlap. A task may also have:
#   issue = 12 (which it solves)   depends_on = ["ID"]   type = "fix"   builder = "codex"
#   agent = "implementer", "tester", "ui", "database" or "security-review"
version = {VERSION}
"""
WORK = 'prompt = ""\nacceptance = []\nscope = []  # such as "src/orders/" or "tests/**/test_export*.py"\n'
TASKS = {
    "upkeep": f'# One piece of upkeep: documents, CI, dependencies.\ntype = "chore"\n{WORK}',
    "study": '# What must be found out first. It changes nothing.\nrole = "discovery"\nprompt = ""\n',
    "build": f'# The critical path.\nagent = "implementer"\n{WORK}',
    "polish": f'# Edge cases, and joining the parts.\nrole = "polish"\nagent = "implementer"\n{WORK}',
    "test": f'# The gaps in the tests.\nrole = "quality"\nagent = "tester"\n{WORK}',
    "docs": f'# The documents that the work outdates.\nrole = "finalization"\n{WORK}',
}
SKELETONS = {
    "housekeeping": ["upkeep"],
    "feature": ["build", "test", "docs"],
    "deep": ["study", "build", "polish", "test", "docs"],
}


class Skeleton(NamedTuple):
    """`shelved` is where the plan that was there before is now."""

    path: str
    type: str
    text: str
    shelved: str | None


def plan_new(type: str | None = None, *, replace: bool = False, cwd: Folder = None) -> Skeleton:
    """Write `.segue/plan.toml`. A plan there that is not finished is put away only with `replace`."""
    (workcopy := WorkCopy.at(cwd)).require_git()
    journal = journal_of(workcopy, lease) if (lease := read_lease(workcopy)) and lease.is_live() else None
    kind = session_type(type or (journal.type if journal else "feature"))
    path, text = state_file(workcopy.root, FILE, create=True), _text(kind)
    with state.run_lock(workcopy):
        if is_untouched(workcopy):
            path.unlink()
        done = (run for run in state.every_run(workcopy) if run.plan == str(path) and run.status == "done")
        is_safe = any(
            (journal and journal.is_among(run.sessions)) or is_ancestor(workcopy.root, run.tip, "HEAD") for run in done
        )
        if path.exists() and not (replace or is_safe):
            hint = "Edit it, carry it on with segue go, or put it away with: segue plan new --replace"
            raise SegueError("plan_exists", f"{path} has a plan that is not finished, or not merged.", hint)
        shelved = shelve(workcopy)
        write_new(path, [text.encode()])
    return Skeleton(str(path), kind, text, str(shelved) if shelved else None)


def is_untouched(workcopy: WorkCopy) -> bool:
    path = state_file(workcopy.root, FILE)
    return path.is_file() and path.read_bytes() in (_text(each).encode() for each in SKELETONS)


def shelve(workcopy: WorkCopy) -> Path | None:
    """Its runs follow it, so they can still be taken up by id. The caller holds the run's lock."""
    if not (path := state_file(workcopy.root, FILE)).exists():
        return None
    shelf = state_file(workcopy.root, f"{state.SHELF}/{time.strftime('%Y-%m-%d')}-{time.time_ns():x}.toml", create=True)
    for run in (each for each in state.every_run(workcopy) if each.plan == str(path)):
        run.plan = str(shelf)
        state.save(workcopy, run)
    return path.rename(shelf)


def _text(kind: str) -> str:
    names = SKELETONS[kind]
    after = {"build": 'depends_on = ["study"]\n'} if "study" in names else {}
    return HEADING + "".join(f'\n[[task]]\nid = "{name}"\n{TASKS[name]}{after.get(name, "")}' for name in names)
