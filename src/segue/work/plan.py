"""A plan of tasks: read its file, check it, and sort the tasks into waves."""

import os
import re
import shlex
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

from segue.conversation.private import withheld
from segue.conversation.secrets import Redactor
from segue.core.coerce import well_formed
from segue.core.errors import SegueError, suggestion
from segue.core.settings import Settings, load
from segue.core.terminal import one_line
from segue.core.workcopy import FOLDER, WorkCopy
from segue.guard.scope import EVERYTHING, overlap
from segue.session.independence import review_warning
from segue.session.lease import Folder
from segue.session.participants import participant_named
from segue.session.settings import session_settings

VERSION = 1
FILES = (f"{FOLDER}/plan.toml", "plan.toml")
ROLES = ("discovery", "core", "polish", "quality", "finalization")  # in the order in which they run

TEXT_KEYS = ("id", "prompt", "role", "builder", "model", "agent", "type", "issue")
LIST_KEYS = ("acceptance", "scope", "depends_on", "deny")
TASK_KEYS = dict.fromkeys(TEXT_KEYS, str) | dict.fromkeys(LIST_KEYS, list)

# The types of Conventional Commits, and the default type for each role that does not use `feat`
TYPES = ("feat", "fix", "refactor", "perf", "test", "docs", "build", "ci", "style", "chore", "revert")
ROLE_TYPES = {"polish": "fix", "quality": "test", "finalization": "docs"}

MAX_SUBJECT = 72
MAX_TASKS = 200
MAX_PATTERNS = 200
MAX_PATTERN_LENGTH = 500

PLAIN_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}"
ISSUE = r"([A-Z][A-Z0-9_]{0,30}-)?[1-9][0-9]{0,9}"  # 12 or SHOP-12
UNSUPPORTED_GLOB = r"[,?]|\*[^/]*\["  # a.py,b.py or a?.py or *.[ch]
EXTENSION_OR_WILDCARD = r".\.|\*"
# A stop before a capital, unless it ends "e.g." or the like; or a line break, unless the next line is in lower case.
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\.\w\.)(?<!\bvs\.) +(?=[A-Z])|\n(?![ \t]*[a-z])")


class Task(NamedTuple):
    """One builder's work on one branch. The fields are the keys of a `[[task]]` table."""

    id: str
    prompt: str
    role: str = "core"
    acceptance: tuple[str, ...] = ()
    scope: tuple[str, ...] = EVERYTHING
    depends_on: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()  # commands that its builder may not run
    builder: str | None = None
    model: str | None = None
    agent: str | None = None  # the name of an agent definition
    type: str | None = None  # the Conventional Commit type of its commits
    issue: str | None = None  # the number or key of the issue that it solves

    def is_read_only(self) -> bool:
        """Say whether the task may change no file, as is so for a discovery task."""
        return not self.scope

    def is_bounded(self) -> bool:
        """Say whether the task's scope is less than the whole repository."""
        return self.scope != EVERYTHING

    def title(self) -> str:
        """Return the prompt's first line, with secrets redacted."""
        first_line, _, _ = self.prompt.strip().partition("\n")
        return one_line(Redactor(os.environ).text(first_line))

    def sentence(self) -> str:
        """Return the prompt's whole first sentence, without its full stop. The sentence may be wrapped over lines."""
        redacted = Redactor(os.environ).text(self.prompt.strip())
        first_sentence = SENTENCE_END.split(redacted, maxsplit=1)[0]
        return one_line(first_sentence).lstrip("# ").rstrip(".:") or self.title()

    def subject(self) -> str:
        """Return the first sentence as the subject of a Conventional Commit, such as "feat: add CSV export"."""
        subject = self.sentence()
        if not is_conventional(subject):
            commit_type = self.type or ROLE_TYPES.get(self.role, "feat")
            subject = f"{commit_type}: {_uncapitalized(subject)}"
        return shortened_subject(subject)


class Plan(NamedTuple):
    """A checked plan. The tasks of one wave can run side by side. A plan made by `segue run` has no `path`."""

    path: str | None
    waves: list[list[Task]]
    warnings: tuple[str, ...] = ()


