"""A plan of tasks, and the waves that they fall into."""

import os
import re
import shlex
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

from segue.conversation.private import withheld
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError, suggestion
from segue.core.settings import Settings, load
from segue.core.terminal import one_line
from segue.core.workcopy import FOLDER, WorkCopy
from segue.guard.scope import EVERYTHING, overlap
from segue.session.lease import Folder
from segue.session.participants import participant_named

VERSION = 1
ROLES = ("discovery", "core", "polish", "quality", "finalization")
FILES = (f"{FOLDER}/plan.toml", "plan.toml")
TEXTS = ("id", "prompt", "role", "builder", "model", "agent", "type", "issue")
LISTS = ("acceptance", "scope", "depends_on", "deny")
TYPES = ("feat", "fix", "refactor", "perf", "test", "docs", "build", "ci", "style", "chore", "revert")
ROLE_TYPES = {"polish": "fix", "quality": "test", "finalization": "docs"}
MAX_SUBJECT = 72
MAX_TASKS, MAX_PATTERNS = 200, 200
NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}"


class Task(NamedTuple):
    """`type` is that of its commits, and `issue` the number or key of the one that it solves."""

    id: str
    prompt: str
    role: str = "core"
    acceptance: tuple[str, ...] = ()
    scope: tuple[str, ...] = EVERYTHING
    depends_on: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    builder: str | None = None
    model: str | None = None
    agent: str | None = None
    type: str | None = None
    issue: str | None = None

    def is_read_only(self) -> bool:
        """Say whether the task may change no file, as a discovery task."""
        return not self.scope

    def is_bounded(self) -> bool:
        """Say whether the task's scope is less than the whole repository."""
        return self.scope != EVERYTHING

    def title(self) -> str:
        return one_line(Redactor(os.environ).text(self.prompt.strip().partition("\n")[0]))

    def subject(self) -> str:
        """Its title, as a Conventional Commit's."""
        title = self.title().rstrip(".")
        if not is_conventional(title):
            title = title[0].lower() + title[1:] if title[1:2].islower() else title
            title = f"{self.type or ROLE_TYPES.get(self.role, 'feat')}: {title}"
        return title[:72].rstrip()


class Plan(NamedTuple):
    path: str | None
    waves: list[list[Task]]


def plan_check(plan: str | os.PathLike[str] | None = None, *, cwd: Folder = None) -> Plan:
    """The plan in this file (by default `.segue/plan.toml`, else `plan.toml`), if it can be run."""
    root = WorkCopy.at(cwd).root
    path = Path(cwd or ".", os.path.expanduser(plan)).resolve() if plan else default_plan(root)
    if not (path and path.is_file()):
        hint = "Name a plan's TOML file, or write one with: segue plan new"
        raise SegueError("not_found", f"There is no plan at {path or ' or '.join(FILES)}.", hint)
    try:
        return Plan(str(path), waves_of(_tasks(load(path), root)))
    except SegueError as error:
        raise SegueError("invalid_plan", error.message, error.hint) from None


def is_conventional(message: str) -> bool:
    return bool(re.match(rf"({'|'.join(TYPES)})(\([^()\n]+\))?!?: \S", message))


def issue_named(typed: str) -> str:
    if not re.fullmatch(r"([A-Z][A-Z0-9_]{0,30}-)?[1-9][0-9]{0,9}", name := typed.strip().removeprefix("#").upper()):
        raise SegueError("usage", f"{typed} is not an issue's number or key.", 'Write it as in 12, or "SHOP-12".')
    return name


def default_plan(root: Path) -> Path | None:
    return next((root / name for name in FILES if (root / name).is_file()), None)


def scope_of(patterns: list[str], root: Path, folder: Path | None = None) -> tuple[str, ...]:
    """Patterns as people type them, in `folder`. A folder's name stands for all that is in it."""
    if len(patterns) > MAX_PATTERNS or any(len(each) > 500 for each in patterns):
        raise SegueError("invalid_plan", f"A scope has at most {MAX_PATTERNS} patterns of 500 characters.", "Use *.")
    return tuple(_pattern(each, root, folder or root) for each in patterns)


def _pattern(typed: str, root: Path, folder: Path) -> str:
    text = typed.strip().replace("\\", "/")
    path = os.path.relpath(folder / text, root)
    if not text or text.startswith(("~/", "!")) or text[1:3] == ":/" or path.split("/")[0] == "..":
        raise SegueError("invalid_plan", f"{typed!r} cannot be a scope.", "Give a path within the repository.")
    if re.search(r"[,?]|\*[^/]*\[", text) and not os.path.lexists(root / path):
        hint = "List each pattern by itself. Only * and ** are wildcards."
        raise SegueError("invalid_plan", f"The scope {typed} has a comma, a ? or a set of letters.", hint)
    may_be_a_folder = not (os.path.isfile(root / path) or re.search(r".\.|\*", os.path.basename(path)))
    return f"{path}/" if text.endswith("/") or os.path.isdir(root / path) or may_be_a_folder else path


