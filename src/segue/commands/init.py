"""Write a repository's `segue.toml`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import ParseError

from segue.commands.detection import detect_gate, detect_setup
from segue.commands.gate_checks import gate_problems, uncopied_files_advice
from segue.context.policy import ContextPolicy, alias_of, context_policy
from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.settings import VERSION, Settings
from segue.core.workcopy import PROJECT_FILE, WorkCopy
from segue.session.markdown_settings import session_config
from segue.session.participants import Participant, participant_named, selection
from segue.session.roles import decide
from segue.session.settings import SessionSettings, session_settings
from segue.work.settings import run_settings

TEMPLATE = f"# Agents' mail, checkpoints and the command guard are on wherever this file is.\nversion = {VERSION}\n"
NEW_FILE_MODE = 0o644
NO_GATE_WARNING = (
    "No test, lint or type-check command was found, so nothing will check an agent's work. "
    'Add a [gate] table to segue.toml, with a line such as: test = "make test"'
)
NEXT_STEPS = [
    f"Commit {PROJECT_FILE}.",
    "Add Segue to the tools: segue install --apply",
    "Check the set-up: segue doctor",
    'Give an agent a task: segue run "TASK" --pr',
    "Or have an agent lead a whole session: segue session start",
]
CONTEXT_STEPS = [
    f"Commit {PROJECT_FILE}.",
    "Connect on each machine: segue context connect PROVIDER --allow A,B",
    "Select a work item: segue session start --work-item KEY",
]
NO_CONTEXT_STEPS = [
    f"Commit {PROJECT_FILE}.",
    "The connection stays until: segue context disconnect --connection ALIAS",
]


class RemovedReviewer(NamedTuple):
    """A reviewer that is no longer a participant."""

    name: str
    merge_authority: bool


class Initialized(NamedTuple):
    """The result of `init`. `text` is the file's new content, and `gate` has the repository's checks by name."""

    applied: bool
    path: str
    changed: bool
    participants: list[str]
    gate: dict[str, str]
    removed_reviewers: list[RemovedReviewer]
    text: str
    next_steps: list[str]
    context: ContextPolicy | None = None
    warnings: Sequence[str] = ()


def init(
    participants: Sequence[str] | None = None,
    *,
    context_connection: str | None = None,
    context_required: bool | None = None,
    without_context: bool = False,
    apply: bool = False,
    cwd: str | os.PathLike[str] | None = None,
) -> Initialized:
    """Write the participants and the detected gate to `segue.toml`. Without `apply`, only return a preview.

    The default participants are the saved ones, or else claude and codex. The rest of the file is kept. Given a
    context argument and no participants, change only the context policy.
    """
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    saved = session_settings(workcopy)
    copy_files = run_settings(workcopy).copy_files
    chosen = saved.participants if participants is None else selection(participants)
    old_text = workcopy.settings_file().read_bytes().decode("utf-8-sig") if workcopy.is_set_up() else None
    starting_text = TEMPLATE if old_text is None else old_text
    document = _parse(starting_text, workcopy)
    had_participants = old_text is not None or "participants" in session_config(workcopy.root)
    removed = _removed_reviewers(saved, chosen) if had_participants and participants is not None else []

    is_about_context = without_context or context_connection is not None or context_required is not None
    added_checks = {}
    warnings = []
    steps = NO_CONTEXT_STEPS if without_context else CONTEXT_STEPS
    if participants is not None or not is_about_context:
        _keep_only(document.setdefault("participants", tomlkit.array()), chosen, add=True)
        if participants is not None:
            _keep_only(document.get("merge_authority", []), chosen)
        added_checks = _add_gate(document, workcopy, saved)
        if added_checks:
            _add_setup(document, workcopy)
        warnings = _gate_warnings(document, workcopy, added_checks | saved.gate, copy_files)
        steps = NEXT_STEPS
    if is_about_context:
        _set_context(document, context_connection, context_required, without_context)

    text = tomlkit.dumps(document)
    path = workcopy.root / PROJECT_FILE
    policy = context_policy(Settings(path, document.unwrap(), source=text))
    if "\r\n" in starting_text:
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    is_changed = text != starting_text
    if apply and is_changed:
        _save(path, text)
    return Initialized(
        applied=apply,
        path=str(path),
        changed=is_changed,
        participants=[participant.name for participant in chosen],
        gate=added_checks | saved.gate,
        removed_reviewers=removed,
        text=text,
        next_steps=steps,
        context=policy,
        warnings=warnings,
    )


def _parse(text: str, workcopy: WorkCopy) -> Any:
    try:
        return tomlkit.parse(text)
    except ParseError as error:
        message = f"{workcopy.settings_file()}: {error}"
        raise SegueError("invalid_settings", message, "Save it with LF line ends.") from None


def _add_gate(document: Any, workcopy: WorkCopy, saved: SessionSettings) -> dict[str, str]:
    """Add a [gate] table with the detected commands, and return them. An existing table is the user's to edit."""
    if "gate" in document:
        return {}
    detected = detect_gate(workcopy.root)
    added = {check: command for check, command in detected.items() if check not in saved.gate}
    if added:
        document["gate"] = added
    return added