def plan_check(plan: str | os.PathLike[str] | None = None, *, cwd: Folder = None) -> Plan:
    """Read and check a plan's file, by default `.segue/plan.toml` or else `plan.toml`, and return its waves.

    Raises `not_found` if there is no such file, and `invalid_plan` if the plan cannot be run.
    """
    workcopy = WorkCopy.at(cwd)
    root = workcopy.root
    path = Path(cwd or ".", os.path.expanduser(plan)).resolve() if plan else default_plan(root)
    if not path or not path.is_file():
        place = path or " or ".join(FILES)
        hint = "Name a plan's TOML file, or write one with: segue plan new"
        raise SegueError("not_found", f"There is no plan at {place}.", hint)
    try:
        tasks = _read_tasks(load(path), root)
        return Plan(path=str(path), waves=waves_of(tasks), warnings=_review_warnings(workcopy, tasks))
    except SegueError as error:
        raise SegueError("invalid_plan", error.message, error.hint) from None


def _review_warnings(workcopy: WorkCopy, tasks: list[Task]) -> tuple[str, ...]:
    """Warn if a builder's work could get no review that counts, and so could not be merged."""
    try:
        settings = session_settings(workcopy)
    except SegueError as error:  # the plan itself is sound
        return (error.message,)
    named = [participant_named(task.builder) for task in tasks if task.builder]
    warning = review_warning([*settings.participants, *named], settings.policy)
    will_write = any(not task.is_read_only() for task in tasks)
    return (warning,) if warning and will_write else ()


def default_plan(root: Path) -> Path | None:
    """Return the plan file that is used when none is named, if there is one."""
    for name in FILES:
        if (root / name).is_file():
            return root / name
    return None


def is_conventional(message: str) -> bool:
    """Say whether a message starts as a Conventional Commit does, such as "fix(cart): round once"."""
    any_type = "|".join(TYPES)
    return bool(re.match(rf"({any_type})(\([^()\n]+\))?!?: \S", message))


def plain_title(typed: str | None) -> str | None:
    """Return a title that the user gave as one line without secrets, or None if it is empty."""
    redacted = Redactor(os.environ).text(well_formed(typed or ""))
    return one_line(redacted).strip() or None


def shortened_subject(subject: str) -> str:
    """Fit a commit's subject into `MAX_SUBJECT` characters. It is cut after a word, and an ellipsis marks the cut."""
    if len(subject) <= MAX_SUBJECT:
        return subject
    start = subject[:MAX_SUBJECT]
    whole_words = start.rpartition(" ")[0]
    kept = whole_words if len(whole_words) > MAX_SUBJECT // 2 else start[:-1]
    return f"{kept.rstrip(',;:')}…"


def issue_named(typed: str) -> str:
    """Return an issue's number or Jira key in its standard form: "#12" becomes "12", and "shop-12" "SHOP-12"."""
    name = typed.strip().removeprefix("#").upper()
    if not re.fullmatch(ISSUE, name):
        raise SegueError("usage", f"{typed} is not an issue's number or key.", 'Write it as in 12, or "SHOP-12".')
    return name


def _uncapitalized(title: str) -> str:
    """Turn "Add export" into "add export", but leave a title such as "CSV export" alone."""
    second_letter = title[1:2]
    return title[0].lower() + title[1:] if second_letter.islower() else title


# Scopes


def scope_of(patterns: list[str], root: Path, folder: Path | None = None) -> tuple[str, ...]:
    """Turn patterns that someone typed in `folder` into patterns from the root. A folder's name gets a final slash."""
    if len(patterns) > MAX_PATTERNS or any(len(pattern) > MAX_PATTERN_LENGTH for pattern in patterns):
        message = f"A scope has at most {MAX_PATTERNS} patterns of {MAX_PATTERN_LENGTH} characters."
        raise SegueError("invalid_plan", message, "Use * to cover several files with one pattern.")
    return tuple(_pattern_from_root(pattern, root, folder or root) for pattern in patterns)


