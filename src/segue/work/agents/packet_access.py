"""Give a packet of private context to the agents that may have it."""

from segue.context.evidence import Evidence
from segue.core.errors import SegueError
from segue.session.participants import Participant


def packet_for(evidence: Evidence | None, product: str) -> str:
    """Return the packet's text for `product`, after checking again that it is authorized.

    If the packet cannot be given, optional context returns empty text, and required context raises `context_paused`.
    """
    if not evidence:
        return ""
    try:
        return evidence.text_for(product)
    except SegueError as error:
        if evidence.required:
            raise SegueError("context_paused", f"This work requires context. {error.message}", error.hint) from None
        return ""


def refusal(evidence: Evidence | None, who: Participant) -> str | None:
    """Say why required context rules this participant out, or return None if it does not."""
    if evidence and evidence.required and who.product not in evidence.allowed:
        return f"{who.name} is not allowed to receive the context that this work requires."
    return None
