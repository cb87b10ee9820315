"""Give a packet to the agents that may have it."""

from segue.context.evidence import Evidence
from segue.core.errors import SegueError
from segue.session.participants import Participant


def packet_for(evidence: Evidence | None, product: str) -> str:
    """Authorized anew. Empty if the work goes on without it, which required context does not let it."""
    try:
        return evidence.text_for(product) if evidence else ""
    except SegueError as error:
        if evidence and evidence.required:
            raise SegueError("context_paused", f"This work requires context. {error.message}", error.hint) from None
        return ""


def refusal(evidence: Evidence | None, who: Participant) -> str | None:
    if evidence and evidence.required and who.product not in evidence.allowed:
        return f"{who.name} is not allowed to receive the context that this work requires."
    return None
