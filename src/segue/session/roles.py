"""The one decision on who may do what."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from segue.session.participants import Participant, Role

NEEDS: dict[Role, str] = {"orchestrator": "coordinate", "builder": "build", "reviewer": "review"}


class RolePolicy(NamedTuple):
    """The repository's say: (product, role) pairs that it has turned off, and whose verdicts it lets gate a merge."""

    denied: frozenset[tuple[str, str]] = frozenset()
    merge_authority: frozenset[str] = frozenset()


class Decision(NamedTuple):
    """`paused` means that the participant may have the role, but this work needs something that it lacks."""

    status: Literal["eligible", "ineligible", "paused"]
    code: str
    reason: str
    merge_authority: bool = False


def decide(
    who: Participant, role: Role, policy: RolePolicy, *, is_bounded: bool = False, needs: Iterable[str] = ()
) -> Decision:
    """The first objection, if any. Settings can take a role away but never grant one."""
    if (who.product, role) in policy.denied:
        return Decision("ineligible", "policy_denied", f"The settings turn off {who.label} as {role}.")
    if who.mode(NEEDS[role]) == "unavailable":
        return Decision("ineligible", "capability_unavailable", f"{who.label} cannot {NEEDS[role]}.")
    if role not in who.qualified:
        return Decision("ineligible", "not_qualified", f"{who.label} is not qualified as {role}.")
    if role == "builder" and who.only_bounded_work and not is_bounded:
        return Decision("ineligible", "bounded_work_required", f"{who.label} may build only work with a set scope.")
    if missing := [each for each in needs if who.mode(each) == "unavailable"]:
        return Decision(
            "paused", "capability_unavailable", f"This needs {', '.join(missing)}, which {who.label} lacks."
        )
    if role == "reviewer" and who.only_advises:
        return Decision("eligible", "advisory", f"{who.label} may advise, but its verdict never gates.")
    gates = role == "reviewer" and who.product in policy.merge_authority
    return Decision("eligible", "eligible", f"{who.label} may be {role}.", gates)