def _add_setup(document: Any, workcopy: WorkCopy) -> None:
    """Add a set-up command if worktrees need one, and the user has not chosen one."""
    setup = detect_setup(workcopy.root)
    if setup and "setup" not in document.get("run", {}):
        document.setdefault("run", {})
        document["run"]["setup"] = setup


def _gate_warnings(document: Any, workcopy: WorkCopy, gate: dict[str, str], copy_files: tuple[str, ...]) -> list[str]:
    """Say that there are no commands or which of them cannot start, and which ignored files a worktree would lack."""
    setup = str(document.get("run", {}).get("setup", ""))
    problems = gate_problems(workcopy.root, gate, setup)
    warnings = [f"{problem.detail} {problem.fix}" for problem in problems if problem.is_certain]
    if not gate:
        warnings.append(NO_GATE_WARNING)
    advice = uncopied_files_advice(workcopy.root, copy_files)
    return [*warnings, advice] if advice else warnings


def _set_context(document: Any, connection: str | None, required: bool | None, without: bool) -> None:
    """Update the [context] table, or remove it if `without` is set."""
    if without:
        if connection is not None or required is not None:
            raise SegueError("usage", "--without-context goes with no other choice about context.", "Give it alone.")
        document.pop("context", None)
        return
    if connection is None and "connection" not in document.get("context", {}):
        raise SegueError("usage", "This repository names no connection.", "Add --context-connection ALIAS.")
    document.setdefault("context", {})
    if connection is not None:
        document["context"]["connection"] = alias_of(connection)
    if required is not None or "required" not in document["context"]:
        document["context"]["required"] = bool(required)


def _save(path: Path, text: str) -> None:
    """Write the file, following a link and keeping the file's mode."""
    mode = path.stat().st_mode if path.exists() else NEW_FILE_MODE
    if path.is_symlink() and not path.exists():  # or a cloned link could make Segue create a file anywhere
        raise SegueError("unsafe_path", f"{path} is a link to nothing.", "Remove it.")
    target = path.resolve()
    write_atomically(target, [text.encode()])
    target.chmod(mode)


def _keep_only(names: list[str], chosen: list[Participant], add: bool = False) -> None:
    """Remove the names that are not chosen, one at a time so that comments stay. With `add`, add missing names."""
    for name in [name for name in names if participant_named(name) not in chosen]:
        names.remove(name)
    if add:
        listed = [participant_named(name) for name in names]
        names.extend(participant.name for participant in chosen if participant not in listed)


def _removed_reviewers(saved: SessionSettings, chosen: list[Participant]) -> list[RemovedReviewer]:
    """Return the eligible reviewers that the new selection leaves out."""
    with_authority = [participant_named(name) for name in sorted(saved.policy.merge_authority)]
    removed = []
    for participant in dict.fromkeys([*saved.participants, *with_authority]):
        decision = decide(participant, "reviewer", saved.policy)
        if participant not in chosen and decision.status == "eligible":
            removed.append(RemovedReviewer(name=participant.name, merge_authority=decision.merge_authority))
    return removed