def waves_of(tasks: list[Task]) -> list[list[Task]]:
    """A task comes after those that it depends on, and after every task of an earlier role."""
    by_id = {task.id: task for task in tasks}
    _check_dependencies(tasks, by_id)
    waves: list[list[Task]] = []
    for role in ROLES:
        left = [task for task in tasks if task.role == role]
        while left:
            waiting = {task.id for task in left}
            waves.append([task for task in left if waiting.isdisjoint(task.depends_on)])
            left = [task for task in left if not waiting.isdisjoint(task.depends_on)]
    for one, other in (pair for wave in waves for pair in combinations(wave, 2)):
        if shared := next((pair for pair in product(one.scope, other.scope) if overlap(*pair)), None):
            message = f"{one.id} and {other.id} are in one wave, and their scopes overlap: {' and '.join(shared)}."
            hint = "Give each a scope of its own (with none, it is **), or make one depend on the other."
            raise SegueError("invalid_plan", message, hint)
    return waves


def _check_dependencies(tasks: list[Task], by_id: dict[str, Task]) -> None:
    for task, id in [(each, needed) for each in tasks for needed in each.depends_on]:
        if id not in by_id:
            raise SegueError("invalid_plan", f"{task.id} depends on {id}, which is no task.", suggestion(id, [*by_id]))
        if ROLES.index(by_id[id].role) > ROLES.index(task.role):
            message = f"{task.id} ({task.role}) depends on {id}, whose role ({by_id[id].role}) comes later."
            raise SegueError("invalid_plan", message, f"The roles run in this order: {', '.join(ROLES)}.")
    try:
        TopologicalSorter({task.id: task.depends_on for task in tasks}).prepare()
    except CycleError as error:
        message = f"The dependencies form a cycle: {' -> '.join(error.args[1])}."
        raise SegueError("invalid_plan", message, "Remove one of them.") from None


def _tasks(file: Settings, root: Path) -> list[Task]:
    if not isinstance(file.values.get("task", []), list):
        raise file.invalid("task", "is not a list of tables", "Start each task with [[task]].")
    tables = file.checked({"version": int, "task": list}).values.get("task", [])
    if file.values.get("version", VERSION) > VERSION:
        raise file.invalid("version", "is that of a newer Segue", "Upgrade Segue.")
    if not (0 < len(tables) <= MAX_TASKS and all(isinstance(each, dict) for each in tables)):
        raise file.invalid("task", f"must be from 1 to {MAX_TASKS} tables", "Start each task with [[task]].")
    tasks: dict[str, Task] = {}
    for number, values in enumerate(tables):
        listed = {key: [value] if key in LISTS and isinstance(value, str) else value for key, value in values.items()}
        if type(listed.get("issue")) is int:
            listed["issue"] = str(listed["issue"])
        table = Settings(file.path, listed, f"task.{number}.")
        task = _task(table.checked(dict.fromkeys(TEXTS, str) | dict.fromkeys(LISTS, list)), number, root)
        if tasks.setdefault(task.id.lower(), task) is not task:
            raise table.invalid("id", f"repeats {task.id}", "Give each task its own.")
    return list(tasks.values())


def _task(table: Settings, number: int, root: Path) -> Task:
    for key in ("id", "prompt"):
        if not table.values.get(key, "").strip():
            message = f"{table.path}: task number {number + 1} has no {key}."
            raise SegueError("invalid_plan", message, f'Add it, as in: {key} = "..."')
    values: dict[str, Any] = {key: tuple(table.texts(key)) if key in LISTS else it for key, it in table.values.items()}
    task = _tracked(Task(**values), table)
    task = task._replace(prompt=withheld(task.prompt), acceptance=tuple(map(withheld, task.acceptance)))
    for key, name in (("id", task.id), ("agent", task.agent)):
        if name is not None and not re.fullmatch(NAME, name):
            raise table.invalid(key, "is not a plain name", "Use up to 40 letters, digits, - and _.")
    if (role := task.role.strip().lower()) not in ROLES:
        raise table.invalid("role", f"cannot be {task.role}", suggestion(role, list(ROLES)))
    if task.model and not task.builder:
        raise table.invalid("model", "needs a builder", "Name the tool whose model it is.")
    if not task.scope and role != "discovery":
        raise table.invalid("scope", "is empty", "List the files that it may change, or make its role discovery.")
    try:
        list(map(shlex.split, task.deny))
    except ValueError:
        raise table.invalid("deny", "has a quote that is not closed", "Write it as for a shell.") from None
    key = "scope"
    try:
        scope = () if role == "discovery" else scope_of(list(task.scope), root)
        key = "builder"
        return task._replace(role=role, scope=scope, builder=task.builder and participant_named(task.builder).name)
    except SegueError as error:
        raise table.invalid(key, f"is wrong: {error.message.rstrip('.')}", error.hint or "") from None


def _tracked(task: Task, table: Settings) -> Task:
    if (kind := (task.type or "").strip().lower()) and kind not in TYPES:
        raise table.invalid("type", f"cannot be {task.type}", suggestion(kind, list(TYPES)))
    try:
        return task._replace(type=kind or None, issue=issue_named(task.issue) if task.issue else None)
    except SegueError as error:
        raise table.invalid("issue", "is not an issue's number or key", error.hint or "") from None
