"""Write a skeleton of a plan for the session's type, and put an old plan away."""

import time
from pathlib import Path
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.files import write_new
from segue.core.git import is_ancestor
from segue.core.workcopy import WorkCopy, state_file
from segue.session.journal import Journal, journal_of, session_type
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
# The tasks of each type of session
SKELETONS = {
    "housekeeping": ["upkeep"],
    "feature": ["build", "test", "docs"],
    "deep": ["study", "build", "polish", "test", "docs"],
}


class Skeleton(NamedTuple):
    """A new plan file. `shelved` is where the previous plan was moved to, if there was one."""

    path: str
    type: str
    text: str
    shelved: str | None


def plan_new(type: str | None = None, *, replace: bool = False, cwd: Folder = None) -> Skeleton:
    """Write a skeleton to `.segue/plan.toml`, for `type` or else the current session's type.

    A finished plan that is already there moves to `.segue/plans/`. Any other plan raises `plan_exists`, unless
    `replace` is set, which moves that plan too.
    """
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    lease = read_lease(workcopy)
    journal = journal_of(workcopy, lease) if lease and lease.is_live() else None
    default_type = journal.type if journal else "feature"
    kind = session_type(type or default_type)

    path = state_file(workcopy.root, FILE, create=True)
    text = _skeleton_text(kind)
    with state.run_lock(workcopy):
        if is_untouched(workcopy):
            path.unlink()
        if path.exists() and not replace and not _is_finished(workcopy, path, journal):
            hint = "Edit it, resume it with segue go, or put it away with: segue plan new --replace"
            raise SegueError("plan_exists", f"{path} has a plan that is not finished, or not merged.", hint)
        shelved = shelve(workcopy)
        write_new(path, [text.encode()])
    return Skeleton(path=str(path), type=kind, text=text, shelved=str(shelved) if shelved else None)


def is_untouched(workcopy: WorkCopy) -> bool:
    """Say whether `.segue/plan.toml` is a skeleton that nobody has edited."""
    path = state_file(workcopy.root, FILE)
    skeletons = [_skeleton_text(kind).encode() for kind in SKELETONS]
    return path.is_file() and path.read_bytes() in skeletons


def shelve(workcopy: WorkCopy) -> Path | None:
    """Move `.segue/plan.toml` to `.segue/plans/`, and return its new path, or None if there is no plan.

    The plan's runs are pointed at the new path, so they can still be resumed by id. The caller holds the run's lock.
    """
    path = state_file(workcopy.root, FILE)
    if not path.exists():
        return None
    name = f"{time.strftime('%Y-%m-%d')}-{time.time_ns():x}.toml"
    new_path = state_file(workcopy.root, f"{state.SHELF}/{name}", create=True)
    for run in state.runs_of_plan(workcopy, str(path)):
        run.plan = str(new_path)
        state.save(workcopy, run)
    return path.rename(new_path)


def _is_finished(workcopy: WorkCopy, path: Path, journal: Journal | None) -> bool:
    """Say whether a run of this plan is done, and is either merged or due to be merged when the session closes."""
    for run in state.runs_of_plan(workcopy, str(path)):
        if run.status != "done":
            continue
        is_this_sessions = journal and journal.is_among(run.sessions)
        if is_this_sessions or is_ancestor(workcopy.root, run.tip, "HEAD"):
            return True
    return False


def _skeleton_text(kind: str) -> str:
    names = SKELETONS[kind]
    text = HEADING
    for name in names:
        text += f'\n[[task]]\nid = "{name}"\n{TASKS[name]}'
        if name == "build" and "study" in names:
            text += 'depends_on = ["study"]\n'
    return text
