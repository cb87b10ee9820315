"""The products that can take part, how each is reached, and what it can do. Data only: `roles` decides."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from segue.core.errors import SegueError, suggestion
from segue.tools.registry import ENTRIES

Role = Literal["orchestrator", "builder", "reviewer"]
Mode = Literal["automatic", "handoff", "unavailable"]
ROLES: tuple[Role, ...] = ("orchestrator", "builder", "reviewer")
CAPABILITIES = ("coordinate", "build", "review", "message", "cancel", "take_context", "structured_results")
AGENT = ("coordinate", "build", "review", "message", "take_context")
PROVEN = ("build", "review", "message", "cancel", "take_context")  # in the tools that the tests run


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
        return (
            "automatic"
            if capability in self.automatic
            else "handoff"
            if capability in self.by_handoff
            else "unavailable"
        )


def _devin(
    name: str, label: str, transport: str, by_handoff: tuple[str, ...], automatic: tuple[str, ...], *aliases: str
) -> Participant:
    roles: tuple[Role, ...] = ("builder", "reviewer")
    return Participant(name, label, "devin", transport, by_handoff, automatic, roles, True, True, aliases)


def _service(name: str, label: str) -> Participant:
    return Participant(name, label, name, "review service", ("review",), qualified=("reviewer",))


_OWN_TERMS = (
    _devin("devin", "Devin (local CLI)", "local", ("coordinate", "build", "review"), (), "devin-cli"),
    _devin(
        "devin-api",
        "Devin (hosted API)",
        "hosted",
        ("review", "take_context"),
        ("build", "message", "cancel", "structured_results"),
        "devin-api-v3",
        "devin-cloud",
    ),
    Participant("grok-bot", "Grok Bot", "grok-bot", "handoff", AGENT),
    Participant("muse", "Muse", "muse", "handoff", AGENT),
    _service("cursor-bugbot", "Cursor Bugbot"),
    _service("gitar", "Gitar"),
    _service("greptile", "Greptile"),
    _service("qodo", "Qodo"),
)
PARTICIPANTS = (
    *(
        Participant(each.name, each.label, each.name, "local", AGENT, PROVEN * bool(each.tested), aliases=each.aliases)
        for each in ENTRIES
        if each.name not in {other.name for other in _OWN_TERMS}
    ),
    *_OWN_TERMS,
)


def find_participant(name: str) -> Participant | None:
    """Return the participant with exactly this name, if there is one."""
    return next((participant for participant in PARTICIPANTS if participant.name == name), None)


def participant_named(name: str) -> Participant:
    wanted = "-".join(name.lower().replace("_", " ").split())
    if found := next((each for each in PARTICIPANTS if wanted in (each.name, *each.aliases)), None):
        return found
    hint = suggestion(wanted, [each.name for each in PARTICIPANTS])
    raise SegueError("invalid_participants", f"{name} is not a participant that Segue knows.", hint)


def selection(names: Iterable[str]) -> list[Participant]:
    """Each once, and each product over one transport."""
    chosen: dict[str, Participant] = {}
    for each in map(participant_named, names):
        if (other := chosen.setdefault(each.product, each)) != each:
            message = f"{other.name} and {each.name} are one product over two transports."
            raise SegueError("invalid_participants", message, "Choose one of them.")
    if not chosen:
        raise SegueError("invalid_participants", "No participant is selected.", "Choose at least one.")
    return list(chosen.values())