def _pattern_from_root(typed: str, root: Path, folder: Path) -> str:
    text = typed.strip().replace("\\", "/")
    pattern = os.path.relpath(folder / text, root)
    path = root / pattern

    has_drive_letter = text[1:3] == ":/"
    is_outside = pattern == ".." or pattern.startswith("../")
    if not text or text.startswith(("~/", "!")) or has_drive_letter or is_outside:
        raise SegueError("invalid_plan", f"{typed!r} cannot be a scope.", "Give a path within the repository.")
    if re.search(UNSUPPORTED_GLOB, text) and not os.path.lexists(path):
        hint = "List each pattern by itself. Only * and ** are wildcards."
        raise SegueError("invalid_plan", f"The scope {typed} has a comma, a ? or a set of letters.", hint)

    is_folder = text.endswith("/") or os.path.isdir(path)
    # A bare name that does not exist yet may become a folder.
    looks_like_file = os.path.isfile(path) or re.search(EXTENSION_OR_WILDCARD, os.path.basename(pattern))
    return f"{pattern}/" if is_folder or not looks_like_file else pattern


# Waves


def waves_of(tasks: list[Task]) -> list[list[Task]]:
    """Sort tasks into waves. A task comes after its dependencies, and after every task of an earlier role.

    Raises `invalid_plan` if the dependencies cannot be met, or if two tasks of one wave could change the same file.
    """
    _check_dependencies(tasks)
    waves: list[list[Task]] = []
    for role in ROLES:
        remaining = [task for task in tasks if task.role == role]
        while remaining:
            remaining_ids = {task.id for task in remaining}
            wave = [task for task in remaining if remaining_ids.isdisjoint(task.depends_on)]
            waves.append(wave)
            remaining = [task for task in remaining if task not in wave]
    for wave in waves:
        _check_scopes(wave)
    return waves


def _check_dependencies(tasks: list[Task]) -> None:
    by_id = {task.id: task for task in tasks}
    for task in tasks:
        for needed_id in task.depends_on:
            needed = by_id.get(needed_id)
            if not needed:
                message = f"{task.id} depends on {needed_id}, which is not a task."
                raise SegueError("invalid_plan", message, suggestion(needed_id, list(by_id)))
            if ROLES.index(needed.role) > ROLES.index(task.role):
                message = f"{task.id} ({task.role}) depends on {needed.id}, whose role ({needed.role}) comes later."
                raise SegueError("invalid_plan", message, f"The roles run in this order: {', '.join(ROLES)}.")

    try:
        TopologicalSorter({task.id: task.depends_on for task in tasks}).prepare()
    except CycleError as error:
        _, cycle = error.args
        message = f"The dependencies form a cycle: {' -> '.join(cycle)}."
        raise SegueError("invalid_plan", message, "Remove one of them.") from None


def _check_scopes(wave: list[Task]) -> None:
    for first, second in combinations(wave, 2):
        for first_pattern, second_pattern in product(first.scope, second.scope):
            if overlap(first_pattern, second_pattern):
                patterns = f"{first_pattern} and {second_pattern}"
                message = f"{first.id} and {second.id} are in one wave, and their scopes overlap: {patterns}."
                hint = "Give each task a scope of its own (the default is **), or make one depend on the other."
                raise SegueError("invalid_plan", message, hint)


# The plan's file


def _read_tasks(file: Settings, root: Path) -> list[Task]:
    table_hint = "Start each task with [[task]]."
    if not isinstance(file.values.get("task", []), list):
        raise file.invalid("task", "is not a list of tables", table_hint)
    tables = file.checked({"version": int, "task": list}).values.get("task", [])
    if file.values.get("version", VERSION) > VERSION:
        raise file.invalid("version", "is that of a newer Segue", "Upgrade Segue.")
    all_are_tables = all(isinstance(values, dict) for values in tables)
    if not all_are_tables or not 1 <= len(tables) <= MAX_TASKS:
        raise file.invalid("task", f"must be from 1 to {MAX_TASKS} tables", table_hint)

    tasks: dict[str, Task] = {}
    for index, values in enumerate(tables):
        table = Settings(file.path, _without_shorthands(values), f"task.{index}.")
        task = _read_task(table.checked(TASK_KEYS), index + 1, root)
        key = task.id.lower()  # ids become folder names, and some file systems ignore case
        if key in tasks:
            raise table.invalid("id", f"repeats {task.id}", "Give each task its own id.")
        tasks[key] = task
    return list(tasks.values())


