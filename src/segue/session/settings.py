"""A repository's settings for sessions. `segue.toml` wins over a Session Config section."""

import re
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.settings import Settings, project_settings
from segue.core.workcopy import WorkCopy
from segue.session.markdown_settings import Value, session_config
from segue.session.participants import PARTICIPANTS, ROLES, Participant, selection
from segue.session.roles import RolePolicy
from segue.tools.registry import DEFAULT_PARTICIPANTS

CHECKS = ("test", "lint", "typecheck")
LEASE_HOURS, MAX_LEASE_HOURS = 12, 720


class SessionSettings(NamedTuple):
    """`gate` has the commands that are set, by check. An empty one is a check that is turned off."""

    participants: list[Participant]
    policy: RolePolicy
    gate: dict[str, str]
    lease_hours: int


def session_settings(workcopy: WorkCopy) -> SessionSettings:
    toml, typed = project_settings(workcopy), session_config(workcopy.root)
    gate = {check: typed[f"{check}-command"].text for check in CHECKS if f"{check}-command" in typed}
    gate |= toml.section("gate", dict.fromkeys(CHECKS, str)).values
    return SessionSettings(_participants(toml, typed.get("participants")), _policy(toml), gate, _hours(toml, typed))


def _participants(toml: Settings, typed: Value | None) -> list[Participant]:
    if "participants" in toml.values:
        return _selected(toml, "participants")
    if not (typed and typed.text):
        return selection(DEFAULT_PARTICIPANTS)
    names = (name.strip(" []\"'`.") for name in re.split(r"[,;]| and ", typed.text))
    try:
        return selection(filter(None, names))
    except SegueError as error:
        raise typed.invalid(error.message, error.hint) from None


def _selected(toml: Settings, key: str) -> list[Participant]:
    names = toml.texts(key)
    try:
        return selection(names)
    except SegueError as error:
        raise toml.invalid(key, f"is wrong: {error.message.rstrip('.')}", error.hint or "") from None


def _policy(toml: Settings) -> RolePolicy:
    products = list(dict.fromkeys(each.product for each in PARTICIPANTS))
    roles = toml.section("roles", dict.fromkeys(products, dict))
    denied = {
        (product, role)
        for product in roles.values
        for role, is_on in roles.section(product, dict.fromkeys(ROLES, bool)).values.items()
        if not is_on
    }
    gating = _selected(toml, "merge_authority") if toml.values.get("merge_authority") else []
    if advisers := [each.name for each in gating if each.only_advises]:
        raise toml.invalid("merge_authority", f"names {advisers[0]}, which may only advise", "Take it off the list.")
    return RolePolicy(frozenset(denied), frozenset(each.product for each in gating))


def _hours(toml: Settings, typed: dict[str, Value]) -> int:
    hint = f"Give a whole number from 1 to {MAX_LEASE_HOURS}."
    if (hours := toml.values.get("lease_hours")) is not None:
        if not 1 <= hours <= MAX_LEASE_HOURS:
            raise toml.invalid("lease_hours", "is out of range", hint)
        return int(hours)
    if not ((value := typed.get("lease-hours")) and value.text):
        return LEASE_HOURS
    if not (value.text.isdecimal() and len(value.text) < 4 and 1 <= int(value.text) <= MAX_LEASE_HOURS):
        raise value.invalid(f"lease-hours cannot be {value.text}.", hint)
    return int(value.text)
