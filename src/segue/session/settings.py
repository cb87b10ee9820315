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
LEASE_HOURS = 12
MAX_LEASE_HOURS = 720


class SessionSettings(NamedTuple):
    """The settings for sessions. `gate` has a command for each check that is set; an empty one is turned off."""

    participants: list[Participant]
    policy: RolePolicy
    gate: dict[str, str]
    lease_hours: int


def session_settings(workcopy: WorkCopy) -> SessionSettings:
    """Read the settings from `segue.toml` and the Session Config section. Raises `invalid_settings`."""
    toml = project_settings(workcopy)
    typed = session_config(workcopy.root)
    gate = {}
    for check in CHECKS:
        if f"{check}-command" in typed:
            gate[check] = typed[f"{check}-command"].text
    gate |= toml.section("gate", dict.fromkeys(CHECKS, str)).values
    return SessionSettings(
        participants=_participants(toml, typed.get("participants")),
        policy=_policy(toml),
        gate=gate,
        lease_hours=_hours(toml, typed),
    )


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
    """Read the `[roles]` tables and `merge_authority`."""
    products = [participant.product for participant in PARTICIPANTS]
    roles = toml.section("roles", dict.fromkeys(products, dict))
    denied = set()
    for product in roles.values:
        switches = roles.section(product, dict.fromkeys(ROLES, bool))
        for role, is_on in switches.values.items():
            if not is_on:
                denied.add((product, role))

    approvers = _selected(toml, "merge_authority") if toml.values.get("merge_authority") else []
    for approver in approvers:
        if approver.only_advises:
            problem = f"names {approver.name}, which may only advise"
            raise toml.invalid("merge_authority", problem, "Take it off the list.")
    authority = frozenset(approver.product for approver in approvers)
    return RolePolicy(denied=frozenset(denied), merge_authority=authority)


def _hours(toml: Settings, typed: dict[str, Value]) -> int:
    hint = f"Give a whole number from 1 to {MAX_LEASE_HOURS}."
    hours = toml.values.get("lease_hours")
    if hours is not None:
        if not 1 <= hours <= MAX_LEASE_HOURS:
            raise toml.invalid("lease_hours", "is out of range", hint)
        return int(hours)
    value = typed.get("lease-hours")
    if not value or not value.text:
        return LEASE_HOURS
    is_short_number = value.text.isdecimal() and len(value.text) <= len(str(MAX_LEASE_HOURS))
    if not (is_short_number and 1 <= int(value.text) <= MAX_LEASE_HOURS):
        raise value.invalid(f"lease-hours cannot be {value.text}.", hint)
    return int(value.text)
