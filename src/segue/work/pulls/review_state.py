"""Where a pull request stands, by its base branch's rules and its trusted comments."""

from typing import NamedTuple

from segue.context.policy import context_policy
from segue.context.sessions import local_obstacle
from segue.core.errors import SegueError
from segue.core.settings import Settings
from segue.core.workcopy import WorkCopy
from segue.forge.labels import BUILDER_PREFIX
from segue.forge.marks import KEYS, InputMark, Marks, VerdictMark, base_settings, marks_of
from segue.forge.protocol import Forge, PullRequest
from segue.session.participants import participant_named
from segue.work.checking.review import TRAILER, credited


class Standing(NamedTuple):
    """`verdicts` are those of its head and its current `input`. `obstacle` is why no review can count now."""

    pull: PullRequest
    messages: list[str]
    required: list[str]
    builders: set[str]
    verdicts: list[VerdictMark]
    input: InputMark | None
    obstacle: str | None


def standing_of(workcopy: WorkCopy, forge: Forge, pull: PullRequest) -> Standing:
    base = base_settings(forge, pull)
    marks, messages = marks_of(forge, pull, base), forge.commit_messages(pull.number)
    input = marks.inputs[-1] if marks.inputs else None
    current = (pull.head, pull.base, input and input.revision)
    verdicts = [each for each in marks.verdicts if (each.head, each.base, each.input) == current]
    labels = [f"{TRAILER}: {name}" for name in pull.labels if name.lower().startswith(BUILDER_PREFIX)]
    builders = credited("\n".join([*messages, pull.body, *labels])).union(*(each.built_by for each in verdicts))
    obstacle = _obstacle(pull, marks, base) or local_obstacle(workcopy, pull, input)
    return Standing(pull, messages, _required(base), builders, verdicts, input, obstacle)


def open_pull(forge: Forge, number: int) -> PullRequest:
    if (pull := forge.pull(number)).state != "open":
        raise SegueError("not_open", f"Pull request {number} is {pull.state}.", "Name an open one.")
    return pull


def _required(base: Settings) -> list[str]:
    table, key = base.section("forge", KEYS), "required_reviewers"
    if key not in table.values:
        table, key = Settings(base.path, base.values, source=base.source), "merge_authority"
        if not isinstance(table.values.get(key, []), list):
            raise table.invalid(key, "must be a list in brackets", "Mend it there.")
    names = table.texts(key)
    try:
        reviewers = list(map(participant_named, names))
    except SegueError as error:
        raise table.invalid(key, f"is wrong: {error.message.rstrip('.')}", error.hint or "") from None
    if adviser := next((each for each in reviewers if each.only_advises), None):
        raise table.invalid(key, f"names {adviser.name}, which may only advise", "Take it off the list.")
    return list(dict.fromkeys(each.product for each in reviewers))


def _obstacle(pull: PullRequest, marks: Marks, base: Settings) -> str | None:
    is_required = bool((policy := context_policy(base)) and policy.required)
    if marks.is_input_spoilt:
        return "The comment that attached its context was edited. Attach it again."
    if not marks.inputs:
        return "Context is required. Attach it, in a session with the work item." if is_required else None
    if (input := marks.inputs[-1]).head != pull.head:
        return "Its context is attached to an earlier head. Attach it again."
    if input.state == "required_unavailable" or (is_required and input.state != "available"):
        return "Context is required, and is declared unavailable."
    return None
