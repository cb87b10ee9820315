"""Verdicts and input revisions, as they stand in a pull request's comments."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from segue.core.errors import SegueError, cause
from segue.core.settings import PROJECT_SECTIONS, Settings
from segue.core.workcopy import PROJECT_FILE
from segue.forge import text
from segue.forge.protocol import Forge, PullRequest

KEYS = {"required_reviewers": list, "trusted_authors": list}


class VerdictMark(msgspec.Struct, frozen=True):
    """`input` is the revision of the context that the reviewer had. `built_by` has the builders that it knew of.

    It holds only towards the branch `base`, since against another the same head is another change.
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
    """Those of trusted authors, oldest first, without any that were edited.

    What an edited one replaced must not come back into force. So an edited verdict takes its reviewer's earlier passes
    of that head with it, and if the last input was edited, `is_input_spoilt` is set.
    """

    verdicts: list[VerdictMark]
    inputs: list[InputMark]
    is_input_spoilt: bool


def base_settings(forge: Forge, pull: PullRequest) -> Settings:
    """The rules are the base branch's, so that a pull request cannot change those by which it is judged."""
    name = f"{pull.base}:{PROJECT_FILE}"
    try:
        source = (forge.file(PROJECT_FILE, pull.base) or b"").decode("utf-8-sig")
        return Settings(Path(name), tomllib.loads(source), source=source).checked(PROJECT_SECTIONS)
    except (ValueError, RecursionError) as error:
        raise SegueError("invalid_settings", f"Cannot read {name}: {cause(error)}", "Mend it there.") from None


def marks_of(forge: Forge, pull: PullRequest, base: Settings) -> Marks:
    """Trusted authors are those that `base` lists or, if it lists none, those who may push."""
    listed = {name.strip().removeprefix("@").lower() for name in base.section("forge", KEYS).texts("trusted_authors")}
    is_trusted = cache(lambda login: login.lower() in listed if listed else forge.can_write(login))
    verdicts, inputs, is_spoilt = [], [], False
    for comment in forge.comments(pull.number):
        verdict = text.mark_of("verdict", comment.body, VerdictMark)
        input = text.mark_of("input", comment.body, InputMark)
        if not ((verdict or input) and comment.author and is_trusted(comment.author)):
            continue
        if verdict and not comment.is_edited:
            verdicts.append(verdict)
        elif verdict:
            replaced = (verdict.reviewer, verdict.head, "pass")
            verdicts = [each for each in verdicts if (each.reviewer, each.head, each.verdict) != replaced]
        if input and not (is_spoilt := comment.is_edited):
            inputs.append(input)
    return Marks(verdicts, inputs, is_spoilt)
