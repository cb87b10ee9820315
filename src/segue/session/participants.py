"""The products that can take part, how each is reached, and what it can do. Data only: `roles` decides."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from segue.core.errors import SegueError, suggestion
from segue.tools.registry import ENTRIES
from segue.tools.tool import Entry

Role = Literal["orchestrator", "builder", "reviewer"]
Mode = Literal["automatic", "handoff", "unavailable"]
ROLES: tuple[Role, ...] = ("orchestrator", "builder", "reviewer")
CAPABILITIES = ("coordinate", "build", "review", "message", "cancel", "take_context", "structured_results")
AGENT = ("coordinate", "build", "review", "message", "take_context")
PROVEN = ("build", "review", "message", "cancel", "take_context")  # in the tools that the tests run
PROVEN_WITHOUT_RUNNER = ("message", "take_context")  # these need only hooks


class Participant(NamedTuple):
    """A product over one transport. `name` is what selects it.

    Segue does the `automatic` things itself. For those `by_handoff`, someone has to pass the work on.
    """

    name: str
    label: str
    product: str
    transport: str
    by_handoff: tuple[str, ...]
    automatic: tuple[str, ...] = ()
    qualified: tuple[Role, ...] = ROLES
    only_bounded_work: bool = False
    only_advises: bool = False
    aliases: tuple[str, ...] = ()

    def mode(self, capability: str) -> Mode:
        """Say how this participant provides a capability, if it does."""
        if capability in self.automatic:
            return "automatic"
        if capability in self.by_handoff:
            return "handoff"
        return "unavailable"


def _review_service(name: str, label: str) -> Participant:
    return Participant(
        name=name,
        label=label,
        product=name,
        transport="review service",
        by_handoff=("review",),
        qualified=("reviewer",),
    )


# The participants that are not simply a local tool from the registry
_SPECIAL = (
    Participant(
        name="devin",
        label="Devin (local CLI)",
        product="devin",
        transport="local",
        by_handoff=("coordinate", "build", "review"),
        qualified=("builder", "reviewer"),
        only_bounded_work=True,
        only_advises=True,
        aliases=("devin-cli",),
    ),
    Participant(
        name="devin-api",
        label="Devin (hosted API)",
        product="devin",
        transport="hosted",
        by_handoff=("review", "take_context"),
        automatic=("build", "message", "cancel", "structured_results"),
        qualified=("builder", "reviewer"),
        only_bounded_work=True,
        only_advises=True,
        aliases=("devin-api-v3", "devin-cloud"),
    ),
    Participant(name="grok-bot", label="Grok Bot", product="grok-bot", transport="handoff", by_handoff=AGENT),
    Participant(name="muse", label="Muse", product="muse", transport="handoff", by_handoff=AGENT),
    _review_service("cursor-bugbot", "Cursor Bugbot"),
    _review_service("gitar", "Gitar"),
    _review_service("greptile", "Greptile"),
    _review_service("qodo", "Qodo"),
)


def _automatic_capabilities(entry: Entry) -> tuple[str, ...]:
    if not entry.tested:
        return ()
    return PROVEN if entry.is_headless else PROVEN_WITHOUT_RUNNER


def _local_tools() -> list[Participant]:
    """Return a participant for each tool in the registry that has no special entry."""
    special_names = {participant.name for participant in _SPECIAL}
    return [
        Participant(
            name=entry.name,
            label=entry.label,
            product=entry.name,
            transport="local",
            by_handoff=AGENT,
            automatic=_automatic_capabilities(entry),
            aliases=entry.aliases,
        )
        for entry in ENTRIES
        if entry.name not in special_names
    ]


PARTICIPANTS = (*_local_tools(), *_SPECIAL)


def find_participant(name: str) -> Participant | None:
    """Return the participant with exactly this name, if there is one."""
    return next((participant for participant in PARTICIPANTS if participant.name == name), None)


def participant_named(name: str) -> Participant:
    """Find a participant by its name or alias, as a person might type it. Raises `invalid_participants`."""
    words = name.lower().replace("_", " ").split()
    wanted = "-".join(words)
    for participant in PARTICIPANTS:
        if wanted == participant.name or wanted in participant.aliases:
            return participant
    hint = suggestion(wanted, [participant.name for participant in PARTICIPANTS])
    raise SegueError("invalid_participants", f"{name} is not a participant that Segue knows.", hint)


def selection(names: Iterable[str]) -> list[Participant]:
    """Return the named participants in order, without repeats. Refuses none, or two transports of one product."""
    by_product: dict[str, Participant] = {}
    for name in names:
        participant = participant_named(name)
        earlier = by_product.setdefault(participant.product, participant)
        if earlier != participant:
            message = f"{earlier.name} and {participant.name} are one product over two transports."
            raise SegueError("invalid_participants", message, "Choose one of them.")
    if not by_product:
        raise SegueError("invalid_participants", "No participant is selected.", "Choose at least one.")
    return list(by_product.values())