def _without_shorthands(values: dict[str, Any]) -> dict[str, Any]:
    """Turn a lone string into a list where a list belongs, and an issue's number into text."""
    expanded = dict(values)
    for key in LIST_KEYS:
        if isinstance(values.get(key), str):
            expanded[key] = [values[key]]
    if type(values.get("issue")) is int:  # not `isinstance`, which would let true pass
        expanded["issue"] = str(values["issue"])
    return expanded


def _read_task(table: Settings, number: int, root: Path) -> Task:
    """Check one `[[task]]` table, and return the task with each value in its standard form."""
    for key in ("id", "prompt"):
        if not table.values.get(key, "").strip():
            message = f"{table.path}: task number {number} has no {key}."
            raise SegueError("invalid_plan", message, f'Add it, as in: {key} = "..."')

    values: dict[str, Any] = {}
    for key, value in table.values.items():
        values[key] = tuple(table.texts(key)) if key in LIST_KEYS else value
    task = Task(**values)
    task = task._replace(
        prompt=withheld(task.prompt),
        acceptance=tuple(withheld(criterion) for criterion in task.acceptance),
        type=_commit_type(task, table),
        issue=_issue(task, table),
        role=_role(task, table),
    )
    _check_task(task, table)
    return task._replace(scope=_scope(task, table, root), builder=_builder(task, table))


def _check_task(task: Task, table: Settings) -> None:
    for key, name in (("id", task.id), ("agent", task.agent)):
        if name is not None and not re.fullmatch(PLAIN_NAME, name):
            raise table.invalid(key, "is not a plain name", "Use up to 40 letters, digits, - and _.")
    if task.model and not task.builder:
        raise table.invalid("model", "needs a builder", "Name the tool whose model it is.")
    if not task.scope and task.role != "discovery":
        raise table.invalid("scope", "is empty", "List the files that it may change, or make its role discovery.")
    for command in task.deny:
        try:
            shlex.split(command)
        except ValueError:
            raise table.invalid("deny", "has a quote that is not closed", "Write it as for a shell.") from None


def _commit_type(task: Task, table: Settings) -> str | None:
    commit_type = (task.type or "").strip().lower()
    if commit_type and commit_type not in TYPES:
        raise table.invalid("type", f"cannot be {task.type}", suggestion(commit_type, list(TYPES)))
    return commit_type or None


def _issue(task: Task, table: Settings) -> str | None:
    try:
        return issue_named(task.issue) if task.issue else None
    except SegueError as error:
        raise table.invalid("issue", "is not an issue's number or key", error.hint or "") from None


def _role(task: Task, table: Settings) -> str:
    role = task.role.strip().lower()
    if role not in ROLES:
        raise table.invalid("role", f"cannot be {task.role}", suggestion(role, list(ROLES)))
    return role


def _scope(task: Task, table: Settings, root: Path) -> tuple[str, ...]:
    if task.role == "discovery":
        return ()
    try:
        return scope_of(list(task.scope), root)
    except SegueError as error:
        raise _at_key(table, "scope", error) from None


def _builder(task: Task, table: Settings) -> str | None:
    try:
        return task.builder and participant_named(task.builder).name
    except SegueError as error:
        raise _at_key(table, "builder", error) from None


def _at_key(table: Settings, key: str, error: SegueError) -> SegueError:
    """Restate an error so that it names the line of the plan that caused it."""
    return table.invalid(key, f"is wrong: {error.message.rstrip('.')}", error.hint or "")
