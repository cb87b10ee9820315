"""The one decision on who may do what."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from segue.session.participants import Participant, Role

NEEDS: dict[Role, str] = {"orchestrator": "coordinate", "builder": "build", "reviewer": "review"}


class RolePolicy(NamedTuple):
    """The (product, role) pairs that the settings turn off, and the products whose verdicts may approve a merge."""

    denied: frozenset[tuple[str, str]] = frozenset()
    merge_authority: frozenset[str] = frozenset()


class Decision(NamedTuple):
    """Whether a participant may take a role. `paused` means that it may, but lacks something this work needs."""

    status: Literal["eligible", "ineligible", "paused"]
    code: str
    reason: str
    merge_authority: bool = False


def decide(
    who: Participant, role: Role, policy: RolePolicy, *, is_bounded: bool = False, needs: Iterable[str] = ()
) -> Decision:
    """Decide whether `who` may take a role, and give the first objection. Settings can deny a role, never grant it."""
    if (who.product, role) in policy.denied:
        return Decision("ineligible", "policy_denied", f"The settings turn off {who.label} as {role}.")
    if who.mode(NEEDS[role]) == "unavailable":
        return Decision("ineligible", "capability_unavailable", f"{who.label} cannot {NEEDS[role]}.")
    if role not in who.qualified:
        return Decision("ineligible", "not_qualified", f"{who.label} is not qualified as {role}.")
    if role == "builder" and who.only_bounded_work and not is_bounded:
        return Decision("ineligible", "bounded_work_required", f"{who.label} may build only work with a set scope.")
    missing = [capability for capability in needs if who.mode(capability) == "unavailable"]
    if missing:
        reason = f"This needs {', '.join(missing)}, which {who.label} lacks."
        return Decision("paused", "capability_unavailable", reason)
    if role == "reviewer" and who.only_advises:
        return Decision("eligible", "advisory", f"{who.label} may advise, but its verdict never gates.")
    has_authority = role == "reviewer" and who.product in policy.merge_authority
    return Decision("eligible", "eligible", f"{who.label} may be {role}.", merge_authority=has_authority)
