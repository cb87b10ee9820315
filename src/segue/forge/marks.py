"""Verdicts and input revisions, as they stand in a pull request's comments."""

import tomllib
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from segue.core.errors import SegueError, cause
from segue.core.settings import PROJECT_SECTIONS, Settings
from segue.core.workcopy import PROJECT_FILE
from segue.forge import text
from segue.forge.protocol import Forge, PullRequest
from segue.forge.trust import trust_in


class VerdictMark(msgspec.Struct, frozen=True):
    """A verdict, as hidden in its comment.

    `input` is the revision of the context that the reviewer had, and `built_by` has the builders known at the time.
    The verdict holds only for the branch `base`: against another branch, the same head is another change.
    """

    version: Literal[1]
    head: str
    reviewer: str
    verdict: Literal["pass", "block"]
    advisory: bool
    built_by: list[str]
    input: str | None
    base: str


class InputMark(msgspec.Struct, frozen=True):
    """Which context a review of `head` must have. `revision` is random, and tells nothing of the packet."""

    version: Literal[1]
    head: str
    revision: str
    state: Literal["available", "optional_unavailable", "required_unavailable"]


class Marks(NamedTuple):
    """The marks in the unedited comments of trusted authors, oldest first.

    Editing a mark must not bring an older mark back into force. So an edited verdict also cancels its reviewer's
    earlier passes of that head, and `is_input_spoilt` is set if the last input was edited.
    """

    verdicts: list[VerdictMark]
    inputs: list[InputMark]
    is_input_spoilt: bool


def base_settings(forge: Forge, pull: PullRequest) -> Settings:
    """Read `segue.toml` from the base branch, so that a pull request cannot change the rules that judge it."""
    name = f"{pull.base}:{PROJECT_FILE}"
    try:
        source = (forge.file(PROJECT_FILE, pull.base) or b"").decode("utf-8-sig")
        return Settings(Path(name), tomllib.loads(source), source=source).checked(PROJECT_SECTIONS)
    except (ValueError, RecursionError) as error:
        raise SegueError(
            "invalid_settings", f"Cannot read {name}: {cause(error)}", "Fix it on the base branch."
        ) from None


def marks_of(forge: Forge, pull: PullRequest, base: Settings) -> Marks:
    """Read the marks in a pull request's comments, by the authors that the settings `base` trust."""
    is_trusted = trust_in(forge, base)
    verdicts: list[VerdictMark] = []
    inputs = []
    is_input_spoilt = False
    for comment in forge.comments(pull.number):
        verdict = text.mark_of("verdict", comment.body, VerdictMark)
        input_mark = text.mark_of("input", comment.body, InputMark)
        if not (verdict or input_mark):
            continue
        if not is_trusted(comment.author):
            continue

        if verdict and comment.is_edited:
            cancelled = (verdict.reviewer, verdict.head, "pass")
            verdicts = [mark for mark in verdicts if (mark.reviewer, mark.head, mark.verdict) != cancelled]
        elif verdict:
            verdicts.append(verdict)
        if input_mark:
            is_input_spoilt = comment.is_edited
            if not is_input_spoilt:
                inputs.append(input_mark)
    return Marks(verdicts=verdicts, inputs=inputs, is_input_spoilt=is_input_spoilt)
