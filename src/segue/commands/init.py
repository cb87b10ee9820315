"""Write a repository's `segue.toml`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import ParseError

from segue.commands.detection import detect_gate
from segue.context.policy import ContextPolicy, alias_of, context_policy
from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.settings import VERSION, Settings
from segue.core.workcopy import PROJECT_FILE, WorkCopy
from segue.session.markdown_settings import session_config
from segue.session.participants import Participant, participant_named, selection
from segue.session.roles import decide
from segue.session.settings import SessionSettings, session_settings

TEMPLATE = f"# Agents' mail, checkpoints and the command guard are on wherever this file is.\nversion = {VERSION}\n"
NEXT_STEPS = [
    f"Commit {PROJECT_FILE}.",
    "Wire the tools: segue install --apply",
    "Check the set-up: segue doctor",
    "Have an agent lead: segue session start",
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
    name: str
    merge_authority: bool


class Initialized(NamedTuple):
    """`text` is the file as it is to be. `gate` has the repository's checks, by name."""

    applied: bool
    path: str
    changed: bool
    participants: list[str]
    gate: dict[str, str]
    removed_reviewers: list[RemovedReviewer]
    text: str
    next_steps: list[str]
    context: ContextPolicy | None = None


def init(
    participants: Sequence[str] | None = None,
    *,
    context_connection: str | None = None,
    context_required: bool | None = None,
    without_context: bool = False,
    apply: bool = False,
    cwd: str | os.PathLike[str] | None = None,
) -> Initialized:
    """Name the participants: these, else the saved ones, else the default. The rest of the file stays as it is.

    Given a choice about context and no participants, it changes that policy alone.
    """
    workcopy = WorkCopy.at(cwd)
    workcopy.require_git()
    saved = session_settings(workcopy)
    chosen = saved.participants if participants is None else selection(participants)
    before = workcopy.settings_file().read_bytes().decode("utf-8-sig") if workcopy.is_set_up() else None
    try:
        document: Any = tomlkit.parse(TEMPLATE if before is None else before)
    except ParseError as error:
        raise SegueError(
            "invalid_settings", f"{workcopy.settings_file()}: {error}", "Save it with LF line ends."
        ) from None
    was_chosen = before is not None or "participants" in session_config(workcopy.root)
    removed = _removed(saved, chosen) if was_chosen and participants is not None else []

    is_about_context = without_context or context_connection is not None or context_required is not None
    new, steps = {}, NO_CONTEXT_STEPS if without_context else CONTEXT_STEPS
    if participants is not None or not is_about_context:
        _keep_only(document.setdefault("participants", tomlkit.array()), chosen, add=True)
        if participants is not None:
            _keep_only(document.get("merge_authority", []), chosen)
        new, steps = _add_gate(document, workcopy, saved), NEXT_STEPS
    if is_about_context:
        _set_context(document, context_connection, context_required, without_context)
    text, path = tomlkit.dumps(document), workcopy.root / PROJECT_FILE
    policy = context_policy(Settings(path, document.unwrap(), source=text))
    if before and "\r\n" in before:
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    is_changed = text != (TEMPLATE if before is None else before)
    if apply and is_changed:
        _save(path, text)
    names = [each.name for each in chosen]
    return Initialized(apply, str(path), is_changed, names, new | saved.gate, removed, text, steps, policy)


def _add_gate(document: Any, workcopy: WorkCopy, saved: SessionSettings) -> dict[str, str]:
    detected = {} if "gate" in document else detect_gate(workcopy.root)  # once there, that table is the user's
    if new := {check: command for check, command in detected.items() if check not in saved.gate}:
        document["gate"] = new
    return new


def _set_context(document: Any, connection: str | None, required: bool | None, without: bool) -> None:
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
    """Through a link, and with the mode that the file had."""
    mode = path.stat().st_mode if path.exists() else 0o644
    if path.is_symlink() and not path.exists():  # a clone could have Segue make a file anywhere
        raise SegueError("unsafe_path", f"{path} is a link to nothing.", "Remove it.")
    write_atomically(target := path.resolve(), [text.encode()])
    target.chmod(mode)


def _keep_only(names: list[str], chosen: list[Participant], add: bool = False) -> None:
    """Item by item, so that the comments on the others stay."""
    for name in [name for name in names if participant_named(name) not in chosen]:
        names.remove(name)
    if add:
        there = [participant_named(name) for name in names]
        names.extend(each.name for each in chosen if each not in there)


def _removed(saved: SessionSettings, chosen: list[Participant]) -> list[RemovedReviewer]:
    gating = map(participant_named, sorted(saved.policy.merge_authority))
    gone = [each for each in dict.fromkeys([*saved.participants, *gating]) if each not in chosen]
    decisions = {each.name: decide(each, "reviewer", saved.policy) for each in gone}
    return [RemovedReviewer(name, it.merge_authority) for name, it in decisions.items() if it.status == "eligible"]
